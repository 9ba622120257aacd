"""A contour as a profile: its edges along each of many level rows.

When an arm touches the body, every later point of a contour shifts. A profile changes only in those rows.
"""

import math

import torch
from torch import Tensor

ROWS = 96
EDGES = 9
CHANNELS = 14  # from the side, no gap parts the limbs
LONGEST_CONTOUR = 6.7  # in body heights
FRAME = 1.1  # of a filled mask, in body heights
NONE = 8.0  # farther than any edge


def profiles(contours: Tensor) -> Tensor:
    """(bodies, 4, points) to (bodies, CHANNELS, ROWS), from the feet up."""
    front, side = edge_rows(contours[:, 0::2], contours[:, 1::2]).unbind(1)
    return torch.cat([front[:, :5], side[:, :5], front[:, 5:]], dim=1)


def edge_rows(x: Tensor, y: Tensor) -> Tensor:
    """(bodies, views, points) to (bodies, views, EDGES, ROWS).

    The edges are the covered width; then, on the left and on the right, the outermost one, the one nearest to the
    middle, the inner leg and the inner arm.
    """
    x = x - y * ((x * y).sum(dim=2, keepdim=True) / (y * y).sum(dim=2, keepdim=True))  # takes out a roll or a lean
    low, high = y.amin(dim=2, keepdim=True), y.amax(dim=2, keepdim=True)
    row, at, direction = _crossings(x, (y - low) * (ROWS / (high - low)) - 0.5, ROWS)

    # Edges are of four kinds: left or right of the middle, and leaving the body outward or entering it.
    kind = 2 * (at > 0).long() + ((at > 0) ^ (direction > 0)).long()
    slots = torch.where(direction != 0, kind * ROWS + row.long(), 4 * ROWS)
    empty = at.new_zeros(*at.shape[:2], 4 * ROWS + 1)
    nearest, farthest, total = (
        start.scatter_reduce(2, slots, at.abs(), how)[..., :-1].unflatten(2, (2, 2, ROWS))
        for start, how in ((empty + NONE, "amin"), (empty - NONE, "amax"), (empty, "sum"))
    )
    (first_out, first_in), (last_out, last_in) = nearest.unbind(3), farthest.unbind(3)
    outer = torch.where(last_out > -NONE, last_out, -first_in.flip(2))
    outer = torch.where(outer > -NONE, outer, 0.0)
    flank = torch.minimum(first_out, outer)
    inner_leg = torch.where(first_in < flank, first_in, 0.0)
    inner_arm = torch.where(last_in > flank, last_in, outer)
    width = (total[:, :, :, 0] - total[:, :, :, 1]).sum(dim=2, keepdim=True)
    return torch.cat([width, outer, flank, inner_leg, inner_arm], dim=2)


def filled(contours: Tensor, size: int) -> Tensor:
    """(bodies, 4, points) to (bodies, 2, size, size) masks of 0 and 1, from the feet up."""
    x, y = contours[:, 0::2], contours[:, 1::2]
    y = y - (y.amin(dim=2, keepdim=True) + y.amax(dim=2, keepdim=True)) / 2
    row, at, direction = _crossings((x / FRAME + 0.5) * size - 0.5, (y / FRAME + 0.5) * size - 0.5, size)
    slots = row.clamp(0, size - 1).long() * (size + 1) + at.ceil().clamp(0, size).long()
    steps = at.new_zeros(len(x), 2, size * (size + 1)).scatter_add(2, slots, -direction)
    return steps.unflatten(2, (size, size + 1)).cumsum(dim=3)[..., :size].clamp(0, 1)


def _crossings(x: Tensor, level: Tensor, rows: int) -> tuple[Tensor, Tensor, Tensor]:
    """Where a contour passes whole levels: the level, the x, and 1 going up or -1 going down. Unused places have 0."""
    # Each step of the contour crosses few rows, and with the usual number of points at most one.
    reach = math.ceil(LONGEST_CONTOUR * rows / x.shape[2])
    next_x, next_level = (torch.cat([values[..., 1:], values[..., :1]], dim=2) for values in (x, level))
    first, top = torch.minimum(level, next_level).ceil(), torch.maximum(level, next_level)
    row = torch.stack([first + step for step in range(reach)], dim=2)
    x, run, level, rise = (values[:, :, None] for values in (x, next_x - x, level, next_level - level))
    crosses = row < top[:, :, None]
    at = x + (row - level) * run / torch.where(crosses, rise, 1.0)
    return row.flatten(2), at.flatten(2), (rise.sign() * crosses).flatten(2)
