"""From a front mask, a side mask and a height to measurements and a mesh."""

from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from raybody.capture.studio import MARGIN
from raybody.models.saved import ModelLike, load_model
from raybody.people.facts import read_facts
from raybody.people.masks import MaskLike, read_contour
from raybody.prediction.views import arrange
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

MESH_FORMATS = ("glb", "obj", "ply", "stl", "off")
ROUGH_ANSWER = (
    "These silhouettes are unlike those that the model was trained on, in pose, clothes or camera. "
    "This is a rough estimate from their widths, and may be wrong by 10 cm or more."
)


@dataclass(frozen=True)
class Body:
    measurements: dict[str, float]  # in centimetres
    vertices: np.ndarray  # (vertices, 3), in metres: +Y up, facing +Z, standing on the origin
    faces: np.ndarray
    warnings: list[str]

    def to_json(self) -> Json:
        return {"measurements": {name: {"cm": cm} for name, cm in self.measurements.items()}, "warnings": self.warnings}

    def save_mesh(self, path: PathLike) -> None:
        import trimesh

        file = Location.at(path)
        kind = PurePosixPath(file.name).suffix.lower()[1:]
        if kind not in MESH_FORMATS:
            raise InputError(f"Cannot write a mesh as {file.name}. End its name in one of: {', '.join(MESH_FORMATS)}.")
        data = trimesh.Trimesh(self.vertices, self.faces, process=False).export(file_type=kind)
        file.publish(data.encode() if isinstance(data, str) else bytes(data))


def predict(
    model: ModelLike,
    front: MaskLike,
    side: MaskLike,
    *,
    height: float | str,
    weight: float | str | None = None,
    sex: str | None = None,
) -> Body:
    """Masks are image files or arrays. A bare height is in centimetres, and a bare weight in kilograms."""
    facts = read_facts(height, weight, sex)
    model = load_model(model)
    capture = model.artifact.summary["capture"]
    body_pixels = capture["height"] * min(facts[0] / capture["frame_m"], 1 / MARGIN)
    views = (read_contour(mask, view, model.points, body_pixels) for view, mask in (("front", front), ("side", side)))
    contours, warnings = arrange(model.rough, *views)
    if not model.artifact.summary["knows_sex"]:
        facts[2] = 0  # that input has never been trained

    shape = model.template.shape
    coefficients, lengths = model.body_model.infer(contours[None], facts[None])
    if not shape.oddness(coefficients)[0] < model.artifact.summary["oddness_limit"]:
        coefficients, lengths = np.hsplit(model.rough(contours)[None], [shape.components])
        lengths *= facts[0]
        warnings.append(ROUGH_ANSWER)
    vertices = shape.vertices(coefficients, facts[:1])[0]
    vertices[:, 1] -= vertices[:, 1].min()
    vertices *= facts[0] / vertices[:, 1].max()
    measurements = dict(zip(model.template.measurements, (round(100 * float(m), 2) for m in lengths[0]), strict=True))
    return Body(measurements, vertices, shape.faces, warnings)
