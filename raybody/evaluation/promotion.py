"""Whether a candidate may replace the current model."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError

if TYPE_CHECKING:  # it brings in torch
    from raybody.evaluation.errors import Errors


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    figures: Json


def judge(
    candidate: Errors, guess: Errors, current: Errors | None, seen_by_current: Collection[str], tolerance: float
) -> Verdict:
    """By the mean error of the measurements that both give, on the people whom neither was trained on."""
    fair = ~np.isin(candidate.subjects, list(seen_by_current))
    if not fair.any():
        raise InputError(
            "The current model was trained on every validation person. Add scans, or raise bodies.validation."
        )
    shared = [name for name in candidate.measurements if current is None or name in current.measurements]

    def error(errors: Errors, people: np.ndarray, *, less_offsets: bool = False) -> float:
        misses = np.stack([errors.measurements[name][people] for name in shared])
        return float(np.abs(misses - less_offsets * np.median(misses, axis=1, keepdims=True)).mean())

    new, guessed = error(candidate, fair), error(guess, fair)
    figures = {"people": len(set(candidate.subjects[fair])), "candidate_cm": new, "height_only_cm": guessed}
    if current is None:
        is_useful = new < guessed
        return Verdict(is_useful, f"{new:.3f} cm, against {guessed:.3f} cm from height alone", figures)
    # On another topology its own tapes cannot be laid, and the new ones lie a little elsewhere. That is no fault.
    old = error(current, fair, less_offsets=current.vertex_means is None and figures["people"] > 1)
    reason = f"{new:.3f} cm, against the current model's {old:.3f} cm; up to {tolerance:.0%} more is allowed"
    return Verdict(new <= old * (1 + tolerance), reason, figures | {"current_cm": old})
