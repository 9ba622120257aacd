"""The mesh of an answer. It is made on first use, since most callers want only the numbers."""

import functools
from dataclasses import dataclass

import numpy as np
import torch

from raybody.models.saved import Model
from raybody.prediction.answers import Answer

ROUNDS = 3
NEAR_ENOUGH = 0.003  # in body heights, between the tapes and the regression that stands for them


@dataclass(frozen=True)
class AnswerMesh:
    model: Model
    answer: Answer
    height: float

    @property
    def vertices(self) -> np.ndarray:
        return self._fitted[0]

    def centimetres(self, name: str) -> float:
        """By the mesh's own tape."""
        return 100 * self.height * float(self._fitted[1][self.model.template.measurements.index(name)])

    @functools.cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The vertices, and their tapes in body heights. If the fit's regression proves wrong, it is corrected."""
        model, template, heights = self.model, self.model.template, np.array([self.height])
        coefficients, metres = self.answer.coefficients[None], self.answer.centimetres[None] / 100
        known_errors, rounds = np.zeros((1, len(template.measurements))), {}
        for _ in range(ROUNDS):
            coefficients = model.mesh_fit.of(coefficients, metres, heights, known_errors)
            vertices = model.body_model.standing(torch.tensor(coefficients), torch.tensor([self.height])).numpy()
            tapes = template.tapes.measure(vertices) / self.height
            errors = tapes - template.regression(coefficients)[:, :-1]
            rounds[np.abs(errors - known_errors).max()] = vertices[0], tapes[0]
            if min(rounds) < NEAR_ENOUGH:
                break
            known_errors = errors
        return rounds[min(rounds)]  # where a tape jumps, a correction can make it worse
