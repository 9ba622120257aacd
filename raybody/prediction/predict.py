"""From front and side masks and a height to measurements and a mesh."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Self

import numpy as np

from raybody.anatomy import angles
from raybody.bodies.template import Template
from raybody.models.saved import Model, ModelLike, load_model
from raybody.people.images import ImageLike
from raybody.people.metadata import Metadata
from raybody.people.stated import read_metadata
from raybody.people.table import PeopleFile
from raybody.prediction.answers import Answer, outcomes
from raybody.prediction.combining import MAX_PAIRS, combined
from raybody.prediction.mesh import AnswerMesh
from raybody.prediction.pairs import Pair, PairReader
from raybody.prediction.problems import Problem, Refused
from raybody.prediction.results import require_free_for_results, write_results
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike
from raybody.silhouette.contour import SCALE

MESH_FORMATS = ("glb", "obj", "ply", "stl", "off")

type Seen = dict[int, np.ndarray]  # the contours of each pair that could be read, by its number


@dataclass(frozen=True)
class Body:
    measurements: dict[str, float]  # in centimetres
    intervals: dict[str, Json]  # the 90% interval: `low_cm`, `high_cm`, and whether it is from `people` or `simulation`
    problems: list[Problem]
    warnings: list[str]
    seen: Seen = field(repr=False)
    mesh: AnswerMesh = field(repr=False)

    @classmethod
    def of(cls, model: Model, answer: Answer, height: float, seen: Seen) -> Self:
        values, margins = (
            dict(zip(model.measurements, own.tolist(), strict=True))
            for own in (answer.centimetres, answer.margins(model))
        )
        intervals = {
            name: {"low_cm": round(values[name] - margins[name], 2), "high_cm": round(values[name] + margins[name], 2)}
            | {"interval_from": origin}
            for name, origin in model.interval_origins().items()
        }
        rounded = {name: round(cm, 2) for name, cm in values.items()}
        return cls(rounded, intervals, answer.problems, answer.warnings, seen, AnswerMesh(model, answer, height))

    @property
    def vertices(self) -> np.ndarray:
        """(vertices, 3), in metres: +Y up, facing +Z, standing on the origin."""
        return self.mesh.vertices

    @property
    def on_mesh(self) -> dict[str, float]:
        """What the mesh's own tape gives, for each label of another definition."""
        return {name: round(self.mesh.centimetres(name), 2) for name in self.mesh.model.defined_otherwise()}

    @property
    def template(self) -> Template:
        return self.mesh.model.template

    @property
    def faces(self) -> np.ndarray:
        return self.template.shape.faces

    @property
    def contours(self) -> np.ndarray:
        """(4, points), in body heights: the first pair that the answer rests on, as its export takes it."""
        left_out = {problem.pair for problem in self.problems if problem.is_grave or problem.code == "pairs_disagree"}
        return next(contours for number, contours in self.seen.items() if number not in left_out)

    def to_json(self) -> Json:
        figures = {name: {"cm": cm} | self.intervals.get(name, {}) for name, cm in self.measurements.items()}
        figures |= {name: figures[name] | {"mesh_cm": cm} for name, cm in self.on_mesh.items()}
        remarks = {"problems": [problem.to_json() for problem in self.problems], "warnings": self.warnings}
        return {"measurements": figures, "angles": angles.as_json(self.measurements), **remarks}

    def save_mesh(self, path: PathLike) -> None:
        from raybody.meshes.files import encode_mesh

        file = Location.at(path)
        file.publish(encode_mesh(self.vertices, self.faces, _mesh_format(file)))

    def save_picture(self, path: PathLike) -> None:
        """A PNG of each silhouette with the fitted outline and its problems, beside the body with its tapes."""
        from raybody.prediction.picture import Fitted, draw_prediction

        fitted = Fitted(self.template, self.vertices, self.measurements)
        Location.at(path).publish(draw_prediction(self.seen, self.problems, fitted))


def _mesh_format(file: Location) -> str:
    kind = PurePosixPath(file.name).suffix.lower()[1:]
    if kind not in MESH_FORMATS:
        raise InputError(f"Cannot write a mesh as {file.name}. End its name in one of: {', '.join(MESH_FORMATS)}.")
    return kind


def predict(
    model: ModelLike,
    front: ImageLike,
    side: ImageLike,
    *more: ImageLike,
    height: float | str,
    weight: float | str | None = None,
    sex: str | None = None,
    segmenter: PathLike | None = None,
    save_masks: PathLike | None = None,
    mesh: PathLike | None = None,
    picture: PathLike | None = None,
) -> Body:
    """Each image is a mask or a photo, and `more` are further fronts and sides of the same person, in turn.

    A bare height is in centimetres, and a bare weight in kilograms. A capture with a grave problem raises `Refused`,
    and its `picture` is drawn all the same.
    """
    images, metadata = [front, side, *more], read_metadata(height, weight, sex)
    if len(images) % 2 or len(images) > 2 * MAX_PAIRS:
        raise InputError(f"There are {len(images):,} images. Give 1 to {MAX_PAIRS:,} pairs: a front, then its side.")
    if mesh:
        _mesh_format(Location.at(mesh))
    for file in filter(None, (mesh, picture)):
        Location.at(file).require_writable()

    model, metres = load_model(model), float(metadata.height[0])
    pairs = PairReader.of(model, segmenter, save_masks).read(list(zip(images[::2], images[1::2], strict=True)), metres)
    seen = {number: own.contours / np.float32(SCALE) for number, own in enumerate(pairs, 1) if isinstance(own, Pair)}
    outcome = combined(outcomes(model, pairs, Metadata.concatenate([metadata] * len(pairs))))
    if isinstance(outcome, Refused):
        if picture and seen:
            from raybody.prediction.picture import draw_prediction

            Location.at(picture).publish(draw_prediction(seen, outcome.problems, None))
        raise outcome
    body = Body.of(model, outcome, metres, seen)
    if mesh:
        body.save_mesh(mesh)
    if picture:
        body.save_picture(picture)
    return body


def predict_people(
    model: ModelLike,
    people: PathLike,
    *,
    out: PathLike,
    per_subject: bool = False,
    segmenter: PathLike | None = None,
    save_masks: PathLike | None = None,
) -> Json:
    """Writes a row of results for each row of a people table, or one for all the rows of each subject."""
    file = Location.at(out)
    require_free_for_results(file)
    table, model = PeopleFile(people, labelled=False), load_model(model)
    return write_results(model, table, PairReader.of(model, segmenter, save_masks), file, per_subject=per_subject)
