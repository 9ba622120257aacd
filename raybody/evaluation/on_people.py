"""A model's errors on a people table, against its labels."""

import numpy as np

from raybody.evaluation.errors import Errors
from raybody.models.saved import Model
from raybody.people.table import People
from raybody.prediction.answers import answer
from raybody.prediction.labelled import Labelled
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note


def people_errors(model: Model, people: People, rows: Labelled, told: tuple[bool, ...] = (True, True, True)) -> Errors:
    labels = dict(zip(people.labels, 100 * rows.labels.T, strict=True))
    shared = {name: index for index, name in enumerate(model.measurements) if name in labels}
    if not shared:
        raise InputError(f"{people.file} labels none of the model's measurements, such as chest_cm.")
    if unknown := [name for name in labels if name not in shared]:
        note(f"The model does not predict {', '.join(unknown)}. `finetune --people` teaches it.")
    answers = answer(model, rows.contours, rows.facts * told)
    misses = {name: answers.centimetres[:, index] - labels[name] for name, index in shared.items()}
    return _errors(rows, misses, {name: answers.margins[:, index] for name, index in shared.items()})


def guessing_errors(people: People, rows: Labelled) -> Errors:
    """What a straight line through the heights gets, with no image. It is fitted to the table's own labels."""
    terms, misses = np.vander(rows.facts[:, 0], 2), {}
    for name, labels in zip(people.labels, 100 * rows.labels.T, strict=True):
        known = np.isfinite(labels)
        misses[name] = terms @ np.linalg.lstsq(terms[known], labels[known])[0] - labels
    return _errors(rows, misses, {})


def _errors(rows: Labelled, misses: dict[str, np.ndarray], margins: dict[str, np.ndarray]) -> Errors:
    heights, weights, sexes = rows.facts.T
    return Errors(rows.subjects, misses, weights / heights**2, sexes, None, margins)
