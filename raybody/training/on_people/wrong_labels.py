"""Finding the labels that a person's pictures, height and weight rule out, such as inches in a column of cm."""

from dataclasses import replace

import numpy as np

from raybody.models.saved import Model
from raybody.people.metadata import ALL_INPUTS, HEIGHT_ONLY
from raybody.people.table import People
from raybody.prediction.labelled import Labelled
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note

DEVIATIONS = 6
LEAST_RATIO = 1.25  # between a label and its expected value, however closely the other labels agree
FEW_PEOPLE = 10  # so few may agree closely by chance, and that ratio is then squared
MAD_TO_DEVIATION = 1.4826
AS_INCHES = 0.34, 0.45  # of the expected value: around 1 / 2.54, and short of a garment's flat half
NAMED_SUBJECTS = 100


def without_wrong_labels(rows: Labelled, people: People, base: Model) -> tuple[Labelled, int]:
    """Names them, and also returns their number. A mistyped weight alone rules out no label."""
    measured, labels = rows[rows.has_label], rows.labels.copy()
    if not len(measured):
        return rows, 0
    is_wrong = np.isfinite(measured.labels)
    for inputs in (HEIGHT_ONLY, ALL_INPUTS):
        found = np.array([own.centimetres for own in measured.answers(base, inputs)]).clip(0.1) / 100
        _refuse_columns_of_inches(people, measured.labels, dict(zip(base.measurements, found.T, strict=True)))
        expected, is_far = expectations(measured.labels, found, measured.subjects)
        is_wrong &= is_far
    _name(people, measured, is_wrong, expected)
    labels[rows.has_label] = np.where(is_wrong, np.nan, measured.labels)
    return replace(rows, labels=labels), int(is_wrong.sum())


def expectations(labels: np.ndarray, found: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each label should be, and whether it is too far from that. Both are (rows, labels).

    A label is held to the one of the `found` measurements that it follows most closely, since a firm may define it
    in any way. Medians keep the wrong labels from having a say.
    """
    expected, is_far = np.full(labels.shape, np.nan), np.zeros(labels.shape, bool)
    for column in np.flatnonzero(np.isfinite(labels).any(axis=0)):
        known = np.isfinite(labels[:, column])
        ratios = np.log(labels[known, column, None] / found[known])  # (rows, measurements)
        misses = ratios - _low_median(ratios)
        deviations = MAD_TO_DEVIATION * _low_median(np.abs(misses))
        best, allowance = deviations.argmin(), 1 + FEW_PEOPLE / len(set(subjects[known]))
        expected[known, column] = labels[known, column] / np.exp(misses[:, best])
        limit = max(DEVIATIONS * deviations[best], allowance * np.log(LEAST_RATIO))
        is_far[known, column] = np.abs(misses[:, best]) > limit
    return expected, is_far


def _low_median(values: np.ndarray) -> np.ndarray:
    """Of two equal groups it lies in one, and not between them."""
    return np.quantile(values, 0.5, axis=0, method="lower")


def _refuse_columns_of_inches(people: People, labels: np.ndarray, found: dict[str, np.ndarray]) -> None:
    """There the right labels, if there are any, would seem to be the wrong ones."""
    for name, column in zip(people.labels, labels.T, strict=True):
        known = np.isfinite(column)
        if name in found and known.any() and AS_INCHES[0] < _low_median((column / found[name])[known]) < AS_INCHES[1]:
            raise InputError(
                f"At least half of the {name} labels in {people.file} look like inches. "
                f"Convert those, or name the column {name}_in if they all are."
            )


def _name(people: People, rows: Labelled, is_wrong: np.ndarray, expected: np.ndarray) -> None:
    firsts: dict[str, int] = {}
    for row in np.flatnonzero(is_wrong.any(axis=1)).tolist():
        firsts.setdefault(rows.subjects[row], row)
    for subject, row in list(firsts.items())[:NAMED_SUBJECTS]:
        faults = (
            f"{name} {100 * label:.1f} cm, where about {100 * usual:.0f} is expected"
            + (" (inches?)" if AS_INCHES[0] < label / usual < AS_INCHES[1] else "")
            for name, label, usual, is_own in zip(
                people.labels, rows.labels[row], expected[row], is_wrong[row], strict=True
            )
            if is_own
        )
        note(f"Label left out: {people.file}, line {rows.lines[row]}, subject {subject}: {'; '.join(faults)}.")
    if len(firsts) > NAMED_SUBJECTS:
        note(f"{len(firsts):,} subjects have labels that are left out. Mend these, and run it again to see the rest.")
