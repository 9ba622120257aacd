"""The report's files: the page, its numbers, and a pair of masks to try. None shows a real person."""

import json

import numpy as np

from raybody.capture.base import VIEWS
from raybody.capture.studio import StudioSettings
from raybody.evaluation.errors import Errors
from raybody.evaluation.figures import distributions
from raybody.evaluation.page import headline_names, page
from raybody.models.saved import Model
from raybody.runtime.artifact import Json, encode_json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location
from raybody.segmentation.masking import encode_mask
from raybody.silhouette.kernel import KernelRenderer

METRICS_FILE = "metrics.json"
EXAMPLE_HEIGHT_CM = 172


def write_report(folder: Location, result: Json, errors: Errors, model: Model) -> Json:
    """Returns what `predict` needs for the example."""
    files = {
        METRICS_FILE: encode_json({key: value for key, value in result.items() if key != "report"}),
        "errors.png": distributions(errors, headline_names(result)),
    }
    files["report.html"] = page(result, errors, model, files["errors.png"])
    files |= {f"example-{view}.png": mask for view, mask in zip(VIEWS, _example_masks(model), strict=True)}
    _refuse_overwriting(folder, files)
    for name, data in files.items():
        (folder / name).publish(data)
    return {view: str(folder / f"example-{view}.png") for view in VIEWS} | {"height_cm": EXAMPLE_HEIGHT_CM}


def _refuse_overwriting(folder: Location, files: dict[str, bytes]) -> None:
    taken = sorted(name for name in folder.children() if name in files)
    try:
        is_report = "height_only" in json.loads((folder / METRICS_FILE).read_if_present() or "{}")
    except ValueError, TypeError:
        is_report = False
    if taken and not is_report:
        raise InputError(f"{folder} holds another {taken[0]}. Give a new folder for the report.")


def _example_masks(model: Model) -> list[bytes]:
    """The model's mean body before a clean camera, framed as its own capture frames people."""
    shape, framing = model.template.shape, model.summary.framing
    width, height = model.summary.capture["width"], framing.image_height
    frame = {"frame_m": framing.frame_m} if framing.frame_m else {}
    settings = StudioSettings(width=width, height=height, distance=framing.distance, noise_m=0).model_copy(update=frame)
    studio = settings.build(model.template, KernelRenderer(shape.faces, width, height))
    heights = np.array([EXAMPLE_HEIGHT_CM / 100], np.float32)
    views = studio.masks(shape.mean[None] * heights[0], heights, studio.draw(heights, np.random.default_rng(0)))
    return [encode_mask(masks[0].clip(0, 1)) for masks in views]
