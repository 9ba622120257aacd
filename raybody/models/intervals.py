"""A model's errors on its validation people, and the 90% intervals that conformal calibration makes of them."""

import math
from collections.abc import Mapping

import numpy as np

from raybody.models.summary import Interval, Origin, Output
from raybody.people.metadata import HEIGHT_ONLY, WITH_WEIGHT

COVERAGE = 0.9
CALIBRATED_INPUTS = HEIGHT_ONLY, WITH_WEIGHT
FEWEST_PEOPLE = {"simulation": 1, "people": 9}  # fewer real people cannot vouch for nine in ten
LEAST_PERSISTENT = 0.25
USUAL_HALF_WIDTH, FAINT = 0.04, 0.035  # as shares: of a girth from a good pair, and of a doubt
# What real people add to an interval from simulation, as measured on BodyM's training table.
GAP, GAPS = 0.04, {"chest": 0.09}
_NONE = Interval(origin="people", people=0, share=np.nan, share_with_weight=np.nan)


class Validation:
    """`truth` is (rows, measurements), in metres, and NaN where a row has no label. `answers` has that for each of
    `CALIBRATED_INPUTS`.
    """

    def __init__(self, names: list[str], answers: np.ndarray, truth: np.ndarray, subjects: np.ndarray) -> None:
        self._names, self._truth, self._subjects = names, truth, subjects
        self._plain, self._weighed = answers

    def errors_cm(self) -> dict[str, float]:
        """From the height alone."""
        errors = zip(self._names, 100 * np.abs(self._plain - self._truth).T, strict=True)
        return {name: float(np.nanmean(own)) for name, own in errors if np.isfinite(own).any()}

    def intervals(self, origin: Origin, doubts: np.ndarray | float = 0) -> dict[str, Interval]:
        """For each measurement that enough people have. A row's doubt already covers a part of its error."""
        misses = [(found - self._truth) / np.abs(found).clip(1e-3) for found in (self._plain, self._weighed)]
        intervals, (factors, added) = {}, _effects(doubts)
        for index, name in enumerate(self._names):
            known = np.isfinite(self._truth[:, index])
            people = len(set(self._subjects[known]))  # one person's photos are not independent draws
            if people >= FEWEST_PEOPLE[origin]:
                level, fields = min(math.ceil((people + 1) * COVERAGE) / people, 1), {}
                for ending, own in zip(("", "_with_weight"), (miss[:, index] for miss in misses), strict=True):
                    left = np.sqrt((own**2 - added).clip(0) / factors)
                    fields[f"share{ending}"] = float(np.quantile(left[known], level))
                    fields[f"persistent{ending}"] = _persistent(own[known], self._subjects[known])
                intervals[name] = Interval(origin=origin, people=people, **fields)
        return intervals


def _effects(doubts: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """On a squared half-width: a factor and a term. A faint doubt makes each error larger, and a fault adds its own."""
    faint = np.minimum(doubts, FAINT)
    return 1 + (faint / USUAL_HALF_WIDTH) ** 2, np.square(doubts) - faint**2


def _persistent(misses: np.ndarray, subjects: np.ndarray) -> float:
    """The correlation between the errors of one person's photos. If few people have several, it is taken as 1."""
    _, who, photos = np.unique(subjects, return_inverse=True, return_counts=True)
    several = photos > 1
    if several.sum() < FEWEST_PEOPLE["people"] or not misses.any():
        return 1
    sums, squares, photos = np.bincount(who, misses)[several], np.bincount(who, misses**2)[several], photos[several]
    correlation = ((sums**2 - squares) / (photos * (photos - 1))).sum() / (squares / photos).sum()
    uncertainty = (1 - correlation**2) / np.sqrt((photos - 1).sum())
    return float(np.clip(correlation + uncertainty, LEAST_PERSISTENT, 1))


class HalfWidths:
    """Of a model's intervals, as shares of its predictions. NaN where an output has no interval."""

    def __init__(self, outputs: Mapping[str, Output]) -> None:
        intervals = [output.interval or _NONE for output in outputs.values()]
        self._shares = np.array([(own.share, own.share_with_weight) for own in intervals]).T
        self._persistent = np.array([(own.persistent, own.persistent_with_weight) for own in intervals]).T
        is_simulated = np.array([own.origin == "simulation" for own in intervals])
        self._gaps = is_simulated * [GAPS.get(name, GAP) for name in outputs]

    def calibrated(self, *, is_weighed: bool, pairs: float = 1) -> np.ndarray:
        persistent = self._persistent[int(is_weighed)]
        return self._shares[int(is_weighed)] * np.sqrt(persistent + (1 - persistent) / pairs)

    def for_people(self, doubt: float, *, is_weighed: bool, pairs: float = 1) -> np.ndarray:
        """More photos remove neither the doubt about a capture nor the gap between simulation and people."""
        factor, added = _effects(doubt)
        return np.sqrt(factor * (self.calibrated(is_weighed=is_weighed, pairs=pairs) ** 2 + self._gaps**2) + added)
