"""Tracing a mask's outer border, along the cracks between its pixels.

Cracks lie where the true edge does at any resolution; the centres of border pixels lie half a pixel inside it.
"""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

DOWN, RIGHT, UP, LEFT = range(4)  # each is a left turn from the one before
STEP_X = np.array([0, 1, 0, -1])
STEP_Y = np.array([1, 0, -1, 0])


@dataclass(frozen=True)
class Outlines:
    """Closed walks, anticlockwise from the top left corner of each mask's first pixel."""

    starts: np.ndarray  # (views,): row * width + column
    headings: np.ndarray  # (views, capacity)
    lengths: np.ndarray  # (views,): 0 where the mask is empty or touches its frame

    @classmethod
    def empty(cls, views: int, width: int, height: int) -> Self:
        return cls(
            np.zeros(views, np.int32), np.empty((views, capacity(width, height)), np.uint8), np.zeros(views, np.int32)
        )


def capacity(width: int, height: int) -> int:
    """The longest walk. A body's is under half of it."""
    return 10 * (width + height)


def trace(masks: np.ndarray | list[np.ndarray], width: int, height: int) -> Outlines:
    """Masks of bytes, of about this size, where anything but zero is the body."""
    outlines = Outlines.empty(len(masks), width, height)
    for view, mask in enumerate(masks):
        outlines.starts[view], outlines.lengths[view] = walk(mask, mask.shape[1], 0, outlines.headings[view])
    return outlines


@numba.njit(cache=True, nogil=True)
def walk(mask: np.ndarray, width: int, first_row: int, headings: np.ndarray) -> tuple[int, int]:
    """Fills `headings`, and returns the start and the length. Pixels that touch at a corner are connected."""
    height, stride = mask.shape
    pixels = mask.ravel()
    start = first_row * stride
    while start < len(pixels) and pixels[np.uint64(start)] == 0:
        start += 1

    moves = STEP_X + STEP_Y * stride
    ahead_left = np.array([0, -stride, -stride - 1, -1])  # the pixel, from a corner, for each heading
    x, y, corner, heading = start % stride, start // stride, start, DOWN
    for length in range(len(headings)):
        headings[length] = heading
        x += STEP_X[heading]
        y += STEP_Y[heading]
        corner += moves[heading]
        if not (0 < x < width and 0 < y < height):
            break
        if corner == start:
            return y * width + x, length + 1
        if pixels[np.uint64(corner + ahead_left[(heading + 3) & 3])]:
            heading = (heading + 3) & 3
        elif not pixels[np.uint64(corner + ahead_left[heading])]:
            heading = (heading + 1) & 3
    return 0, 0
