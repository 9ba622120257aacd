"""From the check's doubts to problems, given what a model has learned from and what the person states."""

import numpy as np

from raybody.models.saved import Model
from raybody.models.summary import Familiar
from raybody.prediction import check
from raybody.prediction.problems import Problem, any_grave

FINDINGS = [*check.FINDINGS, ("too_tall", None), ("weight_mismatch", None)]
CODES = np.array([code for code, _ in FINDINGS])
NOTICED, GRAVE = 0.06, 0.14  # doubts: a lesser one widens the interval without a word, and a greater one refuses
USUAL, FEWEST_USUAL = 1 / 3, 10  # of a model's training rows: a share, and a number
HEIGHT_MARGIN_CM = 10
PAST_THE_HEIGHTS_CM = 8  # the farthest outside a model's heights that is still answered
WEIGHT_RATIOS = 1.12, 1.35  # between the stated and the seen weight: where a doubt begins, and where it is whole
WIDEST_A_POSE = 0.85  # of the height


def familiar_from(doubts: np.ndarray, heights: np.ndarray, before: Familiar | None = None) -> Familiar:
    """For a model that is trained on these rows. A fault of one in a few is no habit, and is still a problem."""
    before, usual = before or Familiar(), {}
    for code in dict.fromkeys(CODES[: len(check.FINDINGS)].tolist()):
        own = doubts[:, CODES[: len(check.FINDINGS)] == code].max(axis=1)
        noticed = own[own >= NOTICED]
        if len(noticed) > max(USUAL * len(own), FEWEST_USUAL):
            usual[code] = max(round(2 * float(np.median(noticed)), 3), before.doubts.get(code, 0))
    # Even among a few people, one mistyped height must not count.
    low = round(100 * float(np.quantile(heights, 0.05, method="higher"))) - HEIGHT_MARGIN_CM
    high = round(100 * float(np.quantile(heights, 0.95, method="lower"))) + HEIGHT_MARGIN_CM
    heights_cm = min(low, before.heights_cm[0]), max(high, before.heights_cm[1])
    return Familiar(heights_cm=heights_cm, doubts=before.doubts | usual)


def familiar_to(model: Model) -> Familiar:
    """A model that does not say has seen adults. Only the phone capture lowers the arms of a T-pose."""
    if model.summary.familiar:
        return model.summary.familiar
    is_spread = model.summary.capture["kind"] != "phone" and np.ptp(model.template.shape.mean[:, 0]) > WIDEST_A_POSE
    return Familiar(doubts={"arms": 1, "unfamiliar": 1} if is_spread else {})


def screened(
    familiar: Familiar, doubts: np.ndarray, heights: np.ndarray, weights_apart: np.ndarray | float = 0
) -> np.ndarray:
    """From the check's doubts to (rows, FINDINGS). `weights_apart` are log ratios, of the stated and the seen."""
    usual = [familiar.doubts.get(code, 0) for code, _ in check.FINDINGS]
    doubts = np.sqrt((doubts**2 - np.square(usual)).clip(0))
    centimetres, (least, most) = 100 * heights, familiar.heights_cm

    def past(excess_cm: np.ndarray) -> np.ndarray:
        return (excess_cm > 0) * np.interp(excess_cm, [0, PAST_THE_HEIGHTS_CM], [NOTICED, GRAVE])

    child = FINDINGS.index(("child", None))
    is_known_child = (least <= centimetres) & (centimetres < Familiar().heights_cm[0])
    doubts[:, child] = np.maximum(doubts[:, child] * ~is_known_child, past(least - centimetres))
    apart = np.broadcast_to(weights_apart, len(heights))
    by_weight = np.interp(apart, np.log(WEIGHT_RATIOS), [0, 1]) * apart / 2  # a girth goes as the root of the weight
    return np.column_stack([doubts, past(centimetres - most), by_weight])


def problems_in(doubts: np.ndarray) -> list[Problem]:
    """Of one row of `screened`, the worst first. What a known fault explains is not told as well."""
    noticed = sorted(np.flatnonzero(doubts >= NOTICED).tolist(), key=lambda index: -doubts[index])
    found = [Problem.of(*FINDINGS[index], is_grave=bool(doubts[index] >= GRAVE)) for index in noticed]
    causes = [problem for problem in found if problem.code not in ("unfamiliar", "weight_mismatch")]
    if any_grave(causes):
        return causes
    return [problem for problem in found if problem.code != "unfamiliar" or problem.is_grave or not causes]
