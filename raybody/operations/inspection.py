"""What an artifact holds, how far an unfinished one has come, and whether its files are whole."""

import json

import numpy as np

from raybody.dataset import receipts
from raybody.dataset.layout import LAYOUT_FILE, Layout
from raybody.dataset.reading import Dataset
from raybody.models.registry import Registry, open_model
from raybody.runtime.artifact import STATUS_FILE, WORK, Artifact, Json, Plan
from raybody.runtime.storage import Location, PathLike

SAMPLED_ROWS = 16384  # rows are drawn independently, so the first ones stand for all
PERCENTILES = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}
SHEET = 4, 8  # rows and columns of bodies
TILE = 240  # pixels


def inspect(artifact: PathLike, *, verify: bool = False, preview: PathLike | None = None) -> Json:
    """`verify` reads every file and adds `faults`. `preview` draws a dataset's first rows into a PNG file."""
    location = Location.at(artifact)
    if Registry.find(location):
        location = open_model(location).location
    plan = Plan.require(location)
    finished = Artifact.read(location, plan)
    if preview is not None:
        Location.at(preview).publish(_contact_sheet(Dataset.open(location)))
    if finished is None:
        result = {"kind": plan.kind, "path": str(location), "finished": False, **_progress(location)}
        return result | {"recipe": plan.recipe} | ({"faults": {"manifest.json": "missing"}} if verify else {})

    result = finished.describe() | {"finished": True, "recipe": plan.recipe}
    if verify:
        result["faults"] = finished.faults()
    if plan.kind == "dataset" and not result.get("faults"):
        result["distributions_cm"] = _distributions(Dataset(finished))
    return result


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
    columns = {"height": rows.facts[:, 0], **dict(zip(dataset.template.measurements, rows.measurements.T, strict=True))}
    return {
        name: {label: round(100 * float(np.percentile(values, rank)), 1) for label, rank in PERCENTILES.items()}
        for name, values in columns.items()
    }


def _contact_sheet(dataset: Dataset) -> bytes:
    from raybody.bodies.drawing import as_png, draw_contour

    rows = dataset.read("train", 0, SHEET[0] * SHEET[1])
    tiles = [
        draw_contour(view, title, TILE)
        for views, height in zip(rows.contours.astype(float), rows.facts[:, 0], strict=True)
        for view, title in ((views[:2], f"{100 * height:.0f} cm"), (views[2:], ""))
    ]
    return as_png([tiles[start : start + 2 * SHEET[1]] for start in range(0, len(tiles), 2 * SHEET[1])])
