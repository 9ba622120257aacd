"""An arm's region and joints, found alike in an A-pose and a T-pose, with a fist or an open hand."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.anatomy.surface import NoStandingBody, Surface, X, Y, likeliest
from raybody.meshes.geometry import unit

USUAL_SHOULDER = 0.1, 0.79
SHOULDER_TO_WRIST = 0.31, 0.03  # between the joints: the usual length, and how far from it to look
HAND_LENGTHS = np.linspace(0.15, 0.025, 51)
HAND_BEGINS = 1.07  # times the narrowest girth of the forearm
TRUST_IN_AXIS, FARTHEST_CORRECTION = 0.88, 0.02
SHORTEST_FOREARM, LONGEST_WRIST, STUMP = 0.07, 0.02, 0.01
UPPER_ARM = 0.52  # of the arm's length between its joints
ACROSS_POSES = unit(np.array([0.84, -0.54, 0]))  # a left arm's direction, midway between the A-pose and the T-pose


@dataclass(frozen=True)
class Limb:
    """Where an arm leaves the trunk."""

    sign: int  # of x
    free: np.ndarray  # the region that is clear of the trunk
    armpit: np.ndarray

    @classmethod
    def find(cls, surface: Surface, sign: int, foot: int) -> Self:
        points, outward = surface.vertices, sign * surface.vertices[:, 0]
        hand = surface.farthest(outward, points[:, 1] > 0.3)
        # Planes across the line between the arm and the torso meet the armpit last, in either pose.
        between = unit(unit((points[hand] - [sign * USUAL_SHOULDER[0], USUAL_SHOULDER[1], 0]) * (X + Y)) - Y)
        armpit, free = surface.fork(-points @ between, hand, foot)
        if not (0.62 < points[armpit, 1] < 0.84 and 0.05 < outward[armpit] < 0.17):
            raise NoStandingBody
        return cls(sign, free, surface.vertex(armpit))


class Axis:
    """The middle line of an arm. Spheres about the shoulder cut it across, even where the elbow is bent."""

    def __init__(self, surface: Surface, limb: Limb, about_shoulder: np.ndarray) -> None:
        self._surface, self._limb, self._origin = surface, limb, about_shoulder
        self._distance = np.linalg.norm(surface.vertices - about_shoulder, axis=1)
        past_armpit = (surface.vertices - surface.at(limb.armpit)) * [limb.sign, 1, 0]
        self._region = limb.free | (past_armpit[:, :2] > 0).all(axis=1)

    def centre(self, radius: float) -> np.ndarray:
        return self._surface.centre(self._region, self._distance, radius)

    def shoulder(self) -> np.ndarray:
        """The upper arm's axis is drawn back to a plane that it meets at the same place in every pose."""
        surface, across = self._surface, ACROSS_POSES * [self._limb.sign, 1, 1]
        first = np.clip(self._limb.armpit @ self._distance + 0.015, 0.08, 0.11)
        centres = surface.at(np.stack([self.centre(radius) for radius in np.linspace(first, 0.16, 6)]))
        upper, lower = centres.reshape(2, 3, 3).mean(axis=1)
        axis = unit(lower - upper)
        on_axis = upper - axis * ((upper - self._origin) @ across) / (axis @ across)
        correction = TRUST_IN_AXIS * (on_axis - self._origin)
        # A heavy arm is short and oblique, so its axis can be far off.
        excess = max(1, float(np.linalg.norm(correction)) / FARTHEST_CORRECTION)
        return surface.inside(self._origin + correction / excess)

    def wrist(self) -> np.ndarray:
        surface, free = self._surface, self._limb.free
        elbow = surface.at(self.centre(UPPER_ARM * SHOULDER_TO_WRIST[0]))
        upper_arm = float(np.linalg.norm(elbow - self._origin))
        forearm = free & (self._distance > upper_arm)
        distance = np.linalg.norm(surface.vertices - elbow, axis=1)
        tip = distance[forearm].max()
        radii = tip - HAND_LENGTHS[tip - HAND_LENGTHS > SHORTEST_FOREARM]
        if not len(radii):
            raise NoStandingBody
        girths = np.array([surface.girth(forearm, distance, radius) for radius in radii])
        begins = _where_the_hand_begins(radii, girths, SHOULDER_TO_WRIST[0] - upper_arm)
        return surface.centre(forearm, distance, begins or tip - STUMP)

    def elbow(self, shoulder: np.ndarray, wrist: np.ndarray) -> np.ndarray:
        ends = self._surface.at(np.stack([shoulder, wrist]))
        radii = np.linspace(0.11, 0.22, 8)
        centres = self._surface.at(np.stack([self.centre(radius) for radius in radii]))
        above, below = np.linalg.norm(centres - ends[:, None], axis=2)
        return self.centre(float(np.interp(UPPER_ARM, above / (above + below), radii)))

    def centre_at(self, anchor: np.ndarray) -> np.ndarray:
        """The middle of the arm, beside a place on its skin."""
        surface = self._surface
        point = surface.at(anchor)
        radius = float(np.linalg.norm(point - self._origin))
        inner, outer = (surface.at(self.centre(radius + step)) for step in (-0.02, 0.005))
        axis = unit(outer - inner)
        near = self._limb.free & (np.linalg.norm(surface.vertices - point, axis=1) < 0.1)
        return surface.centre(near, surface.vertices @ axis, float(point @ axis))


def _where_the_hand_begins(places: np.ndarray, girths: np.ndarray, usual: float) -> float | None:
    """Just past the narrowest place that has something wider beyond it. An arm without a hand has none."""
    has_hand_beyond = np.maximum.accumulate(girths[::-1])[::-1] > HAND_BEGINS * girths
    if not has_hand_beyond.any():
        return None
    narrowest = likeliest(places, np.where(has_hand_beyond, -girths / 0.001, -np.inf), usual, SHOULDER_TO_WRIST[1])
    first = max(int(np.searchsorted(places, narrowest)) - 1, 0)
    widening = np.maximum.accumulate(girths[first:]) / girths[first : first + 4].min()
    return min(float(np.interp(HAND_BEGINS, widening, places[first:])), narrowest + LONGEST_WRIST)
