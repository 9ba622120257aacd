"""Putting two contours the way a model knows them: front first, and the side facing right."""

import numpy as np

from raybody.models.rough import RoughFit, band_widths
from raybody.runtime.errors import InputError
from raybody.silhouette.contour import SCALE

ODDEST = 0.38  # the spread of the bands' widths, as logarithms, about those of the mean body
SHINS, TORSO, SHOULDERS = slice(2, 5), slice(10, 15), slice(15, 16)  # of the bands
BROADER = 1.25  # the least that a front view's shins and shoulders exceed a side view's


def arrange(known: RoughFit, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """(4, points) contours, and a word on each change."""
    widths = band_widths(np.stack([first, second])).clip(1e-3)
    for view, own in zip(("front", "side"), widths, strict=True):
        oddness = np.log(own / known.mean_widths)[:, 1:].std(axis=1).min()
        if oddness > ODDEST or own[SHINS].mean() > 0.85 * own[TORSO].mean():
            raise InputError(f"The {view} mask does not show a whole, standing person.")
    first_breadth, second_breadth = widths[:, SHINS].mean(axis=1) + widths[:, SHOULDERS].mean(axis=1)
    if 1 / BROADER < first_breadth / second_breadth < BROADER:
        raise InputError("Both masks look like the same view. Give one from the front and one from the side.")

    is_swapped = first_breadth < second_breadth
    front, side = (second, first) if is_swapped else (first, second)
    changes = ["The front and side masks were swapped, and have been put in order."] if is_swapped else []
    return np.concatenate([front, mirrored(side) if _faces_left(side) else side]), changes


def mirrored(contour: np.ndarray) -> np.ndarray:
    """Still anticlockwise, and still from the top of the head."""
    x, y = np.roll(contour[:, ::-1], 1, axis=1)
    return np.stack([-x, y])


def _faces_left(side: np.ndarray) -> bool:
    """The toes reach farther from the shins than the heels do."""
    x, elevation = side[0].astype(float), (side[1] - side[1].min()) / SCALE
    feet, shins = x[elevation < 0.05], x[(elevation > 0.08) & (elevation < 0.16)]
    return bool(feet.min() + feet.max() < shins.min() + shins.max())
