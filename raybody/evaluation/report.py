"""The report's files: the figures of Liu et al., and a pair of masks to try. None shows a real person."""

import io
import json

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from PIL import Image

from raybody.bodies.shape import Shape
from raybody.capture.base import VIEWS
from raybody.capture.studio import Studio
from raybody.evaluation.errors import Errors
from raybody.models.saved import Model
from raybody.recipe.settings import CaptureSettings
from raybody.runtime.artifact import Json, encode_json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location
from raybody.silhouette.kernel import KernelRenderer

METRICS_FILE = "metrics.json"
EXAMPLE_HEIGHT_CM = 172


def write_report(folder: Location, result: Json, errors: Errors, model: Model) -> Json:
    """Returns what `predict` needs for the example."""
    files = {METRICS_FILE: encode_json(result), "errors.png": _figure(errors, model.template.shape)}
    files |= {f"example-{view}.png": mask for view, mask in zip(VIEWS, _example_masks(model), strict=True)}
    _refuse_overwriting(folder, files)
    for name, data in files.items():
        (folder / name).publish(data)
    return {view: str(folder / f"example-{view}.png") for view in VIEWS} | {"height_cm": EXAMPLE_HEIGHT_CM}


def _refuse_overwriting(folder: Location, files: dict[str, bytes]) -> None:
    taken = sorted(name for name in folder.children() if name in files)
    try:
        is_report = "height_only" in json.loads((folder / METRICS_FILE).read_if_present() or "{}")
    except (ValueError, TypeError):
        is_report = False
    if taken and not is_report:
        raise InputError(f"{folder} holds another {taken[0]}. Give a new folder for the report.")


def _example_masks(model: Model) -> list[bytes]:
    """The model's mean body, as its own capture sees it."""
    shape, settings = (model.template.shape, CaptureSettings(**model.captured["capture"] | {"noise_m": 0}))
    heights = np.array([EXAMPLE_HEIGHT_CM / 100], np.float32)
    studio, renderer = (Studio(settings, shape.mean), KernelRenderer(shape.faces, settings.width, settings.height))
    files = []
    for cameras in studio.cameras(studio.draw(heights, np.random.default_rng(0)), heights):
        file = io.BytesIO()
        Image.fromarray(renderer.masks(shape.mean[None] * heights[0], cameras)[0] > 0).convert("L").save(file, "png")
        files.append(file.getvalue())
    return files


def _figure(errors: Errors, shape: Shape) -> bytes:
    series = {name: np.abs(values[np.isfinite(values)]) for name, values in errors.measurements.items()}
    if errors.surfaces:
        series = {"mean vertex": errors.surfaces.means, "largest vertex": errors.surfaces.maxima} | series
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    axes = figure.subplot_mosaic(
        [["histogram", "front", "side"], ["cumulative", "front", "side"]], width_ratios=[3, 2, 1.3]
    )
    bins = np.linspace(0, max(np.quantile(values, 0.99) for values in series.values()) + 1e-3, 60)
    for name, values in series.items():
        axes["histogram"].hist(values, bins.tolist(), histtype="step", label=f"{name}: {values.mean():.2f} cm")
        axes["cumulative"].ecdf(values)
    axes["histogram"].set(ylabel="rows", xlim=(0, bins[-1]))
    axes["histogram"].legend()
    axes["cumulative"].set(xlabel="error (cm)", ylabel="share of rows within it", xlim=(0, bins[-1]))
    for view, toward_camera in VIEWS.items():
        axes[view].axis("off")
        if errors.surfaces:
            painted = _paint(axes[view], shape, np.array(toward_camera), errors.surfaces.heat)
    if errors.surfaces:
        figure.colorbar(painted, ax=axes["side"], label="mean vertex error (cm)", shrink=0.6)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _paint(axes: Axes, shape: Shape, toward_camera: np.ndarray, values: np.ndarray) -> PolyCollection:
    far_first = shape.faces[np.argsort((shape.mean @ toward_camera)[shape.faces].mean(axis=1))]
    flat = np.column_stack([shape.mean @ np.cross([0, 1, 0], toward_camera), shape.mean[:, 1]])
    triangles = PolyCollection(
        list(flat[far_first]), array=values[far_first].mean(axis=1), cmap="magma_r", antialiased=False
    )
    triangles.set_clim(0, values.max())
    axes.add_collection(triangles)
    axes.autoscale()
    axes.set_aspect("equal")
    return triangles
