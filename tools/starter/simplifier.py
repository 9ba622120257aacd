"""From Anny's mesh to the starter bodies' mesh."""

import numpy as np
import trimesh
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu
from scipy.spatial import ConvexHull

from raybody.anatomy.rig import smoothstep
from raybody.meshes.geometry import vertex_normals

HEAD, SKULL, FOOT, HAND = 0.13, 0.035, 0.045, 0.1  # of the height
FACES = {"head": 2200, "hands": 1500, "feet": 600}  # Anny spends two thirds of its vertices on these
SOFTENING, FILLING = 5, 40  # rounds


class Simplifier:
    """Takes Anny's bodies to a lighter and softer mesh that has only their outside."""

    def __init__(self, body: np.ndarray, faces: np.ndarray) -> None:
        averaging = averaging_of(body, faces)
        self._hidden = hidden = _hidden_in_head(body)
        self._pull = averaging[hidden][:, ~hidden]
        self._membrane = splu((eye_array(hidden.sum()) - averaging[hidden][:, hidden]).tocsc())

        fingertip = body[body[:, 0].argmax()]
        on_hand = np.linalg.norm(np.abs(body) * np.sign(fingertip) - fingertip, axis=1) < HAND
        parts = {
            "head": (body[:, 1] > 1 - HEAD) & (body[:, 1] < 1 - SKULL),
            "hands": on_hand,
            "feet": body[:, 1] < FOOT,
        }
        # Decimation keeps what is curved. With the face blurred, it keeps the skull round too.
        blurred = self._close_cavities(body)
        for _ in range(8):
            blurred[parts["head"]] = (averaging @ blurred)[parts["head"]]
        for name, part in parts.items():
            faces = _thinned(blurred, faces, part[faces].all(axis=1), FACES[name])
        self._kept, corners = np.unique(faces, return_inverse=True)
        self.faces = corners.reshape(-1, 3).astype(np.int32)

        body = body[self._kept]
        self._averaging, self._normals = averaging_of(body, self.faces), vertex_normals(body, self.faces)[:, None]
        x, y, _ = body.T[..., None, None]
        self._on_trunk = smoothstep((0.085 - np.abs(x)) / 0.012) * smoothstep((0.175 - np.abs(y - 0.665)) / 0.02)
        on_lips = (
            (np.abs(x) < 0.025)
            & (np.abs(y - 0.897) < 0.012)
            & (body[:, 2:, None] > body[body[:, 1] > 0.9, 2].max() - 0.03)
        )
        self._softness = (
            0.6 * on_lips
            + 0.1 * (~on_hand[self._kept, None, None] & (y > FOOT) & (y < 1 - HEAD))
            + 0.4 * self._on_trunk
        )

    def __call__(self, bodies: np.ndarray) -> np.ndarray:
        """As in tight clothes, which hide nipples and muscles, and bridge the trunk's hollows."""
        points = np.stack([self._close_cavities(body)[self._kept] for body in bodies], axis=1)
        for number in range(SOFTENING + FILLING):
            pull = (self._averaging @ points.reshape(len(points), -1)).reshape(points.shape) - points
            if number < SOFTENING:
                points += self._softness * pull
            else:
                points += (
                    self._on_trunk * np.einsum("vbc,vbc->vb", pull, self._normals)[..., None].clip(0) * self._normals
                )
        return points.swapaxes(0, 1)

    def _close_cavities(self, body: np.ndarray) -> np.ndarray:
        """Draws the mouth and the eye sockets tight across their openings."""
        closed = body.copy()
        closed[self._hidden] = self._membrane.solve(self._pull @ body[~self._hidden])
        return closed


def averaging_of(body: np.ndarray, faces: np.ndarray) -> csr_array:
    """The matrix that takes each vertex to the mean of its neighbours."""
    return csr_array(
        trimesh.smoothing.laplacian_calculation(trimesh.Trimesh(body, faces, process=False)), dtype=np.float32
    )


def _thinned(body: np.ndarray, faces: np.ndarray, is_in_part: np.ndarray, count: int) -> np.ndarray:
    """The faces, with those of one part decimated to about `count`. They use the same vertices, or fewer."""
    import fast_simplification

    used, part = np.unique(faces[is_in_part], return_inverse=True)
    points, part = body[used].astype(np.float32), part.reshape(-1, 3)
    *_, collapses = fast_simplification.simplify(points, part, None, count, return_collapses=True, preserve_border=True)
    merged, fewer, merged_into = fast_simplification.replay_simplification(points, part, collapses)
    # A merged group is stood for by its vertex on the border, or else by the one nearest to its middle.
    on_border = np.isin(used, faces[~is_in_part])
    best_first = np.lexsort([np.linalg.norm(points - merged[merged_into], axis=1), ~on_border])
    chosen = used[best_first[np.unique(merged_into[best_first], return_index=True)[1]]]
    return np.concatenate([faces[~is_in_part], chosen[fewer]])


def _hidden_in_head(body: np.ndarray) -> np.ndarray:
    """The head's vertices that no viewpoint sees, by the hidden point removal of Katz, Tal and Basri."""
    head = np.flatnonzero(body[:, 1] > body[:, 1].max() - HEAD - 0.02)
    hidden = body[:, 1] > body[:, 1].max() - HEAD
    for direction in trimesh.creation.icosphere(1).vertices:
        if direction[1] > -0.6:  # not up through the neck
            rays = body[head] - body[head].mean(axis=0) - direction
            distances = np.linalg.norm(rays, axis=1, keepdims=True)
            seen = ConvexHull(np.vstack([rays * (200 / distances - 1), [0, 0, 0]])).vertices
            hidden[head[seen[seen < len(head)]]] = False
    return hidden
