"""A skeleton for any template: joints that follow each body's shape, and smooth skinning weights."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from raybody.anatomy.landmarks import SIDES, Anatomy
from raybody.meshes.geometry import unit

SPINE = "pelvis", "waist", "chest", "neck", "head"
ARM, LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
CHAINS = [SPINE] + [
    (root, *(f"{side}_{name}" for name in limb)) for side in SIDES for root, limb in (("chest", ARM), ("pelvis", LEG))
]
PARENTS = {child: parent for chain in CHAINS for parent, child in pairwise(chain)}
JOINTS = ["pelvis", *PARENTS]  # parents come first

# How far the skin blends on either side of each joint, in body heights.
BLENDS = {
    "waist": 0.05, "chest": 0.05, "neck": 0.02, "head": 0.02,
    "shoulder": 0.035, "elbow": 0.025, "wrist": 0.012, "hip": 0.05, "knee": 0.03, "ankle": 0.018,
}  # fmt: skip


@dataclass(frozen=True)
class Rig:
    anchors: np.ndarray  # (joints, vertices): `anchors @ body` are a body's joints
    skinning: np.ndarray  # (vertices, joints): each row adds up to 1

    @classmethod
    def find(cls, anatomy: Anatomy) -> Self:
        from scipy.spatial import KDTree

        surface, anchors = anatomy.surface, anatomy.joints()
        points, places = surface.vertices, {name: surface.at(anchor) for name, anchor in anchors.items()}

        # The share of each vertex that lies past each joint, before its parent has a say.
        past = {}
        for name, parent in PARENTS.items():
            side, _, kind = name.rpartition("_")
            if kind in ("shoulder", "hip"):
                depth = surface.depth_in(anatomy.arms[side].region if kind == "shoulder" else anatomy.legs[side])
                if kind == "shoulder":  # the ribs below an armpit stay where they are
                    depth = depth * (2.5 - 1.5 * smoothstep((points[:, 1] - places[name][1]) / 0.03 + 1))
            else:
                tilted = [0, 1, 0.6] if kind in ("neck", "head") else [0, 1, 0]  # the jaw belongs to the head
                depth = (points - places[name]) @ unit(places[name] - places[parent] if side else np.array(tilted))
            past[name] = smoothstep(depth / BLENDS[kind])

        # Each chain takes its share of what the limbs before it have left. The spine comes last.
        skinning, left = np.zeros((len(points), len(JOINTS))), np.ones(len(points))
        for chain in [*(limb[1:] for limb in CHAINS[1:]), SPINE]:
            reached = left * np.cumprod([past.get(name, np.ones(len(points))) for name in chain], axis=0)
            skinning[:, [JOINTS.index(name) for name in chain]] = -np.diff(reached, axis=0, append=0).T
            left = left - reached[0]
        nearest = KDTree(points[surface.skin]).query(points[~surface.skin])[1]
        skinning[~surface.skin] = skinning[surface.skin][nearest]
        return cls(np.array([anchors[name] for name in JOINTS], np.float32), skinning.astype(np.float32))

    def joints(self, body: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(JOINTS, self.anchors @ body, strict=True))

    def share(self, *kinds: str) -> np.ndarray:
        """(vertices,): how much of each vertex these joints move, on both sides."""
        return self.skinning[:, [name.rpartition("_")[2] in kinds for name in JOINTS]].sum(axis=1)


def smoothstep(values: np.ndarray) -> np.ndarray:
    """From 0 at -1 to 1 at 1."""
    clipped = values.clip(-1, 1)
    return 0.5 + clipped * (0.75 - 0.25 * clipped**2)
