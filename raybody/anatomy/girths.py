"""Where each girth is taken."""

from collections.abc import Iterator

import numpy as np

from raybody.anatomy.landmarks import SIDES, Anatomy
from raybody.anatomy.surface import Y, likeliest
from raybody.anatomy.tape import Girth, Loop, Tape
from raybody.meshes.geometry import unit
from raybody.meshes.sections import Path

FULLEST, NARROWEST, MIDDLE = 1, -1, 0
MARGIN = 0.06  # of the height: the farthest that another body's plane moves over the template's skin
NECK_AXIS = unit(np.array([0, 1, 0.35]))
THIGH_BELOW_CROTCH = 0.012
HIGH_BUST_ABOVE_BUST = 0.03


class Girths:
    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, self._surface = anatomy, anatomy.surface
        waist, hip, bust = anatomy.height("waist"), self._fullest_over_seat(), anatomy.height("bust_point")
        high_bust = max(anatomy.height("armpit"), bust + HIGH_BUST_ABOVE_BUST)
        # Anchors at the levels that the lengths start from too.
        self.levels = {
            "high_bust": anatomy.spine(high_bust),
            "chest": anatomy.anchor("bust_point"),
            "underbust": anatomy.anchor("underbust"),
            "waist": anatomy.spine(waist),
            "abdomen": anatomy.spine(anatomy.height("navel")),
            "high_hip": anatomy.spine((waist + hip) / 2),
            "hip": anatomy.spine(hip),
            "thigh": np.mean([anatomy.leg(side, anatomy.fork_height - THIGH_BELOW_CROTCH) for side in SIDES], axis=0),
        }

    def standard(self) -> Iterator[tuple[str, list[Tape]]]:
        anatomy, trunk, leg, arm = self._anatomy, self.trunk, self.leg, self.arm
        # A plane would pass through the arms of some bodies, and their girths would jump.
        for name in ("high_bust", "chest"):
            yield name, [Loop(anatomy.around_trunk(self.levels[name] @ self._surface.vertices[:, 1]))]
        for name in ("underbust", "waist", "abdomen", "high_hip", "hip"):
            yield name, [self._level(anatomy.trunk, name)]
        crotch, knee, neck = anatomy.fork_height, *map(anatomy.height, ("knee", "neck_point"))
        yield "head", trunk(anatomy.head_level(0.68), anatomy.head_level(0.82), FULLEST)
        yield "neck", trunk(neck - 0.003, neck + 0.025, NARROWEST, NECK_AXIS)
        yield "thigh", [self._level(anatomy.legs[side], "thigh") for side in SIDES]
        yield "mid_thigh", leg((crotch + knee) / 2, (crotch + knee) / 2, MIDDLE)
        yield "knee", leg(knee, knee, MIDDLE)
        yield "calf", leg(0.6 * knee, 0.83 * knee, FULLEST)
        yield "ankle", leg(0.055, 0.11, NARROWEST)
        yield "heel", [self._heel(side) for side in SIDES]
        yield "upper_arm", arm(0.55, 0.65, MIDDLE)
        yield "elbow", arm(0.9, 1.1, MIDDLE)
        yield "forearm", arm(1.12, 1.4, FULLEST)
        yield "wrist", arm(1.9, 2.1, MIDDLE)

    def trunk(self, low: float, high: float, choice: int, normal: np.ndarray = Y) -> list[Tape]:
        anatomy = self._anatomy
        return [self._girth(anatomy.trunk, anatomy.spine(low), anatomy.spine(high), choice, normal)]

    def leg(self, low: float, high: float, choice: int) -> list[Tape]:
        anatomy = self._anatomy
        return [
            self._girth(anatomy.legs[side], anatomy.leg(side, low), anatomy.leg(side, high), choice, Y)
            for side in SIDES
        ]

    def arm(self, start: float, end: float, choice: int) -> list[Tape]:
        """Places along an arm are 0 at the shoulder, 1 at the elbow and 2 at the wrist."""
        tapes: list[Tape] = []
        for arm in self._anatomy.arms.values():
            shoulder, elbow, wrist = arm.joints.values()
            ends = (elbow + abs(at - 1) * ((wrist if at > 1 else shoulder) - elbow) for at in (start, end))
            tapes.append(self._girth(arm.free, next(ends), next(ends), choice, np.zeros(3)))
        return tapes

    def _level(self, region: np.ndarray, name: str) -> Girth:
        return self._girth(region, self.levels[name], self.levels[name], MIDDLE, Y)

    def _fullest_over_seat(self) -> float:
        """It is searched for once. A search on each body would jump between the buttocks, the thighs and the belly."""
        anatomy, y, seat = self._anatomy, self._surface.vertices[:, 1], self._anatomy.height("seat")
        if "seat" in anatomy.moved:
            return seat
        levels = np.linspace(max(seat - 0.025, anatomy.fork_height + 0.007), seat + 0.015, 11)
        girths = np.array([self._surface.girth(anatomy.trunk, y, level) for level in levels])
        return likeliest(levels, girths / 0.001, seat, 0.01)

    def _heel(self, side: str) -> Girth:
        """Through the back of the heel and the crease in front of the ankle."""
        surface, leg = self._surface, self._anatomy.legs[side]
        y = surface.vertices[:, 1]
        foot, ankle = leg & (y < 0.1), surface.at(self._anatomy.leg(side, 0.06))
        toe = surface.farthest(np.linalg.norm((surface.vertices - ankle)[:, ::2], axis=1), foot & (y < 0.03))
        ahead = unit((surface.vertices[toe] - ankle) * (1 - Y))
        heel = surface.vertex(surface.farthest(-surface.vertices @ (ahead + 0.7 * Y), foot))
        return self._girth(foot, heel, heel, MIDDLE, unit(Y - 0.65 * ahead))

    def _girth(self, region: np.ndarray, start: np.ndarray, end: np.ndarray, choice: int, normal: np.ndarray) -> Girth:
        surface = self._surface
        ends = surface.at(np.stack([start, end]))
        direction = normal if normal.any() else unit(ends[1] - ends[0])
        elevations, (low, high) = (surface.vertices @ direction)[surface.edges], np.sort(ends @ direction)
        is_near = (elevations.max(axis=1) > low - MARGIN) & (elevations.min(axis=1) < high + MARGIN)
        edges = surface.edges[is_near & region[surface.edges].all(axis=1)]
        return Girth(Path.of([start, end]), edges.astype(np.int32), normal, np.array(choice))
