"""Choosing by cross-validation how far to follow the tuning, and the answers of copies that did not see a row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from raybody.models.body_model import BodyModel
from raybody.models.intervals import CALIBRATED_INPUTS
from raybody.people.metadata import ALL_INPUTS
from raybody.training.checkpoint import copy_of
from raybody.training.on_people.folds import Folds

REACHES = 0, 0.25, 0.5, 0.75, 1  # of the way from the starting weights to the last ones
INPUTS = *CALIBRATED_INPUTS, ALL_INPUTS


@dataclass(frozen=True)
class Choice:
    model: BodyModel
    reach: float
    losses: np.ndarray  # (REACHES,): the mean error in centimetres, by which the reach was chosen
    scored: np.ndarray  # (rows,): whether a copy left the row out
    truth: np.ndarray  # (scored rows, measurements)
    answers: np.ndarray  # (INPUTS, scored rows, measurements)

    @classmethod
    def among(cls, copies: list[BodyModel], last: dict[str, Tensor], folds: Folds) -> Self:
        """`copies` are at their start. A fold's answers are those at the reach that the other folds would choose."""
        scored, tuned = folds.held_out.any(axis=1), [_Tuned(own, last, number) for number, own in enumerate(copies)]
        rows, fold = folds.rows[scored], folds.held_out[scored].argmax(axis=1)
        truth = folds.truth()[scored, fold]
        answers = np.zeros((len(REACHES), len(INPUTS), *truth.shape), np.float32)
        for number, own in enumerate(tuned[:-1]):
            left_out = rows[fold == number]
            for found, reach in zip(answers, REACHES, strict=True):
                _, found[:, fold == number] = own.at(reach).infer_with(left_out.contours, left_out.metadata, INPUTS)

        errors = np.where(np.isfinite(truth), np.abs(answers - truth), 0).sum(axis=(1, 3))  # (REACHES, rows)
        fair = np.zeros_like(answers[0])
        for is_own in (fold == number for number in np.unique(fold)):
            by_the_others = errors[:, ~is_own].sum(axis=1).argmin()
            fair[:, is_own] = answers[by_the_others][:, is_own]
        losses = 100 * errors.sum(axis=1) / (len(INPUTS) * np.isfinite(truth).sum())
        reach = REACHES[losses.argmin()]
        return cls(tuned[-1].at(reach), reach, losses, scored, truth, fair)


class _Tuned:
    def __init__(self, model: BodyModel, last: dict[str, Tensor], number: int) -> None:
        self._model, self._first = model.eval(), copy_of(model.state_dict())
        self._last = {name: last[f"{number}.{name}"] for name in self._first}

    def at(self, reach: float) -> BodyModel:
        weights = {
            name: first.lerp(self._last[name], reach) if first.is_floating_point() else self._last[name]
            for name, first in self._first.items()
        }
        self._model.load_state_dict(weights)
        return self._model
