"""Putting two contours the way a model knows them: front first, and the side facing right."""

import numpy as np

from raybody.runtime.errors import InputError
from raybody.silhouette.contour import SCALE

FARTHEST = 0.085  # body heights, RMS, from the mean contour of its view


def arrange(mean: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """(4, points) contours, and a word on each change."""
    front_mean, side_mean = mean[:2], mean[2:]

    def as_side(contour: np.ndarray) -> float:
        return min(_distance(contour, side_mean), _distance(mirrored(contour), side_mean))

    for name, contour in {"front": first, "side": second}.items():
        if min(_distance(contour, front_mean), as_side(contour)) > FARTHEST:
            raise InputError(f"The {name} mask does not show a whole, standing person, arms away from the body.")
    first_is_front, second_is_front = (_distance(contour, front_mean) < as_side(contour) for contour in (first, second))
    if first_is_front == second_is_front:
        seen = "front" if first_is_front else "side"
        raise InputError(
            f"Both masks look like {seen} views. Give a front view, arms away from the body, and a side view."
        )

    front, side = (first, second) if first_is_front else (second, first)
    changes = [] if first_is_front else ["The front and side masks were swapped, and have been put in order."]
    if _faces_left(side):
        side = mirrored(side)
    return np.concatenate([front, side]), changes


def mirrored(contour: np.ndarray) -> np.ndarray:
    """Still anticlockwise, and still from the top of the head."""
    x, y = np.roll(contour[:, ::-1], 1, axis=1)
    return np.stack([-x, y])


def _faces_left(side: np.ndarray) -> bool:
    """The toes reach farther from the shins than the heels do."""
    x, elevation = side[0].astype(float), (side[1] - side[1].min()) / SCALE
    feet, shins = x[elevation < 0.05], x[(elevation > 0.08) & (elevation < 0.16)]
    return bool(feet.min() + feet.max() < shins.min() + shins.max())


def _distance(contour: np.ndarray, mean: np.ndarray) -> float:
    return float(np.sqrt(np.square(contour / SCALE - mean).sum(axis=0).mean()))
