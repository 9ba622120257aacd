"""Landmarks that a user has moved, each by a point that they read off a mesh viewer."""

from collections.abc import Mapping

import numpy as np

from raybody.anatomy.landmarks import Anatomy
from raybody.anatomy.surface import Surface
from raybody.recipe.measurements import Landmark
from raybody.runtime.errors import InputError

# Shares of the height.
OFF_THE_SKIN = 0.02
FARTHEST_MOVE = 0.1
LEVELS = "waist", "navel", "seat", "crotch"  # only the height of these counts, so any point at that level will do

type Points = Mapping[Landmark, tuple[float, float, float]]


def find_anatomy(surface: Surface, points: Points, as_viewed: np.ndarray, viewed_file: str) -> Anatomy:
    """`as_viewed` are the surface's vertices in the frame and the units of the file that the points were read from."""
    found = Anatomy(surface)
    moved: dict[str, np.ndarray] = {}
    unit_length = np.sqrt(as_viewed.var(axis=0).sum() / surface.vertices.var(axis=0).sum())
    for name, point in points.items():
        moved[name] = surface.nearest(np.array(point), as_viewed)
        if np.linalg.norm(moved[name] @ as_viewed - point) > OFF_THE_SKIN * unit_length:
            raise InputError(
                f"bodies.landmarks.{name} is not on the skin. Read the point off {viewed_file}, in its units."
            )
        move = surface.at(moved[name] - found.marks[name])
        if np.linalg.norm(move[1] if name in LEVELS else move) > FARTHEST_MOVE:
            near = ", ".join(f"{value:.4g}" for value in found.marks[name] @ as_viewed)
            raise InputError(
                f"bodies.landmarks.{name} is on another part of the body. On {viewed_file} it lies near [{near}]. "
                "Left and right are the person's own."
            )
    return Anatomy(surface, moved) if moved else found
