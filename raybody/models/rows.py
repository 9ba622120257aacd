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
    level = (y - low) * (ROWS / (high - low)) - 0.5
    rise, run = (torch.cat([values[..., 1:], values[..., :1]], dim=2) - values for values in (level, x))

    # Each step of the contour crosses few rows, and with the usual number of points at most one.
    reach = math.ceil(LONGEST_CONTOUR * ROWS / x.shape[2])
    first = (level + rise.clamp(max=0)).ceil()
    row = torch.cat([first + step for step in range(reach)], dim=2)
    level, rise, run, x = (values.repeat(1, 1, reach) if reach > 1 else values for values in (level, rise, run, x))
    crosses = row < level + rise.clamp(min=0)
    at = x + (row - level) * run / torch.where(crosses, rise, 1.0)

    # Edges are of four kinds: left or right of the middle, and leaving the body outward or entering it.
    kind = 2 * (at > 0) + ((at > 0) != (rise > 0))
    slots = torch.where(crosses, kind * ROWS + row.long(), 4 * ROWS)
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
