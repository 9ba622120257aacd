"""A model's errors on a dataset's held-out people, against their own meshes."""

from dataclasses import replace

import numpy as np

from raybody.bodies.shape import Shape
from raybody.bodies.space import HeldOut, read_training_people
from raybody.bodies.template import Template
from raybody.dataset.reading import Dataset
from raybody.evaluation.errors import Errors, Surfaces
from raybody.meshes.axes import turn_between, turning
from raybody.models.saved import Model
from raybody.people.metadata import HEIGHT_ONLY, Inputs
from raybody.recipe.measurements import AS_LABELLED
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note, progress

ROWS_AT_ONCE = 8192
WORST = 3


def model_errors(model: Model, dataset: Dataset, part: str, inputs: Inputs = HEIGHT_ONLY) -> Errors:
    if dataset.points != model.points:
        raise InputError(
            f"{model.artifact.location} takes {model.points} contour points. "
            f"Generate {dataset.artifact.location} again with capture.points={model.points}."
        )
    total, answers, inputs = dataset.layout.rows[part], [], model.summary.inputs & inputs
    with progress("Evaluating", total) as bar:
        for start in range(0, total, ROWS_AT_ONCE):
            rows = dataset.read(part, start, start + ROWS_AT_ONCE)
            shapes, metres = model.body_model.infer(rows.contours, rows.metadata.only(inputs))
            answers.append((model.mesh_fit.of(shapes, metres, rows.metadata.height), metres))
            bar.advance(len(rows))
        coefficients, lengths = map(np.concatenate, zip(*answers, strict=True))
        predicted = dict(zip(model.measurements, lengths.T, strict=True))
        if labelled := [name for name, own in model.summary.measurements.items() if own.definition == AS_LABELLED]:
            note(f"Left out, since a table defines them and not these tapes: {', '.join(labelled)}.")
            predicted = {name: values for name, values in predicted.items() if name not in labelled}
        errors = _compare(coefficients, predicted, model.template, dataset, HeldOut.read(dataset.artifact, part))
    shares = model.half_widths.calibrated(is_weighed=inputs.weight)
    return replace(errors, margins=dict(zip(model.measurements, (100 * lengths * shares).T, strict=True)))


def height_only_errors(dataset: Dataset, part: str) -> Errors:
    """What a straight line through the training people's heights gets, with no image."""
    template, training = dataset.template, read_training_people(dataset.artifact)
    people = HeldOut.read(dataset.artifact, part)
    known = np.column_stack([training.coefficients, template.label(training)[0]])
    line = np.linalg.lstsq(np.vander(training.heights, 2), known)[0]
    heights = people.heights.repeat(dataset.settings.held_out_views)
    coefficients, lengths = np.hsplit(np.vander(heights, 2) @ line, [template.shape.components])
    return _compare(coefficients, dict(zip(template.measurements, lengths.T, strict=True)), template, dataset, people)


def _compare(
    coefficients: np.ndarray, predicted: dict[str, np.ndarray], template: Template, dataset: Dataset, people: HeldOut
) -> Errors:
    who = np.arange(len(coefficients)) // (len(coefficients) // len(people.ids))
    same_topology = np.array_equal(template.shape.faces, dataset.template.shape.faces)
    # Each space lays its tapes on its own mean body. Where the topology allows it, a model is scored
    # against its own tapes, laid on these people.
    if same_topology and not np.array_equal(template.regression.linear, dataset.template.regression.linear):
        truth = dict(zip(template.measurements, template.tapes.measure(people.vertices).T, strict=True))
    else:
        truth = dict(zip(dataset.template.measurements, people.measurements.T, strict=True))
    return Errors(
        np.array(people.ids)[who],
        {name: 100 * (values - truth[name][who]) for name, values in predicted.items() if name in truth},
        (people.weights / people.heights**2)[who],
        people.sexes[who],
        _surfaces(coefficients, template.shape, dataset.template.shape, people, who) if same_topology else None,
    )


def _surfaces(coefficients: np.ndarray, shape: Shape, theirs: Shape, people: HeldOut, who: np.ndarray) -> Surfaces:
    # Two spaces of one topology stand their bodies a little differently.
    own_centre, their_centre = shape.mean.mean(axis=0), theirs.mean.mean(axis=0)
    basis = shape.basis.copy()
    basis[0] -= own_centre
    basis = basis @ turning(turn_between(basis[0], theirs.mean - their_centre)).T
    basis[0] += their_centre
    shape = replace(shape, basis=basis)

    def distances(rows: np.ndarray) -> np.ndarray:
        offsets = shape.vertices(coefficients[rows], people.heights[who[rows]]) - people.vertices[who[rows]]
        return 100 * np.sqrt(np.einsum("bvc,bvc->bv", offsets, offsets))

    means, maxima, heat = np.zeros(len(who)), np.zeros(len(who)), np.zeros(len(shape.mean))
    for rows in np.array_split(np.arange(len(who)), 1 + len(who) // 64):
        found = distances(rows)
        means[rows], maxima[rows] = found.mean(axis=1), found.max(axis=1)
        heat += found.sum(axis=0) / len(who)
    worst = np.argsort(-means)[:WORST]
    return Surfaces(means, maxima, heat, distances(worst))
