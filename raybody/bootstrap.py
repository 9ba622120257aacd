"""How sure a mean is, by resampling people. Each is drawn whole, since one person's photos err alike."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
RESAMPLES = 2000


def margin_of(statistic: Callable[[np.ndarray], np.ndarray], totals: np.ndarray) -> float:
    """Half of an interval. `totals` are (people, sums), and the statistic takes (resamples, sums) to (resamples,)."""
    count, random = len(totals), np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore"):
        values = statistic(np.array([times @ totals for times in draws]))
    # With few people, the quantiles of the resamples lie too close together. Student's t allows for that.
    deviation = values[np.isfinite(values)].std() * np.sqrt(count / (count - 1))
    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * deviation)
