"""Rebuilds the starter bodies from Anny: `python -m raybody.bodies.bake`, with the `anny` extra."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import trimesh
from scipy.sparse import eye_array
from scipy.sparse.linalg import splu
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from raybody.bodies.shape import Shape
from raybody.bodies.tape import DENSITY, volumes
from raybody.recipe.settings import SpaceSettings
from raybody.runtime.progress import progress

PEOPLE = 3000
VERTICES = 6000
COMPONENTS = 64
BATCH = 100
CREDIT = "Made with Anny 0.6.2 (NAVER Corp., Apache-2.0), from MakeHuman and MPFB2 assets (CC0)."

HEAD = 0.135  # of the height
ARM_DEGREES = 24  # from the vertical
LEGS_IN_DEGREES = 2.5
HEIGHTS = {"m": (1.76, 0.085), "f": (1.63, 0.075)}  # mean and deviation, a little wider than real adults'
HEIGHT_RANGE = 1.45, 2.05
BMI_RANGE = 16, 45

# Anny's local changes: the standard deviation of each among people. A `?` is the left and the right alike.
VARIATION = {
    "measure-bust-circ-incr": 0.2, "measure-underbust-circ-incr": 0.15, "measure-waist-circ-incr": 0.25,
    "measure-hips-circ-incr": 0.2, "measure-thigh-circ-incr": 0.2, "measure-calf-circ-incr": 0.25,
    "measure-knee-circ-incr": 0.15, "measure-ankle-circ-incr": 0.2, "measure-neck-circ-incr": 0.2,
    "measure-upperarm-circ-incr": 0.2, "measure-wrist-circ-incr": 0.2, "measure-shoulder-dist-incr": 0.3,
    "measure-upperarm-length-incr": 0.2, "measure-lowerarm-length-incr": 0.2, "measure-neck-height-incr": 0.25,
    "measure-upperleg-height-incr": 0.2, "measure-lowerleg-height-incr": 0.2, "measure-napetowaist-dist-incr": 0.2,
    "measure-waisttohip-dist-incr": 0.15, "torso-scale-depth-incr": 0.15, "torso-scale-horiz-incr": 0.1,
    "torso-vshape-incr": 0.25, "torso-trans-forward": 0.1, "hip-scale-depth-incr": 0.15, "hip-scale-horiz-incr": 0.1,
    "hip-trans-forward": 0.1, "buttocks-volume-incr": 0.35, "stomach-pregnant-incr": 0.12, "neck-trans-forward": 0.25,
    "head-scale-depth-incr": 0.15, "head-scale-horiz-incr": 0.15, "head-scale-vert-incr": 0.15,
    "?-foot-scale-incr": 0.15, "?-hand-scale-incr": 0.15, "?-leg-valgus-incr": 0.15,
}  # fmt: skip

# How far each local change follows a person's build, where 0 is slim and 1 is very heavy.
WITH_BUILD = {
    "measure-bust-circ-incr": 0.6, "measure-underbust-circ-incr": 0.5, "measure-waist-circ-incr": 1.0,
    "measure-hips-circ-incr": 0.5, "measure-thigh-circ-incr": 0.4, "measure-calf-circ-incr": 0.4,
    "measure-knee-circ-incr": 0.3, "measure-neck-circ-incr": 0.5, "measure-upperarm-circ-incr": 0.4,
    "torso-scale-depth-incr": 0.4, "hip-scale-depth-incr": 0.3, "stomach-pregnant-incr": 0.35,
    "?-lowerarm-fat-incr": 0.5, "head-fat-incr": 0.6,
}  # fmt: skip


class Population:
    """Random adults, each brought to a wanted height and body mass index."""

    def __init__(self) -> None:
        import anny

        self._model = anny.Anny(
            topology="notoes", local_changes="default", phenotypes="all", extrapolate_phenotypes=True
        ).to(torch.float32)
        self.faces = self._model.faces.numpy().astype(np.int32)
        self._pose = self._standing_pose()

    def neutral(self) -> np.ndarray:
        return _upright(self._model(pose_parameters=self._pose)["vertices"])[0]

    def draw(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Bodies of unit height, their heights, and their sexes."""
        sexes = random.choice(["m", "f"], count)
        heights = np.array([random.normal(*HEIGHTS[sex]) for sex in sexes]).clip(*HEIGHT_RANGE)
        wanted_bmi = (12 + random.lognormal(np.log(14), 0.38, count)).clip(*BMI_RANGE)
        traits = {
            "gender": np.abs((sexes == "f") - np.abs(random.normal(0, 0.08, count))),
            "age": random.uniform(0.75, 0.9, count),
            "muscle": random.beta(3, 3.5, count),
            "height": 0.4 + (heights - np.array([HEIGHTS[sex][0] for sex in sexes])) * 0.9,
            "proportions": random.beta(3, 3, count),
            "cupsize": random.beta(4, 4, count),
            "firmness": random.beta(4, 3, count),
            **dict(zip(("african", "asian", "caucasian"), random.dirichlet([0.7] * 3, count).T, strict=True)),
        }
        quirks = {name: random.normal(0, deviation, count) for name, deviation in VARIATION.items()}

        def bmi(bodies: np.ndarray) -> np.ndarray:
            return volumes(bodies, self.faces) * DENSITY * heights

        low, high = np.full(count, -0.6), np.full(count, 1.6)
        for _ in range(8):
            build = (low + high) / 2
            bodies = self._bodies(traits, quirks, build)
            too_heavy = bmi(bodies) > wanted_bmi
            low, high = np.where(too_heavy, low, build), np.where(too_heavy, build, high)
        return bodies, heights, sexes

    def _bodies(self, traits: dict[str, Any], quirks: dict[str, Any], build: np.ndarray) -> np.ndarray:
        changes = {name: quirks.get(name, 0) + WITH_BUILD.get(name, 0) * build for name in VARIATION | WITH_BUILD}
        sided = {name.replace("?", side): amount for name, amount in changes.items() for side in "lr"}
        traits = traits | {"weight": (0.55 + 0.9 * build).clip(0, 1.35)}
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
            hanging = np.array([outward * np.tan(np.radians(ARM_DEGREES)), 0, -1])
            upper = Rotation.align_vectors(hanging, elbow - shoulder)[0]
            lower = Rotation.align_vectors(upper.inv().apply(hanging + np.array([0, -0.2, 0])), wrist - elbow)[0]
            leg = Rotation.from_euler("y", outward * LEGS_IN_DEGREES, degrees=True)
            for bone, turn in {"upperarm01": upper, "lowerarm01": lower, "upperleg01": leg, "foot": leg.inv()}.items():
                pose[0, bones.index(f"{bone}.{side}"), :3, :3] = torch.tensor(turn.as_matrix())
        return pose


