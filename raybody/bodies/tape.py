"""Measuring as a tape lies: level, and straight across every hollow."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from raybody.bodies.sections import Path, loops
from raybody.runtime.errors import InputError

WIDEST_TORSO = 0.27  # of the height, on a mean body: anything wider has an arm in it
DENSITY = 985.0  # kg per cubic metre

DEFINITIONS = {
    "chest": "Level girth of the torso where it is fullest below the armpits.",
    "waist": "Level girth of the torso where it is narrowest between the chest and the hip.",
    "hip": "Level girth where the body is fullest between the waist and the crotch.",
}


@dataclass(frozen=True)
class Tapes:
    """Named paths on a template."""

    paths: dict[str, Path]

    @classmethod
    def find(cls, template: np.ndarray, faces: np.ndarray) -> Self:
        """Lays each tape on a body of unit height that stands on the origin."""
        rings = _torso_rings(template, faces)

        def choose(name: str, low: float, high: float, sign: int) -> float:
            allowed = [level for level in rings if low <= level <= high]
            if not allowed:
                raise InputError(
                    f"Cannot lay the {name} tape: the mean body's torso is not clear of its arms there. "
                    "The scans must stand in an A-pose or a T-pose."
                )
            return max(allowed, key=lambda level: sign * girths(rings[level], template[None])[0])

        # Keep clear of the armpits and the crotch, where a fixed path would stray onto a limb.
        armpit, crotch = max(rings, default=0), min(rings, default=0)
        chest = choose("chest", 0.66, min(armpit - 0.01, 0.735), +1)
        waist = choose("waist", 0.58, min(chest, 0.67), -1)
        hip = choose("hip", crotch + 0.01, 0.55, +1)
        return cls({"chest": rings[chest], "waist": rings[waist], "hip": rings[hip]})

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        """(bodies, vertices, 3) to (bodies, tapes)."""
        return np.stack([girths(path, bodies) for path in self.paths.values()], axis=1)


def _torso_rings(body: np.ndarray, faces: np.ndarray) -> dict[float, Path]:
    """The cuts around the body's middle, by level, from the crotch up to where the arms join."""
    rings, has_passed_hands = {}, False
    for level in np.arange(0.40, 0.80, 0.0025):
        pieces = loops(faces, body[:, 1], level)
        spans = [piece.on(body)[:, 0] for piece in pieces]
        middle = [index for index, x in enumerate(spans) if x.min() < -0.04 and x.max() > 0.04]
        if len(middle) != 1:
            continue
        arms_apart = any(x.min() > 0.04 for x in spans) and any(x.max() < -0.04 for x in spans)
        if (has_passed_hands and not arms_apart) or np.ptp(spans[middle[0]]) > WIDEST_TORSO:
            break
        has_passed_hands |= arms_apart
        rings[level] = pieces[middle[0]]
    return rings


def girths(path: Path, bodies: np.ndarray) -> np.ndarray:
    return hull_perimeters(np.ascontiguousarray(path.on(bodies)[..., ::2], np.float64))


@numba.njit(cache=True)
def hull_perimeters(points: np.ndarray) -> np.ndarray:
    """(sets, points, 2) to the length of each set's convex hull, by Andrew's monotone chain."""
    lengths = np.zeros(len(points))
    chain = np.empty((points.shape[1], 2))
    for index in range(len(points)):
        order = np.argsort(points[index, :, 0] + 1e-9 * points[index, :, 1])
        for side in (1.0, -1.0):
            size = 0
            for point in order:
                x, y = points[index, point, 0], points[index, point, 1]
                while size > 1:
                    x0, y0, x1, y1 = (chain[size - 2, 0], chain[size - 2, 1], chain[size - 1, 0], chain[size - 1, 1])
                    if side * ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) > 0:
                        break
                    size -= 1
                chain[size, 0], chain[size, 1] = x, y
                size += 1
            for link in range(1, size):
                lengths[index] += np.hypot(chain[link, 0] - chain[link - 1, 0], chain[link, 1] - chain[link - 1, 1])
    return lengths


@numba.njit(cache=True)
def volumes(bodies: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Signed: positive where the faces wind outward. Taken about the middle, so that small holes matter little."""
    result = np.zeros(len(bodies))
    for index in range(len(bodies)):
        x = bodies[index, :, 0] - bodies[index, :, 0].mean()
        y = bodies[index, :, 1] - bodies[index, :, 1].mean()
        z = bodies[index, :, 2] - bodies[index, :, 2].mean()
        total = 0.0
        for face in range(len(faces)):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            total += (
                x[a] * (y[b] * z[c] - z[b] * y[c])
                + y[a] * (z[b] * x[c] - x[b] * z[c])
                + z[a] * (x[b] * y[c] - y[b] * x[c])
            )
        result[index] = total / 6
    return result


def wound_outward(body: np.ndarray, faces: np.ndarray) -> np.ndarray:
    import trimesh

    mesh = trimesh.Trimesh(body, faces, process=False)
    trimesh.repair.fix_winding(mesh)
    faces = np.ascontiguousarray(mesh.faces, np.int32)
    return faces if volumes(body[None], faces)[0] > 0 else np.ascontiguousarray(faces[:, ::-1])
