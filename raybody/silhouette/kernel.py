"""The `kernel` renderer on a CPU: it scan-converts only the edges where the surface folds.

Finding the folds touches the whole mesh, so it is done for many views at once, one in each SIMD lane.
"""

from collections.abc import Iterator

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from raybody.silhouette.camera import Cameras
from raybody.silhouette.edges import Edges
from raybody.silhouette.outline import Outlines, walk
from raybody.silhouette.renderer import Renderer

LANES = 32
HALF = np.float32(0.5)


class KernelRenderer(Renderer):
    batch = LANES
    device = "CPU"
    views_innermost = True

    def __init__(self, faces: np.ndarray, width: int, height: int) -> None:
        super().__init__(faces, width, height)
        self._corners = faces.astype(np.uint32)  # unsigned indices skip numba's sign check
        self._edges = Edges.of(faces)
        self._screen = np.empty((faces.max() + 1, 2, LANES), np.float32)
        self._folds = np.empty((LANES, len(self._edges.ends), 5), np.float32)
        # One mask for all views, so that it stays in the cache; its rows are whole vectors.
        self._mask = np.empty((height, -(-width // 128) * 128), np.uint8)

    def masks(self, vertices: np.ndarray, cameras: Cameras) -> np.ndarray:
        masks = np.empty((len(vertices), self.height, self.width), np.uint8)
        for view, _ in enumerate(self._fill_each(vertices, cameras)):
            masks[view] = self._mask[:, : self.width]
        return masks

    def outlines(self, vertices: np.ndarray, cameras: Cameras) -> Outlines:
        outlines = Outlines.empty(len(vertices), self.width, self.height)
        for view, top in enumerate(self._fill_each(vertices, cameras)):
            outlines.starts[view], outlines.lengths[view] = walk(self._mask, self.width, top, outlines.headings[view])
        return outlines

    def _fill_each(self, vertices: np.ndarray, cameras: Cameras) -> Iterator[int]:
        in_front = _project(_in_lanes(vertices), _in_lanes(cameras.projections(self.width, self.height)), self._screen)
        facing = _facing(self._screen, self._corners)
        counts = _collect_folds(self._screen, facing, self._edges.ends, self._edges.uses, self._folds)
        for view in range(len(vertices)):
            self._mask.fill(0)
            yield _fill(self._folds[view, : counts[view] * in_front[view]], self._mask.view(np.uint32), self.width)


def _in_lanes(array: np.ndarray) -> np.ndarray:
    """(views, ...) to (..., LANES). Free for a full batch that was built with its views innermost."""
    if len(array) < LANES:
        array = array[np.arange(LANES) % len(array)]
    return np.ascontiguousarray(array.transpose(1, 2, 0), np.float32)


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"})
def _project(vertices: np.ndarray, projections: np.ndarray, screen: np.ndarray) -> np.ndarray:
    """Fills `screen` with columns and rows. Returns which views have the whole body before the camera."""
    m = projections.copy().ravel()  # a copy cannot overlap `screen`, which lets the lanes run together
    points, out = vertices.ravel(), screen.ravel()
    nearest = np.full(LANES, np.inf, np.float32)
    for vertex in range(len(screen)):
        at, to = 3 * LANES * vertex, 2 * LANES * vertex
        for lane in range(LANES):
            a, b, c = points[at + lane], points[at + LANES + lane], points[at + 2 * LANES + lane]
            depth = _row_times(m, 8 * LANES + lane, a, b, c)
            out[to + lane] = _row_times(m, lane, a, b, c) / depth
            out[to + LANES + lane] = _row_times(m, 4 * LANES + lane, a, b, c) / depth
            nearest[lane] = depth if depth < nearest[lane] else nearest[lane]
    return nearest > 0.01


@numba.njit(cache=True, inline="always")
def _row_times(m: np.ndarray, at: int, a: float, b: float, c: float) -> float:
    return m[at] * a + m[at + LANES] * b + m[at + 2 * LANES] * c + m[at + 3 * LANES]


@numba.njit(cache=True)
def _facing(screen: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """`Edges`' facing, as a bit for each view: set for +1."""
    facing = np.zeros(2 * len(faces) + 1, np.uint32)
    bit = (1 << np.arange(LANES)).astype(np.uint32)
    x, y = screen.ravel(), screen.ravel()[LANES:]
    for face in range(len(faces)):
        a, b, c = 2 * LANES * faces[face, 0], 2 * LANES * faces[face, 1], 2 * LANES * faces[face, 2]
        bits = np.uint32(0)
        for lane in range(screen.shape[2]):  # a constant would be unrolled instead of vectorised
            ax, ay = x[a + lane], y[a + lane]
            turns = (x[b + lane] - ax) * (y[c + lane] - ay) > (y[b + lane] - ay) * (x[c + lane] - ax)
            bits = np.uint32(bits | (bit[lane] * np.uint32(turns)))
        facing[face], facing[len(faces) + face] = bits, ~bits
    return facing


@numba.njit(cache=True)
def _collect_folds(
    screen: np.ndarray, facing: np.ndarray, ends: np.ndarray, uses: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Lists each view's edges that have a weight, as two points and the weight. Returns how many."""
    counts = np.zeros(LANES, np.uint32)
    for edge in range(len(uses)):
        one, other = facing[uses[edge, 0]], facing[uses[edge, 1]]
        is_open = uses[edge, 1] == len(facing) - 1
        views = np.uint32(0xFFFFFFFF if is_open else ~(one ^ other))
        a, b = ends[edge, 0], ends[edge, 1]
        while views:
            view = np.uint64(trailing_zeros(views))  # type: ignore[call-arg]
            views = np.uint32(views & (views - 1))
            fold = counts[view]
            folds[view, fold, 0], folds[view, fold, 1] = screen[a, 0, view], screen[a, 1, view]
            folds[view, fold, 2], folds[view, fold, 3] = screen[b, 0, view], screen[b, 1, view]
            folds[view, fold, 4] = (2 * np.int64((one >> view) & 1) - 1) * (2 - is_open)
            counts[view] += 1
    return counts


@numba.njit(cache=True, error_model="numpy")
def _fill(folds: np.ndarray, words: np.ndarray, width: int) -> int:
    """Counts the triangles over each pixel, a byte each and four to a word. Returns a row above which none are."""
    height = len(words)

    # Mark where each column crosses a fold. Sums down the columns give the counts, and undo the bytes' borrows.
    top, bottom, left, right = height, 0, width, 0
    for fold in range(len(folds)):
        ax, ay, bx, by = folds[fold, 0], folds[fold, 1], folds[fold, 2], folds[fold, 3]
        weight = np.int64(folds[fold, 4]) * (1 - 2 * (ax > bx))
        slope = (by - ay) / (bx - ax)
        first, last = _next_pixel(min(ax, bx), width), _next_pixel(max(ax, bx), width)
        left, right = min(left, first), max(right, last)
        for column in range(first, last):
            row = _next_pixel(ay + (np.float32(column) + HALF - ax) * slope, height)
            top, bottom = min(top, row), max(bottom, row)
            if row < height:
                words[np.uint64(row), np.uint64(column >> 2)] += weight << 8 * (column & 3)
    running = np.zeros(max(right // 4 - left // 4 + 32, 0) // 32 * 32, np.uint32)[: words.shape[1]]  # whole vectors
    offset = np.uint64(min(left // 4, words.shape[1] - len(running)))
    for row in range(top, min(bottom + 1, height)):
        for word in range(len(running)):
            running[word] += words[np.uint64(row), offset + np.uint64(word)]
            words[np.uint64(row), offset + np.uint64(word)] = running[word]
    return top


@numba.njit(cache=True, inline="always")
def _next_pixel(position: float, size: int) -> int:
    """The first pixel whose centre is at or past a position."""
    return int(min(max(np.float32(0), np.ceil(position - HALF)), np.float32(size)))
