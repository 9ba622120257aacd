"""Ways to spoil a few people's captures. Clothes, poses and cameras are changed in 3D, before they are rendered."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from raybody.anatomy.landmarks import SIDES
from raybody.anatomy.rig import ARM, JOINTS, smoothstep
from raybody.anatomy.surface import X, Y, Z
from raybody.bodies.template import Template
from raybody.capture.base import VIEWS, Columns
from raybody.capture.phone.outfit import SKIRT, Wardrobe
from raybody.capture.phone.pose import FORWARD, SIDEWAYS, TWIST
from raybody.meshes.geometry import vertex_normals
from tools.check import edits
from tools.check.edits import Edit

DISTANCE, CAMERA_HEIGHT = range(2)


class Tailoring:
    """What the faults need to know of the template."""

    def __init__(self, template: Template) -> None:
        self.mean, self.rig = template.shape.mean, template.rig
        self.normals = vertex_normals(self.mean, template.shape.faces)
        self.outfit = Wardrobe(self.mean, template.shape.faces, self.rig).names


@dataclass
class Scene:
    tailoring: Tailoring
    vertices: np.ndarray
    drawn: Columns
    edits: dict[str, list[list[Edit]]]  # for each view and row
    random: Generator

    def between(self, low: float, high: float) -> np.ndarray:
        return self.random.uniform(low, high, len(self.vertices))

    def either_way(self, low: float, high: float) -> np.ndarray:
        return self.between(low, high) * self.random.choice([-1, 1], len(self.vertices))

    def turn(self, joint: str, way: int, degrees: np.ndarray) -> None:
        for view in VIEWS:
            self.drawn[f"{view}_pose_degrees"][:, 3 * JOINTS.index(joint) + way] = degrees

    def wear(self, **amounts: np.ndarray) -> None:
        for name, amount in amounts.items():
            self.drawn["outfit_m"][:, self.tailoring.outfit.index(name)] += amount

    def edit(self, each: list[Edit] | Edit, views: tuple[str, ...] = tuple(VIEWS)) -> None:
        for view in views:
            for row, own in enumerate(self.edits[view]):
                own.append(each[row] if isinstance(each, list) else each)


def jacket(scene: Scene) -> None:
    """From a thick jumper to a quilted parka."""
    tailoring, thickness = scene.tailoring, np.exp(scene.between(np.log(0.012), np.log(0.055)))
    y, on_arm, on_hand = tailoring.mean[:, 1], tailoring.rig.share(*ARM), tailoring.rig.share("wrist")
    hem, collar = scene.between(0.42, 0.58)[:, None], scene.between(0.82, 0.87)[:, None]
    body = (1 - on_arm) * smoothstep((y - hem) / 0.005) * smoothstep((collar - y) / 0.01)
    sleeves = (on_arm - on_hand * (scene.between(0, 1) < 0.8)[:, None]) * scene.between(0.4, 1.2)[:, None]
    scene.vertices += ((body + sleeves) * thickness[:, None])[..., None] * tailoring.normals
    scene.wear(drape=scene.between(-0.01, 0.03).clip(0), around_neck=scene.between(-0.1, 0.05).clip(0))


def coat(scene: Scene) -> None:
    jacket(scene)
    dress(scene)


def dress(scene: Scene) -> None:
    scene.edit(list(map(edits.hanging_cloth, scene.between(0.08, 0.42), scene.between(-0.005, 0.06), strict=True)))


def skirt(scene: Scene) -> None:
    name = str(scene.random.choice(["short_skirt", "long_skirt"]))
    scene.wear(**{name: np.array(SKIRT), f"{name}_flare": scene.between(0, 0.12)})


def loose_top(scene: Scene) -> None:
    slack = scene.between(0.025, 0.06)
    scene.wear(top=slack / 3, drape=slack, hem=slack * scene.between(0.3, 1), sleeves=slack * scene.between(0, 0.7))
    scene.wear(trousers=scene.between(-0.04, 0.04).clip(0))


def baggy_trousers(scene: Scene) -> None:
    scene.wear(trousers=scene.between(0.025, 0.07))


def _arms(pose: Callable[[Scene, int], dict[tuple[str, int], np.ndarray]]) -> Callable[[Scene], None]:
    def fault(scene: Scene) -> None:
        sides = list(SIDES) if scene.random.random() < 0.8 else [str(scene.random.choice(list(SIDES)))]
        seed, random = scene.random.integers(2**32), scene.random
        for side in sides:
            scene.random = np.random.default_rng(seed)  # both arms alike
            for (joint, way), degrees in pose(scene, SIDES[side]).items():
                scene.turn(f"{side}_{joint}", way, degrees + random.normal(0, 4, len(degrees)))
        scene.random = random

    return fault


@_arms
def arms_raised(scene: Scene, sign: int) -> dict[tuple[str, int], np.ndarray]:
    return {("shoulder", SIDEWAYS): sign * (66 + 95 * scene.between(0, 1) ** 2)}


@_arms
def arms_forward(scene: Scene, sign: int) -> dict[tuple[str, int], np.ndarray]:
    forward = np.where(scene.between(0, 1) < 0.85, scene.between(28, 110), scene.between(-45, -25))
    return {("shoulder", FORWARD): -forward, ("shoulder", SIDEWAYS): sign * scene.between(0, 30)}


@_arms
def arms_folded(scene: Scene, sign: int) -> dict[tuple[str, int], np.ndarray]:
    """From hands in pockets to crossed arms and a phone held up."""
    return {
        ("shoulder", SIDEWAYS): sign * scene.between(0, 15),
        ("shoulder", TWIST): -sign * scene.between(10, 80),
        ("elbow", FORWARD): -scene.between(45, 140),
    }


@_arms
def hands_on_hips(scene: Scene, sign: int) -> dict[tuple[str, int], np.ndarray]:
    outward = scene.between(22, 50)
    return {("shoulder", SIDEWAYS): sign * outward, ("elbow", SIDEWAYS): -sign * outward * scene.between(1.6, 2.2)}


def stride(scene: Scene) -> None:
    step = scene.either_way(10, 28)
    for side, sign in SIDES.items():
        scene.turn(f"{side}_hip", FORWARD, sign * step)
        scene.turn(f"{side}_knee", FORWARD, scene.between(0, 20))


def crouch(scene: Scene) -> None:
    bend = scene.between(28, 95)
    for side in SIDES:
        for joint, share in ("hip", -0.6), ("knee", 1), ("ankle", -0.4):
            scene.turn(f"{side}_{joint}", FORWARD, share * bend)


def stoop(scene: Scene) -> None:
    way, bend = (FORWARD, scene.between(12, 28)) if scene.random.random() < 0.7 else (SIDEWAYS, scene.either_way(7, 15))
    for joint in "waist", "chest":
        scene.turn(joint, way, bend)


def legs_astray(scene: Scene) -> None:
    """Far apart, or crossed."""
    outward = np.where(scene.between(0, 1) < 0.6, scene.between(24, 38), scene.between(-14, -8))
    for side, sign in SIDES.items():
        scene.turn(f"{side}_hip", SIDEWAYS, sign * outward)
        scene.turn(f"{side}_ankle", SIDEWAYS, -sign * outward)


def turned(scene: Scene) -> None:
    scene.turn("pelvis", TWIST, scene.either_way(24, 60))


def steep_camera(scene: Scene) -> None:
    heights = np.where(scene.between(0, 1) < 0.5, scene.between(0.02, 0.2), scene.between(2.2, 3))
    for view in VIEWS:
        camera = scene.drawn[f"{view}_camera"]
        camera[:, DISTANCE], camera[:, CAMERA_HEIGHT] = scene.between(1, 1.9), heights


def child(scene: Scene) -> None:
    """A large head on short legs and narrow shoulders."""
    rig, youth = scene.tailoring.rig, scene.between(0.55, 1.3)[:, None, None]
    neck, hips = (rig.anchors[JOINTS.index(name)] @ scene.vertices for name in ("neck", "pelvis"))
    on_head = (rig.share("head") + 0.5 * rig.share("neck"))[:, None]
    scene.vertices += 0.5 * youth * on_head * (scene.vertices - neck[:, None])
    scene.vertices += 0.12 * youth * (hips[:, None] - scene.vertices).clip(0) * Y
    scene.vertices -= 0.1 * youth * (1 - on_head) * scene.vertices * (X + Z)


def stretched(scene: Scene) -> None:
    scene.edit([edits.stretch(factor) for factor in np.exp(scene.either_way(np.log(1.17), np.log(1.8)))])


def backpack(scene: Scene) -> None:
    scene.edit(edits.backpack, ("side",))


def _edited(*each: Edit) -> list[Callable[[Scene], None]]:
    return [functools.partial(Scene.edit, each=edit) for edit in each]


# For each code, its faults. One that is listed twice is twice as frequent.
FAULTS: dict[str, list[Callable[[Scene], None]]] = {
    "loose_clothes": [jacket, jacket, jacket, coat, coat, dress, skirt, loose_top, baggy_trousers],
    "object": [backpack, backpack, *_edited(edits.thing) * 5, *_edited(edits.hat)],
    "arms": [arms_raised, arms_raised, arms_forward, arms_forward, arms_folded, hands_on_hips],
    "posture": [stride, crouch, stoop, legs_astray],
    "turned": [turned] * 3,
    "camera_angle": [steep_camera],
    "cut_off": _edited(edits.cut_below, edits.cut_above, edits.lost_head, edits.eaten_head),
    "reflection": _edited(edits.reflection, edits.shadow),
    "stretched": [stretched] * 4,
    "damaged_mask": _edited(edits.bite) * 2,
    "child": [child],
}
