"""Measurements straight from coefficients: a regression, fitted to the tapes and checked against them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from raybody.bodies.augment import Bodies

CURVED_COMPONENTS = 32  # the later ones move the surface too little for their products to matter


def count_terms(components: int) -> int:
    return components + min(CURVED_COMPONENTS, components) ** 2 // 2


@dataclass(frozen=True)
class LabelRegression:
    """Quadratic in the coefficients, for a body of unit height."""

    constant: Any  # (labels,)
    linear: Any  # (components, labels)
    quadratic: Any  # (curved, curved * labels)

    @classmethod
    def fit(cls, bodies: Bodies, labels: np.ndarray) -> Self:
        scale = bodies.coefficients.std(axis=0, dtype=np.float64)
        scores = bodies.coefficients / scale
        curved = min(CURVED_COMPONENTS, len(scale))
        first, second = np.triu_indices(curved)
        terms = np.column_stack([np.ones(len(scores)), scores, scores[:, first] * scores[:, second]])
        solution = np.linalg.solve(terms.T @ terms + 1e-3 * np.eye(terms.shape[1]), terms.T @ labels)
        constant, linear, products = np.split(solution, [1, 1 + len(scale)])
        quadratic = np.zeros((curved, curved, labels.shape[1]))
        quadratic[first, second] = products / (scale[first] * scale[second])[:, None]
        parts = constant[0], linear / scale[:, None], quadratic.reshape(curved, -1)
        return cls(*(part.astype(np.float32) for part in parts))

    def __call__(self, coefficients: Any) -> Any:
        """(bodies, components) to (bodies, labels), in numpy or torch alike."""
        curved = coefficients[:, : self.quadratic.shape[0]]
        slopes = (curved @ self.quadratic).reshape(-1, curved.shape[1], self.constant.shape[0])
        return self.constant + coefficients @ self.linear + (curved[:, None] @ slopes)[:, 0]
