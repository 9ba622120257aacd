"""From an outline to evenly spaced points. Training rows and real images both pass through here."""

import numba
import numpy as np

from raybody.silhouette.outline import STEP_X, STEP_Y, Outlines

SCALE = 8192  # stored units to a body height
CROWN = 0.02  # of the height: the contour starts in the middle of the outline's stretch above this
SHORTEST = 32  # steps: anything less is a speck


def contours(outlines: Outlines, points: int) -> tuple[np.ndarray, np.ndarray]:
    """(views, 2, points) int16: x and y (up), centred, with SCALE to the height. Also which views have one."""
    normalised = np.zeros((len(outlines.lengths), 2, points), np.int16)
    _normalise_all(outlines.headings, outlines.lengths, normalised)
    return normalised, outlines.lengths >= SHORTEST


@numba.njit(cache=True, nogil=True, fastmath=True)
def _normalise_all(headings: np.ndarray, lengths: np.ndarray, normalised: np.ndarray) -> None:
    for view in range(len(lengths)):
        if lengths[view] >= SHORTEST:
            x, y, height = sample(headings[view, : lengths[view]], normalised.shape[2])
            centre_x, centre_y, scale = x.mean(), y.mean(), SCALE / height
            for point in range(len(x)):
                normalised[view, 0, point] = min(max(np.rint((x[point] - centre_x) * scale), -32767), 32767)
                normalised[view, 1, point] = np.rint((centre_y - y[point]) * scale)


@numba.njit(cache=True, nogil=True, fastmath=True)
def sample(headings: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Columns and rows relative to the walk's start, anticlockwise from the top of the head; and the height."""
    steps = len(headings)
    x, _ = _smooth_corners(headings, STEP_X)
    y, height = _smooth_corners(headings, STEP_Y)
    along = np.empty(steps + 1, np.float32)
    for step in range(steps):
        along[step + 1] = np.sqrt((x[step + 1] - x[step]) ** 2 + (y[step + 1] - y[step]) ** 2)
    along[0] = length = np.float32(0)
    for step in range(steps):
        length += along[step + 1]
        along[step + 1] = length

    # The topmost pixel wanders about on a flat crown. The middle of the crown does not.
    left, right = 0, steps
    while left < steps and y[left] < CROWN * height:
        left += 1
    while right > left and y[right] < CROWN * height:
        right -= 1
    position = ((along[left] + along[right] - length) / 2) % length

    columns, rows = np.empty(points, np.float32), np.empty(points, np.float32)
    step = 0
    for point in range(points):
        if position >= length:
            position, step = position - length, 0
        while step < steps - 1 and along[np.uint64(step + 1)] <= position:
            step += 1
        share = (position - along[step]) / max(along[step + 1] - along[step], 1e-6)
        columns[point] = x[step] + share * (x[step + 1] - x[step])
        rows[point] = y[step] + share * (y[step + 1] - y[step])
        position += length / points
    return columns, rows, height


@numba.njit(cache=True, nogil=True, fastmath=True)
def _smooth_corners(headings: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, int]:
    """One coordinate of the walk's corners, closed, with the pixels' staircase taken out; and its greatest."""
    steps = len(headings)
    corners = np.empty(steps + 5, np.int32)  # two more at each end, from the other end
    corners[2] = place = greatest = 0
    for step in range(steps):
        place += moves[headings[step]]
        corners[step + 3] = place
        greatest = max(greatest, place)
    corners[:2] = corners[steps : steps + 2]
    corners[steps + 3 :] = corners[3:5]
    smooth = np.empty(steps + 1, np.float32)
    for at in range(steps + 1):
        total = corners[at] + 4 * (corners[at + 1] + corners[at + 3]) + 6 * corners[at + 2] + corners[at + 4]
        smooth[at] = np.float32(np.int32(total)) / np.float32(16)
    return smooth, max(greatest, 1)
