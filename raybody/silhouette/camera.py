"""Pinhole cameras, described apart from any renderer."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Cameras:
    positions: np.ndarray  # (views, 3)
    axes: np.ndarray  # (views, 3, 3): the image's right, the image's up, and backward from the subject
    focal_lengths: np.ndarray  # (views,), in pixels

    @classmethod
    def looking_at(cls, targets: np.ndarray, positions: np.ndarray, focal_lengths: np.ndarray) -> Self:
        backward = _unit(positions - targets)
        right = _unit(np.cross([0, 1, 0], backward))
        return cls(positions, np.stack([right, np.cross(backward, right), backward], axis=1), focal_lengths)

    def __getitem__(self, views: slice) -> Self:
        return type(self)(self.positions[views], self.axes[views], self.focal_lengths[views])

    def projections(self, width: int, height: int) -> np.ndarray:
        """(views, 3, 4): from a point to (column * depth, row * depth, depth). Pixel centres lie at halves."""
        right, up, backward = self.axes.transpose(1, 0, 2)
        focal = self.focal_lengths[:, None]
        rows = np.stack([focal * right - width / 2 * backward, -focal * up - height / 2 * backward, -backward], axis=1)
        return np.concatenate([rows, -rows @ self.positions[:, :, None]], axis=2).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
