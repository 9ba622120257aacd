"""Standing as people do for a photo."""

import numba
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from raybody.anatomy.landmarks import SIDES
from raybody.anatomy.rig import ARM, JOINTS, LEG, PARENTS, SPINE, Rig
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.chance import Chance

FORWARD, SIDEWAYS, TWIST = range(3)  # about X, Z and Y
ARM_RADIUS = 0.02  # of the height
FLANK_LEVELS = 0.5, 0.56, 0.62


def draw_poses(settings: PhoneSettings, chance: Chance) -> np.ndarray:
    """(rows, joints, 3), in degrees from a body that stands straight with its arms hanging."""
    angles = np.zeros((chance.rows, len(JOINTS), 3), np.float32)
    turn = dict(zip(JOINTS, angles.transpose(1, 2, 0), strict=True))
    for name in SPINE[:-1]:
        turn[name][FORWARD] = chance.within(settings.slouch_degrees, 4)
        turn[name][SIDEWAYS] = chance.within(settings.slouch_degrees, 4) / 3
    turn["waist"][FORWARD] -= 0.7 * turn["pelvis"][FORWARD]  # people keep their balance
    turn["pelvis"][TWIST], turn["chest"][TWIST] = (chance.within(settings.turn_degrees, 10) / n for n in (1, 2))
    turn["head"][FORWARD], turn["head"][TWIST] = (chance.within(settings.head_degrees, 4) for _ in range(2))

    ranges = {
        "arms": settings.arms_degrees, "forward": settings.arms_forward_degrees, "elbows": settings.elbows_degrees,
        "wrists": settings.wrists_degrees, "stance": settings.stance_degrees, "knees": settings.knees_degrees,
        "feet": settings.feet_degrees,
    }  # fmt: skip
    both = {name: chance.within(limits, 2) for name, limits in ranges.items()}
    step, loose = chance.within(settings.step_degrees, 4), settings.loose_joints_degrees
    for side, sign in SIDES.items():
        own = {name: 0.8 * both[name] + 0.2 * chance.within(limits, 1) for name, limits in ranges.items()}
        shoulder, elbow, wrist, hip, knee, ankle = (turn[f"{side}_{kind}"] for kind in (*ARM, *LEG))
        shoulder[:] = -own["forward"], sign * own["arms"], chance.within(loose)
        elbow[:] = -own["elbows"], chance.within(loose) / 3, sign * own["wrists"] / 2
        wrist[:] = chance.within(loose), chance.within(loose), sign * own["wrists"] / 2
        hip[:] = sign * step - own["knees"] / 2 - turn["pelvis"][FORWARD], sign * own["stance"], sign * own["feet"] / 2
        knee[FORWARD] = own["knees"]
        ankle[:] = -sign * step - own["knees"] / 2, -sign * own["stance"], sign * own["feet"] / 2
    return angles


class Poser:
    """Linear blend skinning. Bodies are (vertices, 3, bodies)."""

    def __init__(self, mean: np.ndarray, rig: Rig) -> None:
        joints = rig.joints(mean)
        self._to_hanging = {name: np.eye(3) for name in JOINTS}
        for side in SIDES:
            shoulder, elbow, wrist, hip, _, ankle = (joints[f"{side}_{kind}"] for kind in (*ARM, *LEG))
            forearm, leg = _to_down(wrist - elbow), _to_down((ankle - hip) * [1, 1, 0])
            turns = _to_down(elbow - shoulder), forearm, forearm, leg, leg
            self._to_hanging |= {f"{side}_{kind}": turn for kind, turn in zip((*ARM, *LEG), turns, strict=False)}
        on_trunk = rig.share(*ARM) < 0.01
        flanks = [np.argmax(on_trunk * (np.abs(mean[:, 1] - y) < 0.02) * np.abs(mean[:, 0])) for y in FLANK_LEVELS]
        probes = np.concatenate([rig.anchors, np.arange(len(mean)) == np.array(flanks)[:, None]], dtype=np.float32)
        self._probes, self._skinning = csr_array(probes), rig.skinning

    def __call__(self, bodies: np.ndarray, angles: np.ndarray, heights: np.ndarray) -> np.ndarray:
        probes = (self._probes @ bodies.reshape(len(bodies), -1)).reshape(-1, 3, len(angles)).swapaxes(1, 2)
        bones = self._bones(probes[: len(JOINTS)], self._clear_of_the_body(angles, probes, heights))
        return _skin(bodies, self._skinning, np.ascontiguousarray(bones.transpose(0, 2, 3, 1), np.float32))

    def _clear_of_the_body(self, angles: np.ndarray, probes: np.ndarray, heights: np.ndarray) -> np.ndarray:
        angles = angles.copy()
        for side, sign in SIDES.items():
            joint = JOINTS.index(f"{side}_shoulder")
            outward, down = (np.abs(probes[len(JOINTS) :]) - np.abs(probes[joint])).transpose(2, 0, 1)[:2]
            touching = np.degrees(np.arctan2(outward + ARM_RADIUS * heights, -down).max(axis=0))
            angles[:, joint, SIDEWAYS] = sign * np.maximum(sign * angles[:, joint, SIDEWAYS], touching)
        return angles

    def _bones(self, joints: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """(joints, bodies, 3, 4): what each joint does to a point."""
        about_x, about_z, about_y = (_about(axis, angles[..., way].T) for way, axis in enumerate((0, 2, 1)))
        chained: dict[str, np.ndarray] = {}
        bones: dict[str, np.ndarray] = {}
        for name, turn, joint in zip(JOINTS, about_x @ about_z @ about_y, joints[..., None], strict=True):
            parent = PARENTS.get(name)
            chained[name] = chained[parent] @ turn if parent else turn
            place = bones[parent][..., :3] @ joint + bones[parent][..., 3:] if parent else joint
            rotation = chained[name] @ self._to_hanging[name]
            bones[name] = np.concatenate([rotation, place - rotation @ joint], axis=2)
        return np.stack(list(bones.values()))


@numba.njit(cache=True, fastmath={"contract"})
def _skin(bodies: np.ndarray, skinning: np.ndarray, bones: np.ndarray) -> np.ndarray:
    posed = np.zeros_like(bodies)
    for vertex in range(len(bodies)):
        for joint in range(len(bones)):
            weight = skinning[vertex, joint]
            if weight != 0:
                for axis in range(3):
                    for body in range(bodies.shape[2]):
                        posed[vertex, axis, body] += weight * (
                            bones[joint, axis, 0, body] * bodies[vertex, 0, body]
                            + bones[joint, axis, 1, body] * bodies[vertex, 1, body]
                            + bones[joint, axis, 2, body] * bodies[vertex, 2, body]
                            + bones[joint, axis, 3, body]
                        )
    return posed


def _about(axis: int, degrees: np.ndarray) -> np.ndarray:
    vectors = np.radians(degrees).reshape(-1, 1) * np.eye(3)[axis]
    return Rotation.from_rotvec(vectors).as_matrix().reshape(*degrees.shape, 3, 3)


def _to_down(direction: np.ndarray) -> np.ndarray:
    return Rotation.align_vectors([0, -1, 0], direction)[0].as_matrix()
