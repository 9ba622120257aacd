"""Bodies from Anny, of about the right sex, age and build. The fit starts from them."""

from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from tools.starter.survey import Survey

ARM_DEGREES = 28  # from the vertical
LEGS_IN_DEGREES = 5
SHOULDERS_DOWN_DEGREES = 3

# Anny's local changes: the mean of women, the mean of men, and the deviation. A `?` is the left and the right alike.
# They vary what the survey did not measure.
VARIATION = {
    "measure-neck-height-incr": (-0.2, 0.1, 0.15),
    "neck-trans-forward": (-0.2, 0.3, 0.25),
    "torso-vshape-incr": (0, 0, 0.15),
    "torso-trans-forward": (0.15, 0, 0.1),
    "hip-trans-forward": (-0.05, -0.1, 0.08),
    "buttocks-volume-incr": (0.2, 0.8, 0.25),
    "breast-trans-up": (0.7, 0.3, 0.2),
    "breast-point-incr": (-0.8, -0.3, 0.1),
    "breast-dist-incr": (-0.8, 0, 0.2),
    "torso-muscle-dorsi-incr": (0, 0, 0.2),
    "torso-muscle-pectoral-incr": (0, 0, 0.2),
    "head-scale-vert-incr": (-0.1, 0.1, 0.15),
    "head-scale-horiz-incr": (0.5, 0.5, 0.15),
    "?-leg-valgus-incr": (0, 0, 0.15),
    "?-hand-fingers-distance-incr": (-0.5, -0.5, 0.2),
}


class AnnyBodies:
    """They stand as people do to be measured."""

    def __init__(self) -> None:
        import anny

        self._model = anny.Anny(
            topology="notoes", local_changes="default", phenotypes="all", extrapolate_phenotypes=True
        ).to(torch.float32)
        self.faces = self._model.faces.numpy().astype(np.int32)
        self._pose = self._standing_pose()

    def neutral(self) -> np.ndarray:
        return _upright(self._model(pose_parameters=self._pose)["vertices"])[0]

    def like(self, people: Survey, random: np.random.Generator) -> np.ndarray:
        """(people, vertices, 3), of unit height."""
        count, is_female = len(people), people.sexes == "f"
        belly, bust = (people.sizes[name] / people.heights for name in ("waistcircumference", "chestdepth"))
        traits = {
            "gender": np.abs(is_female - np.abs(random.normal(0, 0.08, count))),
            "age": np.interp(people.ages, [18, 80], [0.68, 0.9]),
            "weight": np.interp(belly, [0.38, 0.52, 0.62, 0.9], [0.3, 0.85, 1, 1.05]) + random.normal(0, 0.06, count),
            "muscle": np.interp(belly, [0.45, 0.55, 0.75], [0.48, 0.4, 0.22]) + random.normal(0, 0.05, count),
            "height": np.full(count, 0.42),
            "proportions": random.beta(4, 4, count),
            "cupsize": 0.8 + 6 * (bust - 0.152 - 0.15 * (belly - 0.53)).clip(-0.04, 0.05),
            "firmness": random.uniform(0.8, 1, count),
            **dict(zip(("african", "asian", "caucasian"), random.dirichlet([0.7] * 3, count).T, strict=True)),
        }
        changes = {
            name: random.normal(np.where(is_female, women, men), deviation)
            for name, (women, men, deviation) in VARIATION.items()
        }
        changes["stomach-pregnant-incr"] = (
            np.where(is_female, 0.6, 2) * (belly - 0.5).clip(0, 0.25) * random.uniform(0.5, 1.5, count)
        )
        return self._bodies(traits, changes)

    def _bodies(self, traits: dict[str, Any], changes: dict[str, Any]) -> np.ndarray:
        sided = {name.replace("?", side): amount for name, amount in changes.items() for side in "lr"}
        output = self._model(
            pose_parameters=self._pose,
            phenotype_kwargs={name: torch.tensor(value, dtype=torch.float32) for name, value in traits.items()},
            local_changes_kwargs={name: torch.tensor(value, dtype=torch.float32) for name, value in sided.items()},
        )
        return _upright(output["vertices"])

    def _standing_pose(self) -> torch.Tensor:
        """Straight arms held a little away from the body, as people stand to be measured."""
        bones = self._model.bone_labels
        joints = dict(zip(bones, self._model()["rest_bone_heads"][0].numpy(), strict=True))
        pose = torch.eye(4).repeat(1, len(bones), 1, 1)
        for side, outward in (("L", 1), ("R", -1)):
            shoulder, elbow, wrist = (joints[f"{bone}.{side}"] for bone in ("upperarm01", "lowerarm01", "wrist"))
            collar = Rotation.from_euler("y", outward * SHOULDERS_DOWN_DEGREES, degrees=True)
            hanging = collar.inv().apply(
                [outward * np.sin(np.radians(ARM_DEGREES)), 0, -np.cos(np.radians(ARM_DEGREES))]
            )
            upper = Rotation.align_vectors(hanging, elbow - shoulder)[0]
            lower = Rotation.align_vectors(upper.inv().apply(hanging + np.array([0, -0.15, 0])), wrist - elbow)[0]
            leg = Rotation.from_euler("y", outward * LEGS_IN_DEGREES, degrees=True)
            turns = {"clavicle": collar, "upperarm01": upper, "lowerarm01": lower, "upperleg01": leg, "foot": leg.inv()}
            for bone, turn in turns.items():
                pose[0, bones.index(f"{bone}.{side}"), :3, :3] = torch.tensor(turn.as_matrix())
        return pose


def _upright(vertices: torch.Tensor) -> np.ndarray:
    """Anny has +Z up and faces -Y."""
    bodies = vertices.numpy()[..., [0, 2, 1]] * np.array([1, 1, -1], np.float32)
    return standing(bodies - bodies.mean(axis=1, keepdims=True))


def standing(bodies: np.ndarray) -> np.ndarray:
    """Of unit height, on the floor."""
    low, high = bodies[..., 1].min(axis=1)[:, None, None], bodies[..., 1].max(axis=1)[:, None, None]
    return np.ascontiguousarray((bodies - low * np.array([0, 1, 0], np.float32)) / (high - low))
