"""A model's errors on a people table, against its labels."""

import numpy as np

from raybody.evaluation.errors import Errors
from raybody.models.saved import Model
from raybody.people.table import People
from raybody.prediction.answers import answer
from raybody.prediction.labelled import Labelled
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note

STEADYING = 0.005  # of the slope, in squared metres: about one more person


def people_errors(model: Model, people: People, rows: Labelled, told: tuple[bool, ...] = (True, True, True)) -> Errors:
    labels = {name: own for name, own in zip(people.labels, 100 * rows.labels.T, strict=True) if np.isfinite(own).any()}
    shared = {name: index for index, name in enumerate(model.measurements) if name in labels}
    if not shared:
        raise InputError(f"{people.file} labels none of the model's measurements, such as chest_cm.")
    if unknown := [name for name in labels if name not in shared]:
        note(f"The model does not predict {', '.join(unknown)}. `finetune --people` teaches it.")
    answers = answer(model, rows.contours, rows.facts * told)
    misses = {name: answers.centimetres[:, index] - labels[name] for name, index in shared.items()}
    return _errors(rows, misses, {name: answers.margins[:, index] for name, index in shared.items()})


def guessing_errors(people: People, rows: Labelled) -> Errors:
    """What a straight line through the heights of the table's other subjects gets, with no image."""
    everyone, misses = people.whole or people.rows, {}
    for name, labels in zip(people.labels, 100 * rows.labels.T, strict=True):
        known = {
            person.subject: (person.facts[0], 100 * person.labels[name]) for person in everyone if name in person.labels
        }
        if len(known) > 1 and np.isfinite(labels).any():
            heights, values = np.array(list(known.values())).T
            terms, asked = np.vander(heights - heights.mean(), 2), np.vander(rows.facts[:, 0] - heights.mean(), 2)
            own = np.array([known.get(subject, (np.nan, np.nan)) for subject in rows.subjects]) - [heights.mean(), 0]
            left_out = np.nan_to_num(np.vander(own[:, 0], 2)) * np.isfinite(own[:, :1])
            moments = terms.T @ terms + np.diag([STEADYING, 0]) - left_out[:, :, None] * left_out[:, None]
            lines = np.linalg.solve(moments, (values @ terms - left_out * np.nan_to_num(own[:, 1:]))[..., None])
            misses[name] = (asked * lines[..., 0]).sum(axis=1) - labels
    return _errors(rows, misses, {})


def _errors(rows: Labelled, misses: dict[str, np.ndarray], margins: dict[str, np.ndarray]) -> Errors:
    heights, weights, sexes = rows.facts.T
    return Errors(rows.subjects, misses, weights / heights**2, sexes, None, margins)
