"""Points that follow any body of a topology, and where a plane cuts a mesh."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Path:
    """Points as weighted sums of a template's vertices."""

    corners: np.ndarray  # (points, terms) vertex numbers
    weights: np.ndarray  # (points, terms)

    @classmethod
    def of(cls, anchors: list[np.ndarray] | np.ndarray) -> Self:
        """An anchor has a weight for every vertex, so anchors can be added and mixed."""
        dense = np.array(anchors, np.float32)
        corners = np.argsort(dense == 0, axis=1, kind="stable")[:, : max(np.count_nonzero(dense, axis=1).max(), 1)]
        return cls(corners.astype(np.int32), np.take_along_axis(dense, corners, axis=1))

    def on(self, vertices: np.ndarray) -> np.ndarray:
        """(..., vertices, 3) to (..., points, 3)."""
        return (self.weights[:, None] @ vertices[..., self.corners, :])[..., 0, :]

    def anchor(self, shares: np.ndarray, vertices: int) -> np.ndarray:
        """A mix of the points."""
        return np.bincount(self.corners.ravel(), (self.weights * shares[:, None]).ravel(), vertices)


def cut(faces: np.ndarray, elevation: np.ndarray, level: float) -> Path:
    """Where the vertices' `elevation` equals `level`. Each two points are the ends of a segment."""
    above = elevation[faces] > level
    is_cut = above != np.roll(above, -1, axis=1)  # (faces, 3): each side of each triangle
    sides = sides_of(faces)[is_cut.ravel()]
    start, end = elevation[sides].T
    share = (level - start) / (end - start)
    return Path(sides, np.stack([1 - share, share], axis=1).astype(np.float32))


def loops(faces: np.ndarray, elevation: np.ndarray, level: float) -> list[Path]:
    """The connected pieces of a cut."""
    whole = cut(faces, elevation, level)
    edges, edge_of_point = np.unique(edge_keys(whole.corners), return_inverse=True)
    piece = pieces(edge_of_point.reshape(-1, 2), len(edges))[edge_of_point]
    return [Path(whole.corners[piece == index], whole.weights[piece == index]) for index in np.unique(piece)]


def pieces(links: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` things, the number of the connected piece that it is in."""
    from scipy.sparse import coo_array, csgraph  # slow to load, and rendering actors never cut

    graph = coo_array((np.ones(len(links)), (links[:, 0], links[:, 1])), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def sides_of(faces: np.ndarray) -> np.ndarray:
    """(3 * faces, 2), in each face's winding."""
    return np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)


def edge_keys(sides: np.ndarray) -> np.ndarray:
    """One number for each pair of vertices, whichever way it runs."""
    return np.sort(sides, axis=1).astype(np.int64) @ [2**32, 1]


def edges_of(faces: np.ndarray) -> np.ndarray:
    """(edges, 2), each once."""
    sides = np.sort(sides_of(faces), axis=1)
    return sides[np.unique(edge_keys(sides), return_index=True)[1]]


def is_same_surface(faces: np.ndarray, others: np.ndarray) -> bool:
    """In any order and winding. Quads may be split along the other diagonal, which keeps two thirds of the edges."""
    own, theirs = (edge_keys(edges_of(corners)) for corners in (faces, others))
    return bool(len(faces) == len(others) and np.isin(own, theirs).mean() > 0.65)
