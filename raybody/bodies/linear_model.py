"""People drawn from a linear body model in the layout of SMPL, SMPL-X or STAR."""

from collections.abc import Mapping

import numpy as np

from raybody.anatomy.rig import JOINTS, Rig
from raybody.runtime.progress import note

PEOPLE = 2000
SHAPE_DIRECTIONS = 300  # SMPL-X keeps its facial expressions after these
WIDEST = 3.5  # standard deviations

# The model's joints that each of ours stands for. The first gives its place.
_SMPL_JOINTS = {
    "pelvis": [0], "waist": [3], "chest": [6, 9, 13, 14], "neck": [12], "head": [15],
    "left_shoulder": [16], "left_elbow": [18], "left_wrist": [20],
    "right_shoulder": [17], "right_elbow": [19], "right_wrist": [21],
    "left_hip": [1], "left_knee": [4], "left_ankle": [7, 10],
    "right_hip": [2], "right_knee": [5], "right_ankle": [8, 11],
}  # fmt: skip
_BODY_JOINTS = 22  # the later ones are in the face and the hands


def draw(model: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, Rig | None]:
    """The people's vertices, the faces, and the model's own rig if it has one."""
    mean, directions = model["v_template"].astype(np.float32), model["shapedirs"].astype(np.float32)
    if mean.ndim != 2 or directions.shape[:-1] != mean.shape:
        raise ValueError(f"shapedirs has the shape {directions.shape}, and v_template {mean.shape}")
    directions = directions[..., :SHAPE_DIRECTIONS]
    betas = np.random.default_rng(0).standard_normal((PEOPLE, directions.shape[-1]), np.float32)
    people = np.tensordot(betas.clip(-WIDEST, WIDEST), directions, (1, 2))
    people += mean
    return people, model["f"], _rig(model, mean)


def _rig(model: Mapping[str, np.ndarray], mean: np.ndarray) -> Rig | None:
    try:
        anchors, weights = model["J_regressor"], model["weights"]
    except KeyError, ValueError:  # a sparse regressor is a pickle
        anchors = weights = np.empty((0, 0))
    if anchors.shape != weights.shape[::-1] or anchors.shape[1:] != (len(mean),) or len(anchors) < _BODY_JOINTS:
        note("The model has no plain J_regressor and weights of SMPL's joints, so a rig is found from its mesh.")
        return None
    places, groups = anchors @ mean, {name: list(numbers) for name, numbers in _SMPL_JOINTS.items()}
    for extra in range(_BODY_JOINTS, len(anchors)):
        ends = "head", "left_wrist", "right_wrist"
        groups[min(ends, key=lambda end: float(np.linalg.norm(places[groups[end][0]] - places[extra])))].append(extra)
    skinning = np.column_stack([weights[:, groups[name]].sum(axis=1) for name in JOINTS])
    return Rig(anchors[[groups[name][0] for name in JOINTS]].astype(np.float32), skinning.astype(np.float32))
