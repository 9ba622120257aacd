"""Where each length is taken. All that start from the waist start from the level of its girth."""

from collections.abc import Iterator

import numpy as np

from raybody.anatomy.landmarks import SIDES, Anatomy
from raybody.anatomy.surface import X, Y, Z
from raybody.anatomy.tape import Arc, Drop, Line, Rise, Tape
from raybody.meshes.geometry import unit
from raybody.meshes.sections import Path

ARM_ABOVE_JOINT = 0.19  # of the upper arm: how far the shoulder point lies above the joint of a hanging arm
ARC_POINTS = 25
FROM_THE_SIDE, FROM_ABOVE = np.array(0), np.array(1)  # the axis along which an arc is seen
RIGHT_ANGLES = np.pi / 2, -np.pi / 2

type Named = Iterator[tuple[str, list[Tape]]]


class Lengths:
    def __init__(self, anatomy: Anatomy, levels: dict[str, np.ndarray]) -> None:
        """`levels` are anchors at the heights of the girths."""
        self._anatomy, self._surface, self._marks, self._levels = anatomy, anatomy.surface, anatomy.marks, levels
        self._x, self._y, _ = anatomy.surface.vertices.T
        self._waist = anatomy.height("waist")

    def standard(self) -> Named:
        for group in (self._shoulders, self._bodice, self._arcs, self._heights, self._crotch):
            yield from group()

    def _shoulders(self) -> Named:
        yield "shoulder_width", [Line(Path.of(self._across_shoulders()))]
        slopes = [Path.of([self._marks[f"{side}_{end}_point"] for end in ("shoulder", "neck")]) for side in SIDES]
        yield "shoulder_length", [Line(slope) for slope in slopes]
        yield "shoulder_drop", [Rise(slope) for slope in slopes]
        # The skin over a shoulder shortens as the arm rises. The bones do not.
        joints = [arm.joints.values() for arm in self._anatomy.arms.values()]
        arms = [[top + ARM_ABOVE_JOINT * (top - elbow), elbow, wrist] for top, elbow, wrist in joints]
        yield "arm_length", [Line(Path.of(arm)) for arm in arms]
        yield "upper_arm_length", [Line(Path.of(arm[:2])) for arm in arms]

    def _bodice(self) -> Named:
        anatomy, marks = self._anatomy, self._marks
        waist = anatomy.on_midline(self._waist, -Z)
        yield "back_length", [Line(Path.of(self._down(marks["nape"], waist, -Z)))]
        yield "bust_span", [Line(Path.of([marks[f"{side}_bust_point"] for side in SIDES]))]
        tapes: list[dict[str, Tape]] = []
        for side in SIDES:
            neck, bust, underbust = (marks[f"{side}_{name}"] for name in ("neck_point", "bust_point", "underbust"))
            to_bust = self._down(neck, bust, Z)
            to_waist = self._down(bust, anatomy.on_skin(bust @ self._x, self._waist, Z), Z)
            behind = self._down(neck, anatomy.on_skin(neck @ self._x, self._waist, -Z), -Z)
            tapes.append(
                {
                    "neck_to_bust": Arc(Path.of(to_bust), FROM_THE_SIDE),
                    "front_waist_length": Arc(Path.of(to_bust + to_waist[1:]), FROM_THE_SIDE),
                    "back_waist_length": Arc(Path.of(behind), FROM_THE_SIDE),
                    "bust_to_underbust": Line(Path.of(self._down(bust, underbust, Z))),
                }
            )
        yield from ((name, [own[name] for own in tapes]) for name in tapes[0])

    def _arcs(self) -> Named:
        for girth, half, facing in (
            ("high_bust", "front", Z),
            ("chest", "front", Z),
            ("waist", "back", -Z),
            ("hip", "back", -Z),
        ):
            yield (
                f"{girth}_{half}",
                [Arc(Path.of(self._half_way_round(self._levels[girth] @ self._y, facing)), FROM_ABOVE)],
            )

    def _heights(self) -> Named:
        anatomy, levels = self._anatomy, self._levels
        steps = np.linspace(self._waist, anatomy.height("seat"), 5)
        sides = [[anatomy.on_flank(side, level) for level in steps] for side in SIDES]
        yield "outside_leg", [Drop(Path.of(side)) for side in sides]
        yield "inside_leg", [Drop(Path.of([self._marks["crotch"]]))]
        yield "waist_height", [Drop(Path.of([levels["waist"]]))]
        yield "hip_height", [Drop(Path.of([self._marks["seat"]]))]
        ends = {name: levels[name] for name in ("underbust", "high_hip", "hip", "thigh")}
        ends |= {name: anatomy.anchor(name) for name in ("armpit", "knee")}
        for name, end in ends.items():
            yield f"waist_to_{name}", [Rise(Path.of([levels["waist"], end]))]
        yield "crotch_depth", [Rise(Path.of([levels["waist"], self._marks["crotch"]]))]

    def _crotch(self) -> Named:
        anatomy, surface = self._anatomy, self._surface
        midline = surface.cut(anatomy.trunk, self._x, 1e-4)
        _, y, z = midline.on(surface.vertices).T
        _, middle_y, middle_z = surface.at(self._levels["waist"])
        between_legs = (y < middle_y + 0.02) & (y > anatomy.fork_height - 0.005)
        angles = np.where(between_legs, np.arctan2(z - middle_z, middle_y - y), np.nan)
        _, bottom_y, bottom_z = surface.at(surface.edge_of(midline, -Y, Z))
        bottom = np.arctan2(bottom_z - middle_z, middle_y - bottom_y)
        # Seen from the waist, the turn between the legs takes few degrees, so the steps are small there.
        steps = np.sinh(np.linspace(2, 0, 12)) / np.sinh(2)
        front, back = (surface.along(midline, angles, bottom + steps * (end - bottom)) for end in RIGHT_ANGLES)
        yield "crotch_length", [Line(Path.of(front + back[-2::-1]))]
        yield "crotch_length_front", [Line(Path.of(front))]

    def _down(self, start: np.ndarray, end: np.ndarray, facing: np.ndarray) -> list[np.ndarray]:
        """Anchors down the front or the back, closer together at the top, where the shoulder curves."""
        top, bottom = self._surface.at(np.stack([start, end]))
        places = top + np.linspace(0, 1, 12)[1:-1, None] ** 1.3 * (bottom - top)
        return [start, *(self._anatomy.on_skin(x, y, facing) for x, y, _ in places), end]

    def _half_way_round(self, level: float, facing: np.ndarray) -> list[np.ndarray]:
        """From one side seam to the other."""
        anatomy, surface = self._anatomy, self._surface
        ring = anatomy.around_trunk(level)
        seams = [surface.edge_of(ring, sign * X, Z) for sign in SIDES.values()]
        middle = surface.at(np.mean(seams, axis=0))
        points = ring.on(surface.vertices) - middle
        angles = np.where(points @ facing > 0, np.arctan2(points @ facing, points @ X), np.nan)
        return [seams[0], *surface.along(ring, angles, np.linspace(0, np.pi, ARC_POINTS)[1:-1]), seams[1]]

    def _across_shoulders(self) -> list[np.ndarray]:
        """Each half is the cut, from behind and above, through the nape and a shoulder point."""
        surface, nape, halves = self._surface, self._marks["nape"], []
        for side in SIDES:
            shoulder_point = self._marks[f"{side}_shoulder_point"]
            start, end = surface.at(nape), surface.at(shoulder_point)
            outward = unit(np.cross(end - start, np.cross(0.5 * Y - Z, end - start)))
            normal = np.cross(end - start, outward)
            arc = surface.cut(
                (self._y > end[1] - 0.03) & (self._y < start[1] + 0.01),
                surface.vertices @ normal,
                float(start @ normal),
            )
            across = unit(end - start)
            between = surface.outermost(arc, outward, across, (0.6 * start + 0.4 * end) @ across)
            halves.append([between, shoulder_point])
        return [*halves[0][::-1], nape, *halves[1]]
