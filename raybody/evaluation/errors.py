"""A model's errors on held-out people, against their own meshes."""

from dataclasses import dataclass

import numpy as np

from raybody.bodies.frame import turn_between, turning
from raybody.bodies.sexes import SEXES
from raybody.bodies.shape import Shape
from raybody.bodies.space import HeldOut, read_training_people
from raybody.bodies.template import Template
from raybody.dataset.reading import Dataset
from raybody.models.saved import Model
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.progress import progress

ROWS_AT_ONCE = 8192
BMI_BANDS = {
    "to 18.5": (0, 18.5),
    "18.5 to 25": (18.5, 25),
    "25 to 30": (25, 30),
    "30 to 35": (30, 35),
    "over 35": (35, np.inf),
}


@dataclass(frozen=True)
class Errors:
    """In centimetres. There are no vertex errors where the model and the people differ in topology."""

    subjects: np.ndarray  # (rows,)
    measurements: dict[str, np.ndarray]  # (rows,): predicted less true
    vertex_means: np.ndarray | None  # (rows,)
    vertex_maxima: np.ndarray | None  # (rows,)
    heat: np.ndarray | None  # (vertices,): the mean over the rows
    bmi: np.ndarray  # (rows,): 0 where unknown
    sexes: np.ndarray  # (rows,)

    def summary(self, rows: np.ndarray | slice = slice(None)) -> Json:
        return {
            "samples": len(self.subjects[rows]),
            "people": len(set(self.subjects[rows])),
            "vertex_mean_cm": None if self.vertex_means is None else float(self.vertex_means[rows].mean()),
            "vertex_max_cm": None if self.vertex_maxima is None else float(self.vertex_maxima[rows].mean()),
            "measurements": {
                name: {
                    "mae_cm": float(np.abs(errors[rows]).mean()),
                    "bias_cm": float(errors[rows].mean()),
                    "p90_cm": float(np.quantile(np.abs(errors[rows]), 0.9)),
                }
                for name, errors in self.measurements.items()
            },
        }

    def by_group(self) -> Json:
        groups = {
            "by_bmi": {name: (low < self.bmi) & (self.bmi <= high) for name, (low, high) in BMI_BANDS.items()},
            "by_sex": {name: self.sexes == sign for name, sign in SEXES.items()},
        }
        return {
            key: {name: self.summary(rows) for name, rows in group.items() if rows.any()}
            for key, group in groups.items()
        }


def model_errors(model: Model, dataset: Dataset, part: str) -> Errors:
    """From the masks and the height alone."""
    if dataset.recipe.capture.points != model.points:
        raise InputError(
            f"{model.artifact.location} takes {model.points} contour points. "
            f"Generate {dataset.artifact.location} again with capture.points={model.points}."
        )
    total, answers = dataset.layout.rows[part], []
    with progress("Evaluating", total) as bar:
        for start in range(0, total, ROWS_AT_ONCE):
            rows = dataset.read(part, start, start + ROWS_AT_ONCE)
            answers.append(model.body_model.infer(rows.contours, rows.facts * [1, 0, 0]))
            bar.advance(len(rows))
        coefficients, lengths = map(np.concatenate, zip(*answers, strict=True))
        people = HeldOut.read(dataset.artifact, part)
        return _compare(coefficients, lengths, model.template, dataset, people)


def height_only_errors(dataset: Dataset, part: str) -> Errors:
    """What a straight line through the training people's heights gets, with no image."""
    training, people = read_training_people(dataset.artifact), HeldOut.read(dataset.artifact, part)
    known = np.column_stack([training.coefficients, dataset.template.label(training)[0]])
    line = np.linalg.lstsq(np.vander(training.heights, 2), known)[0]
    heights = people.heights.repeat(dataset.recipe.dataset.held_out_views)
    coefficients, lengths = np.hsplit(np.vander(heights, 2) @ line, [dataset.template.shape.components])
    return _compare(coefficients, lengths, dataset.template, dataset, people)


def _compare(
    coefficients: np.ndarray, lengths: np.ndarray, template: Template, dataset: Dataset, people: HeldOut
) -> Errors:
    who = np.arange(len(coefficients)) // (len(coefficients) // len(people.ids))
    subjects, shape, theirs = np.array(people.ids)[who], template.shape, dataset.template.shape
    same_topology = np.array_equal(shape.faces, theirs.faces)
    # Each space lays its tapes on its own mean body. Where it can be, a model is held to its own.
    if same_topology:
        truth = dict(zip(template.measurements, template.tapes.measure(people.vertices).T, strict=True))
    else:
        truth = dict(zip(dataset.template.measurements, people.measurements.T, strict=True))
    predicted = dict(zip(template.measurements, lengths.T, strict=True))
    misses = {name: 100 * (values - truth[name][who]) for name, values in predicted.items() if name in truth}
    groups = (people.weights / people.heights**2)[who], people.sexes[who]
    if not same_topology:
        return Errors(subjects, misses, None, None, None, *groups)

    # Two spaces of one topology stand their bodies a little differently.
    own_centre, their_centre = shape.mean.mean(axis=0), theirs.mean.mean(axis=0)
    basis = shape.basis.copy()
    basis[0] -= own_centre
    basis = basis @ turning(turn_between(basis[0], theirs.mean - their_centre)).T
    basis[0] += their_centre
    shape = Shape(basis, shape.deviations, shape.faces)

    means, maxima, heat = [], [], np.zeros(len(shape.mean))
    for rows in np.array_split(np.arange(len(who)), 1 + len(who) // 64):
        offsets = shape.vertices(coefficients[rows], people.heights[who[rows]]) - people.vertices[who[rows]]
        distances = 100 * np.sqrt(np.einsum("bvc,bvc->bv", offsets, offsets))
        means.append(distances.mean(axis=1))
        maxima.append(distances.max(axis=1))
        heat += distances.sum(axis=0) / len(who)
    return Errors(subjects, misses, np.concatenate(means), np.concatenate(maxima), heat, *groups)
