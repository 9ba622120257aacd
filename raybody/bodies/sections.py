"""Where a plane cuts a mesh, as points fixed on its edges."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Path:
    """Points on a template's edges, by barycentric coordinates, so that they follow any body of its topology."""

    corners: np.ndarray  # (points, 2) vertex numbers
    weights: np.ndarray  # (points, 2)

    def on(self, vertices: np.ndarray) -> np.ndarray:
        """(..., vertices, 3) to (..., points, 3)."""
        return (vertices[..., self.corners, :] * self.weights[..., None]).sum(axis=-2)


def loops(faces: np.ndarray, elevation: np.ndarray, level: float) -> list[Path]:
    """One path for each connected piece of the cut where the vertices' `elevation` equals `level`."""
    from scipy.sparse import coo_array, csgraph  # slow to load, and rendering actors never cut

    above = elevation[faces] > level
    is_cut = above != np.roll(above, -1, axis=1)  # (faces, 3): each side of each triangle
    cut_faces = is_cut.any(axis=1)
    if not cut_faces.any():
        return []
    sides = np.stack([faces[cut_faces], np.roll(faces[cut_faces], -1, axis=1)], axis=-1)[is_cut[cut_faces]]
    keys = np.sort(sides, axis=1).astype(np.int64) @ [len(elevation), 1]
    _, first, edge_of_side = np.unique(keys, return_index=True, return_inverse=True)
    edges = sides[first]

    # A cut triangle has two cut sides, and joins them.
    links = coo_array((np.ones(len(sides) // 2), (edge_of_side[::2], edge_of_side[1::2])), (len(edges),) * 2)
    count, piece = csgraph.connected_components(links, directed=False)
    start, end = elevation[edges].T
    share = (level - start) / (end - start)
    weights = np.stack([1 - share, share], axis=1).astype(np.float32)
    return [Path(edges[piece == index], weights[piece == index]) for index in range(count)]
