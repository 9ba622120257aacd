"""A model's errors on a people table, against its labels."""

from collections import defaultdict

import numpy as np

from raybody.evaluation.errors import Errors
from raybody.models.saved import Model
from raybody.people.metadata import ALL_INPUTS, Inputs
from raybody.people.table import People, Person
from raybody.prediction.answers import Answer
from raybody.prediction.combining import combined
from raybody.prediction.labelled import Labelled
from raybody.ridge import solve_ridge
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note

PENALTIES = np.array([0.005, 0])  # that of the slope, in squared metres, weighs about as much as one person


def people_errors(
    model: Model, people: People, rows: Labelled, inputs: Inputs = ALL_INPUTS, groups: np.ndarray | None = None
) -> Errors:
    """`groups` are (answers, pairs): the rows that each answer combines. One that is refused is left out."""
    labels = {name: own for name, own in zip(people.labels, 100 * rows.labels.T, strict=True) if np.isfinite(own).any()}
    shared = {name: index for index, name in enumerate(model.measurements) if name in labels}
    if not shared:
        raise InputError(f"{people.file} labels none of the model's measurements, such as chest_cm.")
    if unknown := [name for name in labels if name not in shared]:
        note(f"The model does not predict {', '.join(unknown)}. `finetune --people` teaches it.")
    single = rows.answers(model, inputs)
    members = np.arange(len(rows))[:, None] if groups is None else groups
    outcomes = {group[0]: combined([single[row] for row in group]) for group in members}
    answers = {row: own for row, own in outcomes.items() if isinstance(own, Answer)}
    if not answers:
        raise InputError(f"The pairs of every subject in {people.file} disagree. Give each person an id of their own.")
    firsts, found = np.array(list(answers)), np.array([own.centimetres for own in answers.values()])
    margins = np.array([own.margins(model) for own in answers.values()])
    misses = {name: found[:, index] - labels[name][firsts] for name, index in shared.items()}
    return _errors(rows[firsts], misses, {name: margins[:, index] for name, index in shared.items()})


def groups_of(rows: Labelled, pairs: int) -> np.ndarray:
    """(groups, pairs): a subject's rows that have the same labels, in the table's order. The rest are left out."""
    alike = defaultdict(list)
    for row, (subject, labels) in enumerate(zip(rows.subjects, rows.labels, strict=True)):
        alike[subject, labels.tobytes()].append(row)
    groups = [own[start : start + pairs] for own in alike.values() for start in range(0, len(own) - pairs + 1, pairs)]
    if not groups:
        raise InputError(f"No subject has {pairs} usable rows with the same labels. Give a lower --pairs.")
    if left := len(rows) - pairs * len(groups):
        note(f"{left:,} rows are left over from the groups of {pairs}, and are not scored.")
    return np.array(groups)


def guessing_errors(people: People, rows: Labelled) -> Errors:
    """What a straight line through the heights of the table's other subjects gets, with no image."""
    everyone, misses = people.whole or people.rows, {}
    for name, labels in zip(people.labels, 100 * rows.labels.T, strict=True):
        known = {person.subject: person for person in everyone if name in person.labels}
        if len(known) > 1 and np.isfinite(labels).any():
            misses[name] = 100 * _guess_from_the_others(name, known, rows) - labels
    return _errors(rows, misses, {})


def _guess_from_the_others(name: str, known: dict[str, Person], rows: Labelled) -> np.ndarray:
    """For each row, a line is fitted to all the known subjects but its own."""
    heights = np.array([person.height for person in known.values()], np.float64)
    values = np.array([person.labels[name] for person in known.values()])
    terms = np.vander(heights - heights.mean(), 2)  # (subjects, 2): for the slope and for the intercept

    # Each subject's share of the sums. The last one is zero, for a row whose subject is not known.
    grams = np.concatenate([terms[:, :, None] * terms[:, None], np.zeros((1, 2, 2))])
    products = np.concatenate([terms[:, :, None] * values[:, None, None], np.zeros((1, 2, 1))])
    numbers = {subject: number for number, subject in enumerate(known)}
    own = [numbers.get(subject, -1) for subject in rows.subjects]

    lines = solve_ridge(grams.sum(axis=0) - grams[own], products.sum(axis=0) - products[own], PENALTIES)
    slopes, intercepts = lines[..., 0].T
    return slopes * (rows.metadata.height - heights.mean()) + intercepts


def _errors(rows: Labelled, misses: dict[str, np.ndarray], margins: dict[str, np.ndarray]) -> Errors:
    stated = rows.metadata
    return Errors(rows.subjects, misses, stated.weight / stated.height**2, stated.sex, None, margins)
