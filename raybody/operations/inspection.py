"""What an artifact holds, how far an unfinished one has come, and whether its files are whole."""

import json

import numpy as np

from raybody.bodies.space import SpaceSummary
from raybody.dataset import receipts
from raybody.dataset.layout import LAYOUT_FILE, Layout
from raybody.dataset.reading import Dataset
from raybody.models.registry import Registry, open_model
from raybody.runtime.artifact import MANIFEST, STATUS_FILE, WORK, Artifact, Json, Plan
from raybody.runtime.lease import Lease
from raybody.runtime.storage import Location, PathLike

RUN_FOLDERS = "space", "dataset", "model", "tuned"  # the last only with a people table
SAMPLED_ROWS = 16384  # rows are drawn independently, so the first ones stand for all
PERCENTILES = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}
SHEET = 4, 8  # rows and columns of bodies
TILE = 240  # pixels


def inspect(artifact: PathLike, *, verify: bool = False, preview: PathLike | None = None) -> Json:
    """Takes an artifact, a registry or the folder of a `run`. Whatever is unfinished comes first, as `progress`.

    `verify` reads every file and adds `faults`. `preview` draws a dataset's first rows into a PNG file.
    """
    location = Location.at(artifact)
    registry = Registry.find(location)
    stages = {} if registry or Plan.read(location) else _stages_in(location)
    if preview is not None:
        Location.at(preview).publish(_contact_sheet(Dataset.open(stages.get("dataset", location))))
    if registry:
        return _inspect_registry(registry, verify)
    return _inspect_run(location, stages, verify) if stages else _inspect_artifact(location, verify)


def _inspect_artifact(location: Location, verify: bool) -> Json:
    plan = Plan.require(location)
    finished = Artifact.read(location, plan)
    if finished is None:
        result = {**_progress(location), "kind": plan.kind, "path": str(location), "finished": False}
        return result | {"recipe": plan.recipe} | ({"faults": {MANIFEST: "missing"}} if verify else {})

    result = finished.describe() | {"finished": True, "recipe": plan.recipe}
    if verify:
        result["faults"] = finished.faults()
    if plan.kind == "dataset" and not result.get("faults"):
        result["distributions_cm"] = _distributions(Dataset(finished))
    return result


def _inspect_run(folder: Location, stages: dict[str, Location], verify: bool) -> Json:
    has_report = (folder / "report" / "report.html").details() is not None
    states = dict.fromkeys(RUN_FOLDERS[:-1], "not begun") | {name: _state(stage) for name, stage in stages.items()}
    states["report"] = "finished" if has_report else "not begun"
    is_finished = all(state == "finished" for state in states.values())
    result = {"progress": states, "kind": "run", "path": str(folder), "finished": is_finished}
    if states["space"] == "finished":
        result["warnings"] = SpaceSummary.of(Artifact.open(stages["space"])).warnings
    if verify:
        faults = {name: _inspect_artifact(stage, verify)["faults"] for name, stage in stages.items()}
        result["faults"] = {f"{name}/{file}": fault for name, own in faults.items() for file, fault in own.items()}
    return result


def _inspect_registry(registry: Registry, verify: bool) -> Json:
    """A registry stands for its current model, once it has one."""
    states = {name: _state(folder) for name, folder in registry.artifact_folders().items()}
    unfinished = {name: state for name, state in states.items() if state != "finished"}
    is_at_work = Lease(registry.lock, 0).is_held()
    result: Json = {"progress": {"at_work": is_at_work, **unfinished}} if is_at_work or unfinished else {}
    result |= {"registry": str(registry.location), "current": registry.current, "versions": len(registry.versions)}
    if registry.current is None:
        return result | {"kind": "registry", "finished": False} | ({"faults": {}} if verify else {})
    return result | _inspect_artifact(open_model(registry.location).location, verify)


def _stages_in(folder: Location) -> dict[str, Location]:
    return {name: folder / name for name in RUN_FOLDERS if Plan.read(folder / name)}


def _state(artifact: Location) -> str | Json:
    return "finished" if (artifact / MANIFEST).details() else _progress(artifact).get("progress", "begun")


def _progress(location: Location) -> Json:
    if data := (location / WORK / LAYOUT_FILE).read_if_present():
        layout = Layout(**json.loads(data))
        done = receipts.read_all(location, layout)
        rows = sum(receipt["rows"] for receipt in done.values())
        return {"progress": {"rows": rows, "of_rows": sum(layout.rows.values()), "shards": len(done)}}
    data = (location / WORK / STATUS_FILE).read_if_present()
    return {"progress": json.loads(data)} if data else {}


def _distributions(dataset: Dataset) -> Json:
    rows = dataset.read("train", 0, SAMPLED_ROWS)
    columns = {
        "height": rows.metadata.height,
        **dict(zip(dataset.template.measurements, rows.measurements.T, strict=True)),
    }
    return {
        name: {label: round(100 * float(np.percentile(values, rank)), 1) for label, rank in PERCENTILES.items()}
        for name, values in columns.items()
    }


def _contact_sheet(dataset: Dataset) -> bytes:
    from raybody.meshes.drawing import as_png, draw_contour

    rows = dataset.read("train", 0, SHEET[0] * SHEET[1])
    tiles = [
        draw_contour(view, title, TILE)
        for views, height in zip(rows.contours.astype(float), rows.metadata.height, strict=True)
        for view, title in ((views[:2], f"{100 * height:.0f} cm"), (views[2:], ""))
    ]
    return as_png([tiles[start : start + 2 * SHEET[1]] for start in range(0, len(tiles), 2 * SHEET[1])])
