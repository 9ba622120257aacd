"""The limbs, landmarks and joints of a body of unit height that stands on the origin and faces +Z.

A landmark is a feature of the surface: a fork, a hollow, a corner or a bulge. Adults' usual proportions, from
ANSUR II, say where to look, and settle what a smooth stretch leaves open. Every place is an anchor, so it then moves
with the mesh from one body to the next.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from raybody.anatomy.arms import Axis, Limb
from raybody.anatomy.surface import NoStandingBody, Surface, X, Y, Z, likeliest
from raybody.meshes.sections import Path

SIDES = {"left": 1, "right": -1}  # the sign of x
USUAL_CROTCH = 0.48
CROTCH_ABOVE_FORK = 0.012  # a measurer presses up into the flesh
NAPE_ABOVE_NECK_POINT = 0.008
SHOULDER_POINT_PAST_JOINT, SHOULDER_POINT_ABOVE_JOINT = 0.017, 0.032
BUST_FROM_MIDLINE = 0.052
UNDER_ARMPIT = 0.022
ANKLE = 0.045
HIP_ABOVE_CROTCH = 0.04

# Usual levels, from 0 at the crotch to 1 at the nape.
SEAT, NAVEL, WAIST, BUST = 0.075, 0.32, 0.39, 0.645
KNEE = 0.575  # of the leg's length
KNEE_ABOVE_HOLLOW = 0.015  # the leg is narrowest just below the knee
UNDERBUST_BELOW_BUST = 0.04


@dataclass(frozen=True)
class Arm:
    free: np.ndarray  # the region that is clear of the trunk
    region: np.ndarray  # that, with all of the shoulder that moves with it
    joints: dict[str, np.ndarray]


class Anatomy:
    """`marks` are the landmarks by name. Those that are `moved` stand in for the ones that would be found."""

    def __init__(self, surface: Surface, moved: Mapping[str, np.ndarray] | None = None) -> None:
        self.surface, self.moved = surface, moved or {}
        self.marks: dict[str, np.ndarray] = {}
        self._x, self._y, _ = x, y, _ = surface.vertices.T
        feet = [surface.farthest(-y, sign * x > 0.005) for sign in SIDES.values()]
        between_legs = surface.vertex(surface.fork(y, *feet)[0])
        self.fork_height = fork = float(between_legs @ y)
        if not 0.3 < fork < 0.58:
            raise NoStandingBody
        _, crotch, _ = self._mark("crotch", lambda: surface.inside(surface.at(between_legs) + CROTCH_ABOVE_FORK * Y))
        # Many scans close the gap between the thighs lower still.
        self.leg_length = crotch if "crotch" in self.moved else max(crotch, 0.4 * crotch + 0.6 * USUAL_CROTCH)

        limbs = {side: Limb.find(surface, sign, feet[0]) for side, sign in SIDES.items()}
        self.trunk = surface.skin & ~np.any([limb.free for limb in limbs.values()], axis=0)
        self._find_neck()
        self.arms = {side: self._find_arm(side, limb) for side, limb in limbs.items()}
        self.trunk = surface.skin & ~np.any([arm.free for arm in self.arms.values()], axis=0)

        # A leg ends in the fold of the groin, which rises outward.
        legs = self.trunk & (y < fork + 0.7 * np.abs(x))
        self.legs = {}
        for (side, sign), foot, other in zip(SIDES.items(), feet, feet[::-1], strict=True):
            self.legs[side] = legs & (surface.fork(y, foot, other)[1] | ((y >= fork) & (sign * x > 0)))
        for side in SIDES:
            self._find_bust(side)
            self._find_knee(side)
        self._mark("waist", self._find_waist)
        self._mark("navel", lambda: self.on_midline(self.torso_level(NAVEL), Z))
        self._mark("seat", self._find_seat)

    def anchor(self, name: str) -> np.ndarray:
        """A landmark; or, of a pair, the middle between the left and the right one."""
        return self.marks[name] if name in self.marks else np.mean([self.marks[f"{s}_{name}"] for s in SIDES], axis=0)

    def height(self, name: str) -> float:
        return float(self.anchor(name) @ self._y)

    def torso_level(self, share: float) -> float:
        """From 0 at the crotch to 1 at the nape."""
        return self.leg_length + share * (self.height("nape") - self.leg_length)

    def head_level(self, share: float) -> float:
        """From 0 at the nape to 1 at the crown."""
        return self.height("nape") + share * (1 - self.height("nape"))

    def spine(self, level: float) -> np.ndarray:
        return self.surface.centre(self.trunk, self._y, level)

    def leg(self, side: str, level: float) -> np.ndarray:
        return self.surface.centre(self.legs[side], self._y, level)

    def on_midline(self, level: float, facing: np.ndarray) -> np.ndarray:
        return self.on_skin(0, level, facing)

    def on_skin(self, x: float, level: float, facing: np.ndarray) -> np.ndarray:
        """On the front or the back of the trunk."""
        return self.surface.outermost(self.surface.cut(self.trunk, self._x, x + 1e-4), facing, Y, level)

    def on_flank(self, side: str, level: float) -> np.ndarray:
        return self.surface.edge_of(self.surface.cut(self.trunk, self._y, level), SIDES[side] * X, Z)

    def around_trunk(self, level: float) -> Path:
        """A ring at this level, which dips at the sides as far as it must to pass under the arms."""
        armpits = self.surface.at(np.stack([self.marks[f"{side}_armpit"] for side in SIDES]))
        dip = max(0, level - armpits[:, 1].min() + UNDER_ARMPIT)
        sideways = (np.abs(self._x) / (0.85 * np.abs(armpits[:, 0]).min())).clip(0, 1) ** 4
        return self.surface.cut(self.trunk, self._y + dip * sideways, level)

    def joints(self) -> dict[str, np.ndarray]:
        hips, thighs = self.leg_length + HIP_ABOVE_CROTCH, self.fork_height - 0.02
        joints = {
            "pelvis": self.spine(hips),
            "waist": self.spine(self.torso_level(0.34)),
            "chest": self.spine(self.torso_level(0.57)),
            "neck": self.spine(self.height("neck_point")),
            "head": (self.spine(self.head_level(0.03)) + self.spine(self.head_level(0.6))) / 2,
        }
        between_thighs = np.mean([self.leg(side, thighs) for side in SIDES], axis=0)
        for side in SIDES:
            own = self.arms[side].joints | {
                "hip": joints["pelvis"] + 0.9 * (self.leg(side, thighs) - between_thighs),
                "knee": self.leg(side, self.height(f"{side}_knee")),
                "ankle": self.leg(side, ANKLE),
            }
            joints |= {f"{side}_{name}": anchor for name, anchor in own.items()}
        return joints

    def _mark(self, name: str, find: Callable[[], np.ndarray]) -> np.ndarray:
        """Returns the landmark's place."""
        self.marks[name] = self.moved[name] if name in self.moved else find()
        return self.surface.at(self.marks[name])

    def _find_neck(self) -> None:
        """The neck point is the corner where the outline turns from the neck to the shoulder."""
        surface, column = self.surface, self.trunk & (np.abs(self._x) < 0.11)
        levels = np.linspace(0.91, 0.8, 45)
        radii = np.array([np.ptp(surface.section(column, self._y, level)[:, 0]) / 2 for level in levels])
        in_neck = (levels <= levels[radii.argmin()]) & (radii < radii.min() + 0.04)
        corner = likeliest(levels[in_neck], -(radii + 0.8 * levels)[in_neck] / 0.001, 0.85, 0.015)
        ring = surface.cut(column, self._y, corner)
        for side, sign in SIDES.items():
            self._mark(f"{side}_neck_point", functools.partial(surface.edge_of, ring, sign * X, Z))
        self._mark("nape", lambda: self.on_midline(self.height("neck_point") + NAPE_ABOVE_NECK_POINT, -Z))

    def _find_arm(self, side: str, limb: Limb) -> Arm:
        surface, outward = self.surface, limb.sign * self._x
        armpit = self._mark(f"{side}_armpit", lambda: limb.armpit)

        def on_shoulder(from_midline: float) -> np.ndarray:
            region = (self._y > armpit[1] - 0.02) & (self._y < self.height("nape") + 0.01)
            return surface.edge_of(surface.cut(region, outward, from_midline), Y, Z)

        # Neither the ribs nor the inner shoulder move much with the arm.
        ribs = min(self.torso_level(0.58), armpit[1] - 0.01)
        flank = np.ptp(surface.section(self.trunk, self._y, ribs)[:, 0]) / 2
        _, ridge, middle = surface.at(on_shoulder(0.07))
        axis = Axis(surface, limb, np.array([limb.sign * (0.06 + 0.48 * flank), ridge - 0.042, middle]))
        joints = self._find_joints(side, axis)
        past_joint = joints["shoulder"] @ outward + SHOULDER_POINT_PAST_JOINT
        self._mark(f"{side}_shoulder_point", lambda: on_shoulder(past_joint))
        self.marks |= {f"{side}_{name}": joints[name] for name in ("elbow", "wrist")}

        # Below an armpit, the ribs may be wider than it.
        past_armpit = outward - abs(armpit[0]) - 2 * (armpit[1] + 0.005 - self._y).clip(0)
        above = self._y > armpit[1] - 0.02
        return Arm(limb.free | (above & (past_armpit > 0.012)), limb.free | (above & (past_armpit > 0)), joints)

    def _find_joints(self, side: str, axis: Axis) -> dict[str, np.ndarray]:
        """A landmark that was moved lies on the skin, and takes its joint along."""
        top, elbow, wrist = (self.moved.get(f"{side}_{name}") for name in ("shoulder_point", "elbow", "wrist"))
        to_joint = -SIDES[side] * SHOULDER_POINT_PAST_JOINT * X - SHOULDER_POINT_ABOVE_JOINT * Y
        shoulder = axis.shoulder() if top is None else self.surface.inside(self.surface.at(top) + to_joint)
        wrist = axis.wrist() if wrist is None else axis.centre_at(wrist)
        elbow = axis.elbow(shoulder, wrist) if elbow is None else axis.centre_at(elbow)
        return {"shoulder": shoulder, "elbow": elbow, "wrist": wrist}

    def _profile(self, x: float, levels: np.ndarray, facing: np.ndarray) -> np.ndarray:
        """How far the skin stands out at each level."""
        surface = self.surface
        line = surface.cut(self.trunk, self._x, x)
        return np.array([surface.at(surface.outermost(line, facing, Y, level)) @ facing for level in levels])

    def _find_bust(self, side: str) -> None:
        x, usual = SIDES[side] * BUST_FROM_MIDLINE, self.torso_level(BUST)

        def bust_point() -> np.ndarray:
            levels = usual + np.linspace(-0.05, 0.04, 19)
            level = likeliest(levels, _bulges(self._profile(x, levels, Z)) / 0.0015, usual, 0.012)
            # Seen from above, a breast stands out from the chest's ellipse.
            places, ring = x * np.linspace(0.6, 1.5, 13), self.surface.cut(self.trunk, self._y, level)
            points = self.surface.at(np.stack([self.surface.outermost(ring, Z, X, place) for place in places]))
            return self.on_skin(likeliest(places, (points[:, 2] + 3 * places**2) / 0.001, x, 0.007), level, Z)

        def underbust() -> np.ndarray:
            levels = bust[1] + np.linspace(-0.08, 0, 17)
            hollows = -_bulges(self._profile(bust[0], levels, Z)) / 0.002
            return self.on_skin(bust[0], likeliest(levels, hollows, bust[1] - UNDERBUST_BELOW_BUST, 0.006), Z)

        bust = self._mark(f"{side}_bust_point", bust_point)
        self._mark(f"{side}_underbust", underbust)

    def _find_knee(self, side: str) -> None:
        def kneecap() -> np.ndarray:
            surface, leg, usual = self.surface, self.legs[side], KNEE * self.leg_length - KNEE_ABOVE_HOLLOW
            levels = usual + np.linspace(-0.05, 0.05, 15)
            girths = np.array([surface.girth(leg, self._y, level) for level in levels])
            hollow = likeliest(levels, -_bulges(girths) / 0.001, usual, 0.012)
            return surface.edge_of(surface.cut(leg, self._y, hollow + KNEE_ABOVE_HOLLOW), Z, X)

        self._mark(f"{side}_knee", kneecap)

    def _find_waist(self) -> np.ndarray:
        """Toward the narrowest level, as far as the lowest rib and the crest of the hip allow."""
        levels = self.torso_level(WAIST) + np.linspace(-0.02, 0.02, 11)
        girths = np.array([self.surface.girth(self.trunk, self._y, level) for level in levels])
        return self.on_flank("left", likeliest(levels, -girths / 0.008, self.torso_level(WAIST), 0.008))

    def _find_seat(self) -> np.ndarray:
        levels, x = self.torso_level(SEAT) + np.linspace(-0.035, 0.035, 15), 0.045
        depths = self._profile(x, levels, -Z)
        return self.on_skin(x, likeliest(levels, depths / 0.001, self.torso_level(SEAT), 0.015), -Z)


def _bulges(values: np.ndarray) -> np.ndarray:
    """How far each value lies above the straight line from the first to the last."""
    return values - np.linspace(values[0], values[-1], len(values))
