"""The difference between two sets of errors of the same people, and how sure it is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from raybody.bootstrap import margin_of
from raybody.evaluation.errors import Errors


class Difference(NamedTuple):
    """Two mean absolute errors, and the second less the first. One person gives no interval."""

    people: int
    first_cm: float
    second_cm: float
    difference_cm: float
    low_cm: float | None
    high_cm: float | None

    @property
    def better(self) -> str | None:
        """None if these people cannot tell."""
        if self.low_cm is None or self.high_cm is None:
            return None
        return "first" if self.low_cm > 0 else "second" if self.high_cm < 0 else None


def difference(first: Errors, second: Errors, names: Sequence[str], among: Collection[str]) -> Difference:
    """Over these measurements together."""
    people = np.array(sorted(among))
    totals = np.column_stack([*_by_person(first, names, people), *_by_person(second, names, people)])
    totals = totals[totals.any(axis=1)]
    before, after = _means(totals.sum(axis=0)).tolist()
    count, change = len(totals), after - before
    if count < 2 or not np.isfinite(change):
        return Difference(count, before, after, change, None, None)
    margin = margin_of(lambda sums: np.diff(_means(sums))[:, 0], totals)
    return Difference(count, before, after, change, change - margin, change + margin)


def _by_person(errors: Errors, names: Sequence[str], people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each person's absolute errors, and their number."""
    rows = np.isin(errors.subjects, people)
    misses = np.abs([errors.measurements[name][rows] for name in names])  # (names, rows)
    who = np.searchsorted(people, errors.subjects[rows])
    sums, counts = np.nansum(misses, axis=0), (~np.isnan(misses)).sum(axis=0)
    return np.bincount(who, sums, len(people)), np.bincount(who, counts, len(people))


def _means(totals: np.ndarray) -> np.ndarray:
    """From each model's sum and number. One that gave no answer is infinitely wrong."""
    sums, counts = totals[..., 0::2], totals[..., 1::2]
    return np.divide(sums, counts, out=np.full(sums.shape, np.inf), where=counts > 0)
