"""Standing scans the same way: one unit tall, +Y up, facing +Z."""

from dataclasses import dataclass

import numpy as np

from raybody.meshes.geometry import face_normals
from raybody.meshes.outliers import refuse_misshapen, refuse_outliers
from raybody.meshes.sections import loops
from raybody.recipe.settings import BodySettings
from raybody.runtime.errors import InputError

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
TYPICAL_HEIGHTS = 1.0, 2.3  # of a whole set, in metres: narrow enough to tell inches from centimetres
POSSIBLE_HEIGHTS = 0.5, 2.75

# Rotations that bring each axis to +Y. The rows are the new axes.
_UPRIGHT = {
    "+y": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-y": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
    "+z": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-z": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "+x": [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    "-x": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]],
}


@dataclass(frozen=True)
class Frame:
    """How the source had its bodies."""

    units: str
    up: str
    turn_degrees: float


def stand(
    vertices: np.ndarray, faces: np.ndarray, ids: list[str], settings: BodySettings, training: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Frame]:
    """Bodies of unit height, their heights in metres, and what was found. Only `training` people set the frame."""
    first = int(np.flatnonzero(training)[0])
    up = _find_up(vertices[np.flatnonzero(training)[:15]], faces) if settings.up == "auto" else settings.up
    bodies = vertices @ np.array(_UPRIGHT[up], np.float32).T
    extents = np.ptp(bodies[:, :, 1], axis=1)
    units = _find_units(float(np.median(extents[training]))) if settings.units == "auto" else settings.units
    heights = extents * np.float32(METRES_PER[units])
    for person, height in zip(ids, heights, strict=True):
        if not POSSIBLE_HEIGHTS[0] <= height <= POSSIBLE_HEIGHTS[1]:
            raise InputError(
                f"The mesh {person} is {height:.3g} m tall, read in {units} along {up}. "
                "Repair or remove it, or set bodies.units and bodies.up."
            )

    # Centring on the vertices' mean is linear, so it adds no component to the space.
    for body, extent in zip(bodies, extents, strict=True):
        body -= body.mean(axis=0, dtype=np.float64)
        body /= extent
    refuse_outliers(bodies, heights, faces, ids)
    turns = np.array([turn_between(bodies[first], body) for body in bodies])
    mean = np.mean([bodies[index] @ turning(-turns[index]).T for index in np.flatnonzero(training)[:500]], axis=0)
    centre, covariance = _surface_moments(mean, faces)
    given = settings.turn_degrees
    facing = _find_facing(mean, covariance) if given is None else np.radians(given) - turns[0]
    origin = turning(-facing) @ [centre[0], mean[:, 1].min(), centre[2]]
    for body, turn in zip(bodies, turns, strict=True):
        body[:] = body @ turning(-turn - facing).T - origin
    refuse_misshapen(bodies, faces, ids)
    degrees = (np.degrees(facing + turns[0]) + 180) % 360 - 180
    return bodies, heights, Frame(units, up, round(float(degrees), 1) + 0)


def turning(angle: float) -> np.ndarray:
    """The rotation about +Y that takes +Z toward +X."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], np.float32)


def turn_between(reference: np.ndarray, body: np.ndarray) -> float:
    """The angle about +Y that best takes one centred body to another."""
    products = body.T @ reference
    return float(np.arctan2(products[0, 2] - products[2, 0], products[0, 0] + products[2, 2]))


def _find_units(typical_extent: float) -> str:
    for units, metres in METRES_PER.items():
        if TYPICAL_HEIGHTS[0] <= typical_extent * metres <= TYPICAL_HEIGHTS[1] and abs(typical_extent - 1) > 0.02:
            return units
    raise InputError(
        f"The meshes are about {typical_extent:.4g} units tall, which is no adult's height in "
        f"{', '.join(METRES_PER)}. Save them at their true size, or set bodies.units."
    )


def _find_up(bodies: np.ndarray, faces: np.ndarray) -> str:
    def stands(body: np.ndarray, axis: str) -> bool:
        """It is long this way, with two shins near one end and one head near the other."""
        elevation = body @ np.array(_UPRIGHT[axis][1], np.float32)
        height = np.ptp(elevation)
        if height <= 0.7 * np.ptp(body, axis=0).max():
            return False

        def limbs_at(level: float) -> int:
            pieces = loops(faces, elevation, elevation.min() + level * height)
            return sum(np.ptp(piece.on(body), axis=0).max() > 0.025 * height for piece in pieces)

        return limbs_at(0.1) == 2 and limbs_at(0.96) == 1

    found = [axis for axis in _UPRIGHT if np.mean([stands(body, axis) for body in bodies]) > 0.5]
    if len(found) != 1:
        raise InputError("Cannot tell which way is up: the meshes do not look like standing people. Set bodies.up.")
    return found[0]


def _surface_moments(body: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and covariance of the skin, which do not depend on where a template is dense."""
    middles, areas = body[faces].mean(axis=1), np.linalg.norm(face_normals(body, faces), axis=1)
    return np.average(middles, axis=0, weights=areas), np.cov(middles.T, aweights=areas)


def _find_facing(body: np.ndarray, covariance: np.ndarray) -> float:
    """A body is widest from side to side, and its feet point forward."""
    across = np.linalg.eigh(covariance[::2, ::2])[1][:, -1]
    angle = float(np.arctan2(-across[1], across[0]))
    depth = (body @ turning(-angle).T)[:, 2]
    elevation = body[:, 1] - body[:, 1].min()

    def middle(low: float, high: float) -> float:
        slab = depth[(elevation >= low) & (elevation < high)]
        return (slab.min() + slab.max()) / 2 if len(slab) else np.nan

    feet_ahead = middle(0, 0.03) - middle(0.06, 0.15)
    if not abs(feet_ahead) > 0.01:
        raise InputError(
            "Cannot tell the bodies' front from their back. If they stand straight, set bodies.turn_degrees."
        )
    return angle if feet_ahead > 0 else angle + np.pi
