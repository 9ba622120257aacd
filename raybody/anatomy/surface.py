"""Finding places on a mesh, in ways that do not depend on its topology and that step over small holes."""

import numpy as np

from raybody.meshes.geometry import hull_perimeter
from raybody.meshes.sections import Path, cut, edges_of, pieces
from raybody.runtime.errors import InputError

X, Y, Z = np.eye(3)
AROUND = 0.07  # of the height
NEARBY = 200  # faces or vertices


class NoStandingBody(InputError):
    def __init__(self) -> None:
        super().__init__(
            "Cannot find a head, two arms and two legs on the mesh. It must be one connected surface that stands "
            "straight, in an A-pose or a T-pose. Check bodies.up and bodies.turn_degrees."
        )


def likeliest(places: np.ndarray, scores: np.ndarray, expected: float, reach: float) -> float:
    """Where a feature lies, given a log-likelihood for each place, and where adults have it, give or take `reach`.

    A clear feature is found where it is. On a smooth stretch, the answer is the expected place.
    """
    scores = scores - 0.5 * ((places - expected) / reach) ** 2
    return float(np.average(places, weights=np.exp(scores - scores.max())))


class Surface:
    """A region is a truth value for each vertex. An anchor is a weight for each, and stands for their sum."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self.vertices, self.faces, self.edges = vertices.astype(np.float64), faces, edges_of(faces)
        piece = pieces(self.edges, len(vertices))
        self.skin = piece == np.bincount(piece).argmax()  # without eyeballs, teeth and unused vertices

    def at(self, anchor: np.ndarray) -> np.ndarray:
        return anchor @ self.vertices

    def vertex(self, number: int) -> np.ndarray:
        return np.eye(1, len(self.vertices), number)[0]

    def nearest(self, point: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """The anchor on the skin that is nearest to a point. `vertices` are the same mesh's in another frame."""
        from trimesh import triangles

        faces = self.faces[self.skin[self.faces].all(axis=1)]
        faces = faces[np.linalg.norm(vertices[faces] - point, axis=2).min(axis=1).argsort()[:NEARBY]]
        closest = triangles.closest_point(vertices[faces], np.tile(point, (len(faces), 1)))
        best = np.nanargmin(np.linalg.norm(closest - point, axis=1))
        shares = triangles.points_to_barycentric(vertices[faces[[best]]], closest[[best]])[0]
        return np.bincount(faces[best], np.nan_to_num(shares, nan=1 / 3), len(vertices))

    def inside(self, point: np.ndarray) -> np.ndarray:
        """An anchor at a point under the skin, which moves as the skin around it does."""
        distances = np.linalg.norm(self.vertices - point, axis=1)
        near = np.flatnonzero(self.skin & (distances < AROUND))
        near = near[:: 1 + len(near) // NEARBY]
        terms = np.column_stack([np.ones(len(near)), self.vertices[near] - point])
        return np.bincount(near, np.linalg.lstsq(terms.T, [1, 0, 0, 0])[0], len(distances))

    def farthest(self, values: np.ndarray, region: np.ndarray) -> int:
        return int(np.where(region & self.skin, values, -np.inf).argmax())

    def reach(self, seed: int, region: np.ndarray) -> np.ndarray:
        """The part of a region that is connected to a vertex."""
        piece = pieces(self.edges[region[self.edges].all(axis=1)], len(region))
        return piece == piece[seed]

    def fork(self, elevation: np.ndarray, one: int, other: int) -> tuple[int, np.ndarray]:
        """The lowest vertex by which two others are joined, and the branch of the first below it."""
        order = np.argsort(elevation, kind="stable")
        rank = np.argsort(order)
        apart, joined = max(rank[one], rank[other]), len(order)
        while joined - apart > 1:
            middle = (apart + joined) // 2
            apart, joined = (apart, middle) if self.reach(one, rank < middle)[other] else (middle, joined)
        return int(order[apart]), self.reach(one, rank < apart)

    def cut(self, region: np.ndarray, elevation: np.ndarray, level: float) -> Path:
        found = cut(self.faces[(region & self.skin)[self.faces].all(axis=1)], elevation, level)
        if not len(found.corners):
            raise NoStandingBody
        return found

    def section(self, region: np.ndarray, elevation: np.ndarray, level: float) -> np.ndarray:
        """(points, 3): of a cut."""
        return self.cut(region, elevation, level).on(self.vertices)

    def girth(self, region: np.ndarray, elevation: np.ndarray, level: float) -> float:
        """Around a cut that is about flat."""
        points = self.section(region, elevation, level)
        points -= points.mean(axis=0)
        return hull_perimeter(points @ np.linalg.eigh(points.T @ points)[1][:, 1:])

    def centre(self, region: np.ndarray, elevation: np.ndarray, level: float) -> np.ndarray:
        """The anchor in the middle of a cut."""
        ring = self.cut(region, elevation, level)
        ends = ring.on(self.vertices)
        lengths = np.linalg.norm(ends[::2] - ends[1::2], axis=1).repeat(2) + 1e-12
        return ring.anchor(lengths / lengths.sum(), len(self.vertices))

    def along(self, path: Path, place: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """The anchors on a path where `place` has each target value. Points whose place is NaN are left out."""
        order = np.argsort(place)[: np.isfinite(place).sum()]
        if not len(order):
            raise NoStandingBody
        anchors = []
        for rank in np.interp(targets, place[order], np.arange(len(order))):
            shares = np.zeros(len(place))
            shares[order] = (1 - np.abs(np.arange(len(order)) - rank)).clip(0)
            anchors.append(path.anchor(shares, len(self.vertices)))
        return anchors

    def edge_of(self, path: Path, outward: np.ndarray, across: np.ndarray) -> np.ndarray:
        """The anchor in the middle of the side of a cut that faces `outward`."""
        points = path.on(self.vertices)
        depth = points @ outward
        place = np.where(depth >= depth.max() - min(0.015, np.ptp(depth) / 2), points @ across, np.nan)
        return self.along(path, place, np.array([(np.nanmin(place) + np.nanmax(place)) / 2]))[0]

    def outermost(self, path: Path, outward: np.ndarray, across: np.ndarray, at: float) -> np.ndarray:
        """The anchor where a cut passes `at` along `across`, the farthest `outward` of such places."""
        points = path.on(self.vertices)
        place, depth = (points @ across - at).reshape(-1, 2), (points @ outward).reshape(-1, 2)
        around = depth[np.abs(place) <= np.abs(place).min() + 0.03]
        is_outer = depth >= (around.min() + around.max()) / 2
        passing = np.flatnonzero(((place[:, 0] > 0) != (place[:, 1] > 0)) & is_outer.any(axis=1))
        if not len(passing):  # a hole, or just past the cut's end
            return self.along(path, np.where(is_outer, place, np.nan).ravel(), np.zeros(1))[0]
        segment, shares = passing[depth[passing].mean(axis=1).argmax()], np.zeros(place.shape)
        shares[segment] = np.abs(place[segment, ::-1]) / np.ptp(place[segment])
        return path.anchor(shares.ravel(), len(self.vertices))

    def depth_in(self, region: np.ndarray) -> np.ndarray:
        """The distance over the skin to a region's border: positive inside it."""
        from scipy.sparse import coo_array, csgraph

        lengths = np.linalg.norm(np.diff(self.vertices[self.edges], axis=1)[:, 0], axis=1) + 1e-9
        graph = coo_array((lengths, tuple(self.edges.T.astype(np.int32))), (len(region),) * 2).tocsr()
        inside, outside = (
            csgraph.dijkstra(graph, False, np.flatnonzero(sources), min_only=True) for sources in (~region, region)
        )
        return np.where(region, inside, -outside).clip(-1, 1)
