"""The ways in which a tape is laid on the bodies of one topology. Each takes (bodies, vertices, 3) to (bodies,)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.meshes.geometry import girths, hull_perimeter, unit
from raybody.meshes.sections import Path
from raybody.recipe.measurements import FROM_THE_RECIPE

SEARCHED_LEVELS = 9
RIVAL_LEVELS = (0, 8), (0, 4), (4, 8), (0, 2), (2, 4), (4, 6), (6, 8)


@dataclass(frozen=True)
class Girth:
    """Around a plane cut of one part of the body, straight across every hollow."""

    path: Path  # the two ends of the stretch to search
    edges: np.ndarray  # (edges, 2): the part
    normal: np.ndarray  # (3,): of the plane. Zero for a plane across the stretch itself
    choice: np.ndarray  # 1 for the fullest cut, -1 for the narrowest, 0 for the middle one

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        return self.search(bodies)[0]

    def search(self, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each body's girth, and the normal and level of its plane."""
        found, normals, levels = self.cuts(bodies)
        best = np.arange(len(found)), np.where(found > 0, self.choice * found, -np.inf).argmax(axis=1)
        return found[best], normals, levels[best]

    def cuts(self, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same, at every level that is tried."""
        ends = self.path.on(bodies).astype(np.float64)
        normals = unit(np.tile(self.normal, (len(ends), 1)) if self.normal.any() else ends[:, 1] - ends[:, 0])
        low, high = np.sort(ends @ normals[:, :, None], axis=1).swapaxes(0, 1)
        levels = low + (high - low) * (np.linspace(0, 1, SEARCHED_LEVELS) if self.choice else 0.5)
        return girths(np.ascontiguousarray(bodies, np.float32), self.edges, normals, levels), normals, levels

    def curve(self, body: np.ndarray) -> np.ndarray:
        _, (normal,), (level,) = self.search(body[None])
        above = body[self.edges] @ normal - level
        is_cut = (above[:, 0] > 0) != (above[:, 1] > 0)
        shares = np.abs(above[is_cut, ::-1]) / np.ptp(above[is_cut], axis=1)[:, None]
        return _around(Path(self.edges[is_cut], shares).on(body))


@dataclass(frozen=True)
class Loop:
    """Around given points, as seen from above."""

    path: Path

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        return np.array([hull_perimeter(points) for points in self.path.on(bodies)[..., ::2].astype(np.float64)])

    def curve(self, body: np.ndarray) -> np.ndarray:
        return _around(self.path.on(body))


@dataclass(frozen=True)
class Arc:
    """From the first point to the last, pulled tight over those between, as seen along an axis."""

    path: Path
    axis: np.ndarray  # 0, 1 or 2

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        flat = np.delete(self.path.on(bodies), self.axis, axis=2).astype(np.float64)
        chords = flat[:, -1] - flat[:, 0]
        sideways = unit(chords[:, ::-1] * [1, -1])
        bulges = np.einsum("bpc,bc->bp", flat - flat[:, :1], sideways)
        # Points that lie on the far side of the chord are laid onto it.
        behind = np.where(bulges * bulges.sum(axis=1, keepdims=True) < 0, bulges, 0)
        flat -= behind[..., None] * sideways[:, None]
        return np.array([hull_perimeter(points) for points in flat]) - np.linalg.norm(chords, axis=1)

    def curve(self, body: np.ndarray) -> np.ndarray:
        return self.path.on(body)


@dataclass(frozen=True)
class Line:
    """From point to point."""

    path: Path

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.diff(self.curve(bodies), axis=1), axis=2).sum(axis=1)

    def curve(self, body: np.ndarray) -> np.ndarray:
        return self.path.on(body)


class Drop(Line):
    """From point to point, and then straight down to the floor."""

    def curve(self, body: np.ndarray) -> np.ndarray:
        points = self.path.on(body)
        floor = points[..., -1:, :].copy()
        floor[..., 0, 1] = body[..., 1].min(axis=-1)
        return np.concatenate([points, floor], axis=-2)


class Rise(Line):
    """From the first point, straight up or down to the level of the second."""

    def curve(self, body: np.ndarray) -> np.ndarray:
        points = self.path.on(body)
        points[..., 1, ::2] = points[..., 0, ::2]
        return points


type Tape = Girth | Loop | Arc | Line
KINDS = {kind.__name__.lower(): kind for kind in (Girth, Loop, Arc, Line, Drop, Rise)}


@dataclass(frozen=True)
class Measurement:
    definition: str
    tapes: list[Tape]  # averaged: on a limb, the left one and the right one

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        return np.mean([tape.measure(bodies) for tape in self.tapes], axis=0)

    @property
    def is_own(self) -> bool:
        return self.definition.startswith(FROM_THE_RECIPE)


@dataclass(frozen=True)
class Tapes:
    measurements: dict[str, Measurement]

    def measure(self, bodies: np.ndarray) -> np.ndarray:
        """(bodies, measurements)."""
        return np.column_stack([measurement.measure(bodies) for measurement in self.measurements.values()])

    def rivalries(self, bodies: np.ndarray) -> np.ndarray:
        """(bodies, pairs): by how much one level's girth exceeds another's. At zero, a search changes its mind."""
        firsts = [measurement.tapes[0] for measurement in self.measurements.values()]
        found = [tape.cuts(bodies)[0] for tape in firsts if isinstance(tape, Girth) and tape.choice]
        return np.column_stack([cuts[:, one] - cuts[:, other] for cuts in found for one, other in RIVAL_LEVELS])

    def curves(self, body: np.ndarray, *kinds: type) -> dict[str, list[np.ndarray]]:
        """Where the tapes of these kinds lie, as (points, 3), by name."""
        chosen = {name: own.tapes for name, own in self.measurements.items() if type(own.tapes[0]) in kinds}
        return {name: [tape.curve(body) for tape in tapes] for name, tapes in chosen.items()}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Keys are as `007.thigh.definition`, and as `007.thigh.1.girth.edges` for a part of its second tape."""
        arrays = {}
        for index, (name, measurement) in enumerate(self.measurements.items()):
            arrays[f"{index:03d}.{name}.definition"] = np.frombuffer(measurement.definition.encode(), np.uint8)
            for number, tape in enumerate(measurement.tapes):
                parts = vars(tape.path) | {part: array for part, array in vars(tape).items() if part != "path"}
                prefix = f"{index:03d}.{name}.{number}.{type(tape).__name__.lower()}"
                arrays |= {f"{prefix}.{part}": array for part, array in parts.items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        measurements = {}
        for key in sorted(key for key in arrays if key.endswith(".definition")):
            index, name, _ = key.split(".")
            definition = arrays[key].tobytes().decode()
            measurements[name] = Measurement(definition, _read_tapes(under(f"{index}.{name}.", arrays)))
        return cls(measurements)


def _read_tapes(arrays: dict[str, np.ndarray]) -> list[Tape]:
    """The tapes of one measurement, from keys such as `0.girth.edges`."""
    tapes = []
    for key in sorted(key for key in arrays if key.endswith(".corners")):
        number, kind, _ = key.split(".")
        parts = under(f"{number}.{kind}.", arrays)
        path = Path(parts.pop("corners"), parts.pop("weights"))
        tapes.append(KINDS[kind](path, **parts))
    return tapes


def under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _around(points: np.ndarray) -> np.ndarray:
    """The closed convex hull of points that lie in about one plane."""
    flat = points @ np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:2].T
    angles = np.linspace(0, 2 * np.pi, 97)
    return points[(flat @ np.stack([np.cos(angles), np.sin(angles)])).argmax(axis=0)]
