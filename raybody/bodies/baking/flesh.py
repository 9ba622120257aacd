"""Smooth ways to make a body fuller or thinner in one place. Anny's own are narrow bands, which turn to lumps."""

import numpy as np

from raybody.bodies.anatomy import SIDES
from raybody.bodies.rig import ARM, JOINTS, LEG, Rig, smoothstep
from raybody.bodies.solids import unit

TRUNK_LEVELS, TRUNK_REACH = (0.48, 0.545, 0.61, 0.675, 0.74, 0.8), 0.045
LIMB_PLACES, LIMB_REACH = (0.15, 0.55, 1.0, 1.35, 1.9), 0.28  # 0 at the first joint, 1 at the second, 2 at the third


def flesh_fields(mean: np.ndarray, rig: Rig) -> np.ndarray:
    """(fields, vertices, 3). A whole unit of one doubles the body there."""
    joints, (x, y, z) = rig.anchors @ mean, mean.T
    depth, none = z - np.interp(y, joints[:5, 1], joints[:5, 2]), np.zeros(len(mean))
    front = smoothstep(depth / 0.04)
    outward = [
        np.column_stack(axes)
        for axes in ((x, none, none), (none, none, depth * front), (none, none, depth * (1 - front)))
    ]
    on_trunk = 1 - rig.share(*ARM, "neck", "head")
    fields = [(on_trunk * _bump(y, level, TRUNK_REACH))[:, None] * way for level in TRUNK_LEVELS for way in outward]
    fields += [rig.share(kind)[:, None] * sum(outward) for kind in ("neck", "head")]

    for limb in (ARM, LEG):
        both = np.zeros((len(LIMB_PLACES), *mean.shape))
        for side in SIDES:
            numbers = [JOINTS.index(f"{side}_{kind}") for kind in limb]
            first, middle, last = joints[numbers]
            axis = unit(last - first)
            place = np.interp(mean @ axis, [first @ axis, middle @ axis, last @ axis], [0, 1, 2])
            away = mean - np.column_stack([np.interp(place, [0, 1, 2], values) for values in joints[numbers].T])
            away = (away - (away @ axis)[:, None] * axis) * rig.skinning[:, numbers[:2]].sum(axis=1, keepdims=True)
            both += [_bump(place, at, LIMB_REACH)[:, None] * away for at in LIMB_PLACES]
        fields += list(both)
    return np.array(fields, np.float32)


def _bump(values: np.ndarray, centre: float, reach: float) -> np.ndarray:
    return np.exp(-0.5 * ((values - centre) / reach) ** 2)
