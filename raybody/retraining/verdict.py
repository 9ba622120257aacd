"""Whether a candidate may replace the current model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from raybody.bootstrap import CONFIDENCE
from raybody.evaluation.errors import Errors
from raybody.evaluation.paired import Difference, difference
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError

GIVEN_UP = "given_up"  # among a version's figures


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    figures: Json


class Current(NamedTuple):
    errors: Errors
    seen: Collection[str] = ()  # whom it was trained on
    given_up: float = 0  # the share by which its error exceeds that of the best version before it
    tapes_moved: bool = False


def judge(candidate: Errors, guess: Errors, current: Current | None, tolerance: float) -> Verdict:
    """By the mean error of the measurements that both give, on the people whom neither was trained on."""
    fair = set(candidate.subjects) - set(current.seen if current else ())
    if not fair:
        raise InputError(
            "The current model was trained on every validation person. Add people, or raise the validation share."
        )
    shared = [
        name
        for name in candidate.measurements
        if name in guess.measurements and (current is None or name in current.errors.measurements)
    ]
    found = difference(guess, candidate, shared, fair)
    figures: Json = {"people": len(fair), "candidate_cm": found.second_cm, "height_only_cm": found.first_cm}
    if current is None:
        reason = f"{found.second_cm:.3f} cm, against {found.first_cm:.3f} cm from height alone ({_doubt(found)})"
        return Verdict(found.second_cm < found.first_cm, reason, figures | _interval(found))

    errors = _less_offsets(current.errors, fair) if current.tapes_moved and len(fair) > 1 else current.errors
    found = difference(errors, candidate, shared, fair)
    new, old = found.second_cm, found.first_cm
    # All versions share one tolerance, so that small losses cannot add up.
    allowed = max((1 + tolerance) / (1 + current.given_up) - 1, 0)
    given_up = max(0, (1 + current.given_up) * new / max(old, 1e-9) - 1)
    reason = (
        f"{new:.3f} cm, against the current model's {old:.3f} cm ({_doubt(found)}); "
        f"up to {round(100 * allowed, 1):g}% more is allowed"
    )
    return Verdict(
        new <= old * (1 + allowed), reason, figures | _interval(found) | {"current_cm": old, GIVEN_UP: given_up}
    )


def _less_offsets(errors: Errors, people: set[str]) -> Errors:
    rows = np.isin(errors.subjects, list(people))
    return replace(errors, measurements={name: own - np.median(own[rows]) for name, own in errors.measurements.items()})


def _interval(found: Difference) -> Json:
    return {"difference_low_cm": found.low_cm, "difference_high_cm": found.high_cm}


def _doubt(found: Difference) -> str:
    if found.low_cm is None:
        return "too little is scored to say how sure that is"
    interval = f"{CONFIDENCE:.0%} interval of the difference {found.low_cm:+.3f} to {found.high_cm:+.3f}"
    return f"{interval}, on {found.people:,} people" + ("" if found.better else ", who cannot tell them apart")