def _upright(vertices: torch.Tensor) -> np.ndarray:
    """Anny has +Z up and faces -Y."""
    bodies = vertices.numpy()[..., [0, 2, 1]] * np.array([1, 1, -1], np.float32)
    bodies -= bodies.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(bodies / np.ptp(bodies[..., 1], axis=1)[:, None, None])


class Simplifier:
    """Takes Anny's bodies to a lighter mesh that has only their outside."""

    def __init__(self, body: np.ndarray, faces: np.ndarray) -> None:
        import fast_simplification

        averaging = trimesh.smoothing.laplacian_calculation(trimesh.Trimesh(body, faces, process=False)).tocsr()
        self._hidden = hidden = _hidden_in_head(body)
        self._pull = averaging[hidden][:, ~hidden]
        self._membrane = splu((eye_array(hidden.sum()) - averaging[hidden][:, hidden]).tocsc())

        # Decimation keeps what is curved. With the face and the fingers blurred, it keeps the torso instead.
        blurred = self._close_cavities(body)
        fine = (body[:, 1] > body[:, 1].max() - HEAD) | (np.abs(body[:, 0]) > 0.85 * body[:, 0].max())
        for _ in range(12):
            blurred[fine] = (averaging @ blurred)[fine]
        collapses = fast_simplification.simplify(blurred, faces, target_count=2 * VERTICES, return_collapses=True)[2]
        points, kept_faces, merged_into = fast_simplification.replay_simplification(blurred, faces, collapses)
        nearest_first = np.argsort(np.linalg.norm(blurred - points[merged_into], axis=1))
        self._kept = nearest_first[np.unique(merged_into[nearest_first], return_index=True)[1]]
        self.faces = kept_faces.astype(np.int32)

    def __call__(self, bodies: np.ndarray) -> np.ndarray:
        return np.stack([self._close_cavities(body)[self._kept] for body in bodies])

    def _close_cavities(self, body: np.ndarray) -> np.ndarray:
        """Draws the mouth and the eye sockets tight across their openings."""
        closed = body.copy()
        closed[self._hidden] = self._membrane.solve(self._pull @ body[~self._hidden])
        return closed


def _hidden_in_head(body: np.ndarray) -> np.ndarray:
    """The head's vertices that no viewpoint sees, by the hidden point removal of Katz, Tal and Basri."""
    head = np.flatnonzero(body[:, 1] > body[:, 1].max() - HEAD - 0.02)
    hidden = body[:, 1] > body[:, 1].max() - HEAD
    for direction in trimesh.creation.icosphere(1).vertices:
        if direction[1] > -0.6:  # not up through the neck
            rays = body[head] - body[head].mean(axis=0) - direction
            distances = np.linalg.norm(rays, axis=1, keepdims=True)
            seen = ConvexHull(np.vstack([rays * (200 / distances - 1), [0, 0, 0]])).vertices
            hidden[head[seen[seen < len(head)]]] = False
    return hidden


def bake(out: Path) -> None:
    population, random = Population(), np.random.default_rng(0)
    simplify = Simplifier(population.neutral(), population.faces)
    batches = []
    with progress("Baking", PEOPLE) as bar:
        for _ in range(PEOPLE // BATCH):
            bodies, heights, sexes = population.draw(BATCH, random)
            batches.append((simplify(bodies), heights, sexes))
            bar.advance(BATCH)
    bodies, heights, sexes = map(np.concatenate, zip(*batches, strict=True))
    shape, _ = Shape.fit(bodies, simplify.faces, SpaceSettings(components=COMPONENTS))
    np.savez_compressed(
        out,
        mean=shape.mean,
        components=shape.basis[1:].astype(np.float16),
        faces=simplify.faces,
        coefficients=shape.project(bodies),
        heights=heights.astype(np.float32),
        sexes=sexes,
        credit=CREDIT,
    )


if __name__ == "__main__":
    with torch.no_grad():
        bake(Path(__file__).with_name("starter.npz"))
