"""90% intervals, by conformal calibration on people whom a model was not trained on."""

import math

import numpy as np

from raybody.models.body_model import BodyModel
from raybody.runtime.artifact import Json

COVERAGE = 0.9
FEWEST_PEOPLE = 9  # fewer cannot vouch for nine in ten
MODES = {"share": [1, 0, 0], "share_with_weight": [1, 1, 0]}  # which facts are told


def calibrate(
    model: BodyModel, contours: np.ndarray, facts: np.ndarray, truth: np.ndarray, subjects: np.ndarray, origin: str
) -> dict[str, Json]:
    """Each interval's half-width, as a share of the prediction, where `truth` has enough values that are not NaN."""
    shares = {}
    for mode, told in MODES.items():
        predicted = model.infer(contours, facts * told)[1]
        shares[mode] = np.abs(predicted - truth) / np.abs(predicted).clip(1e-3)
    intervals = {}
    for index, name in enumerate(model.measurements):
        known = np.isfinite(truth[:, index])
        people = len(set(subjects[known]))  # one person's photos are not independent draws
        if people >= (1 if origin == "simulation" else FEWEST_PEOPLE):
            level = min(math.ceil((people + 1) * COVERAGE) / people, 1)
            widths = {mode: float(np.quantile(misses[known, index], level)) for mode, misses in shares.items()}
            intervals[name] = {"from": origin, "people": people, **widths}
    return intervals


def half_widths(measurements: dict[str, Json], names: list[str], is_weighed: np.ndarray) -> np.ndarray:
    """(rows, measurements), as shares. NaN where a model has no interval."""
    shares = [[(measurements[name].get("interval") or {}).get(mode, np.nan) for name in names] for mode in MODES]
    return np.array(shares)[is_weighed.astype(int)]
