"""The kind of silhouettes that a model was trained on, to tell how far an input lies from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.silhouette.contour import SCALE

DIRECTIONS = 32


@dataclass(frozen=True)
class Familiarity:
    mean: np.ndarray  # (4, points), in body heights
    directions: np.ndarray  # (DIRECTIONS, 4 * points): how training contours mostly vary
    usual: np.ndarray  # (): the distance from those that one training row in a thousand exceeds

    @classmethod
    def fit(cls, stored_contours: np.ndarray) -> Self:
        mean = stored_contours.mean(axis=0, dtype=np.float32) / SCALE
        offsets = (stored_contours / np.float32(SCALE) - mean).reshape(len(stored_contours), -1)
        directions = np.linalg.svd(offsets[:512], full_matrices=False)[2][:DIRECTIONS]
        return cls(mean, directions, np.array(np.quantile(_left_over(offsets, directions), 0.999), np.float32))

    def strangeness(self, stored_contours: np.ndarray) -> float:
        """About 1 at the edge of what training showed."""
        offsets = (stored_contours / SCALE - self.mean).reshape(1, -1)
        return float(_left_over(offsets, self.directions)[0] / max(self.usual, 1e-3))


def _left_over(offsets: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(offsets - offsets @ directions.T @ directions).mean(axis=1))
