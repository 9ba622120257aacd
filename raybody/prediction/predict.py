"""From a front mask, a side mask and a height to measurements and a mesh."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np
import torch

from raybody.anatomy import angles
from raybody.anatomy.tape import Drop, Girth, Line, Loop, Tapes
from raybody.models.saved import ModelLike, load_model
from raybody.people.images import ImageLike
from raybody.people.stated import read_metadata
from raybody.people.table import People
from raybody.prediction.answers import ROUGH_ANSWER, answer
from raybody.prediction.pairs import PairReader
from raybody.prediction.results import write_results
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike
from raybody.silhouette.contour import SCALE

MESH_FORMATS = ("glb", "obj", "ply", "stl", "off")


@dataclass(frozen=True)
class Body:
    measurements: dict[str, float]  # in centimetres
    intervals: dict[str, Json]  # the 90% interval: `low_cm`, `high_cm`, and whether it is from `people` or `simulation`
    vertices: np.ndarray  # (vertices, 3), in metres: +Y up, facing +Z, standing on the origin
    faces: np.ndarray
    warnings: list[str]
    contours: np.ndarray  # (4, points), in body heights: what the model saw, and what its export takes
    tapes: Tapes = field(repr=False)

    def to_json(self) -> Json:
        figures = {name: {"cm": cm} | self.intervals.get(name, {}) for name, cm in self.measurements.items()}
        return {"measurements": figures, "angles": angles.as_json(self.measurements), "warnings": self.warnings}

    def save_mesh(self, path: PathLike) -> None:
        from raybody.meshes.files import encode_mesh

        file = Location.at(path)
        kind = PurePosixPath(file.name).suffix.lower()[1:]
        if kind not in MESH_FORMATS:
            raise InputError(f"Cannot write a mesh as {file.name}. End its name in one of: {', '.join(MESH_FORMATS)}.")
        file.publish(encode_mesh(self.vertices, self.faces, kind))

    def save_picture(self, path: PathLike) -> None:
        """A PNG of each silhouette, beside the fitted body with its girths or its main lengths."""
        from raybody.meshes.drawing import as_png, draw_body, draw_contour

        row, views = [], {"front": (0, (Girth, Loop)), "side": (90, (Line, Drop))}
        for (view, (degrees, kinds)), contour in zip(views.items(), self.contours.reshape(2, 2, -1), strict=True):
            curves = self.tapes.curves(self.vertices, *kinds)
            named = {f"{name} {self.measurements[name]:.1f}": lines for name, lines in curves.items()}
            fitted = draw_body(self.vertices, self.faces, degrees, tapes=named, title="fitted")
            row += [draw_contour(contour, view), fitted]
        Location.at(path).publish(as_png([row]))


def predict(
    model: ModelLike,
    front: ImageLike,
    side: ImageLike,
    *,
    height: float | str,
    weight: float | str | None = None,
    sex: str | None = None,
    segmenter: PathLike | None = None,
    save_masks: PathLike | None = None,
) -> Body:
    """Each image is a mask or a photo. A bare height is in centimetres, and a bare weight in kilograms."""
    metadata = read_metadata(height, weight, sex)
    model = load_model(model)
    pair = PairReader.of(model, segmenter, save_masks)([front, side], metadata.height[0])
    answers, shape = answer(model, pair.contours[None], metadata), model.template.shape
    vertices = model.body_model.standing(torch.tensor(answers.coefficients), torch.tensor(metadata.height))[0].numpy()
    values, margins = (
        dict(zip(model.measurements, a[0].tolist(), strict=True)) for a in (answers.centimetres, answers.margins)
    )
    intervals = {
        name: {"low_cm": round(values[name] - margins[name], 2), "high_cm": round(values[name] + margins[name], 2)}
        | {"interval_from": origin}
        for name, origin in model.interval_origins().items()
    }
    warnings = pair.warnings + [ROUGH_ANSWER] * bool(answers.is_rough[0])
    return Body(
        {name: round(cm, 2) for name, cm in values.items()},
        intervals,
        vertices,
        shape.faces,
        warnings,
        (pair.contours / np.float32(SCALE)),
        model.template.tapes,
    )


def predict_people(
    model: ModelLike,
    people: PathLike,
    *,
    out: PathLike,
    segmenter: PathLike | None = None,
    save_masks: PathLike | None = None,
) -> Json:
    """Writes a row of results for each row of a people table."""
    table, model = People.read(people, labelled=False), load_model(model)
    return write_results(model, table, PairReader.of(model, segmenter, save_masks), Location.at(out))
