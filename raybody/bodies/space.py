"""The `space` stage: from registered meshes to a template, the training people and the held-out people."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from raybody.bodies import scans as scan_files
from raybody.bodies import starter
from raybody.bodies.augment import Bodies, NeighbourSampler
from raybody.bodies.frame import stand
from raybody.bodies.labels import LabelRegression
from raybody.bodies.shape import Shape
from raybody.bodies.split import HELD_OUT, PARTS, split_people
from raybody.bodies.tape import Tapes, wound_outward
from raybody.bodies.template import TEMPLATE_FILE, Template, at_height, exact_labels
from raybody.recipe.settings import AugmentSettings, Recipe
from raybody.runtime.artifact import Artifact, Draft, Plan, encode_arrays, encode_json
from raybody.runtime.progress import note, progress
from raybody.runtime.storage import Location

IDS_FILE = "people.json"
TRAINING_FILE = "train.safetensors"
REGRESSION_BODIES = 4096
CHECKING_BODIES = 256


@dataclass(frozen=True)
class HeldOut:
    """People's own meshes, with exact labels."""

    ids: list[str]
    vertices: np.ndarray  # (people, vertices, 3), in metres
    coefficients: np.ndarray
    heights: np.ndarray
    sexes: np.ndarray
    measurements: np.ndarray
    weights: np.ndarray

    @classmethod
    def read(cls, artifact: Artifact, part: str) -> Self:
        return cls(read_ids(artifact)[part], **artifact.arrays(f"{part}.safetensors"))


def read_ids(artifact: Artifact) -> dict[str, list[str]]:
    return json.loads(artifact.file(IDS_FILE))


def read_training_people(artifact: Artifact) -> Bodies:
    return Bodies(**artifact.arrays(TRAINING_FILE))


def source_fingerprint(source: str | None) -> str:
    return scan_files.fingerprint(Location.at(source)) if source else starter.fingerprint()


def build_space(recipe: Recipe, out: Location) -> Artifact:
    inputs = {"set of meshes in bodies.source": source_fingerprint(recipe.bodies.source)}
    draft = Draft(out, Plan("space", recipe.read_by("space"), inputs))
    if finished := draft.finished():
        return finished
    source = recipe.bodies.source
    scans = scan_files.read_scans(Location.at(source)) if source else starter.read_scans()
    ids, faces = np.array(scans.ids), scans.faces
    sexes = np.zeros(len(ids), np.float32) if scans.sexes is None else scans.sexes
    parts = split_people(scans.ids, recipe.bodies)
    training = parts == "train"

    with progress("Space", 4) as bar:
        bodies, heights, frame = stand(scans, recipe.bodies, training)
        del scans
        bar.advance()
        faces = wound_outward(bodies[training.argmax()], faces)
        shape, variance = Shape.fit(bodies[training], faces, recipe.space)
        people = Bodies(shape.project(bodies), heights, sexes)
        bar.advance()
        tapes = Tapes.find(shape.mean, faces)
        regression, label_errors = _fit_regression(shape, tapes, people[training])
        bar.advance()

        draft.begin()
        draft.add(TEMPLATE_FILE, Template(shape, tapes, regression).encode())
        draft.add(IDS_FILE, encode_json({part: ids[parts == part].tolist() for part in PARTS}))
        draft.add(TRAINING_FILE, encode_arrays(vars(people[training])))
        for part in HELD_OUT:
            theirs, own = people[parts == part], bodies[parts == part]
            measurements, weights = at_height(exact_labels(tapes, faces, own), theirs.heights)
            arrays = {"vertices": own * theirs.heights[:, None, None], "measurements": measurements, "weights": weights}
            draft.add(f"{part}.safetensors", encode_arrays(arrays | vars(theirs)))
        bar.advance()

    note(f"The meshes were in {frame.units}, with {frame.up} up, turned {frame.turn_degrees:g} degrees.")
    return draft.finish(
        {
            "people": {part: int((parts == part).sum()) for part in PARTS},
            "vertices": len(shape.mean),
            "triangles": len(faces),
            "components": shape.components,
            "variance": variance,
            "found": asdict(frame),
            "label_error_cm": label_errors,
        }
    )


def _fit_regression(shape: Shape, tapes: Tapes, people: Bodies) -> tuple[LabelRegression, dict[str, float]]:
    """The regression, and its mean error in centimetres on bodies that it has not seen."""
    sampler = NeighbourSampler(people, AugmentSettings(spread=1.0))
    bodies = sampler.draw(CHECKING_BODIES + REGRESSION_BODIES, np.random.default_rng(0))
    batches = np.array_split(bodies.coefficients, len(bodies) // 128)
    labels = np.concatenate([exact_labels(tapes, shape.faces, shape.vertices(c, np.ones(len(c)))) for c in batches])
    regression = LabelRegression.fit(bodies[CHECKING_BODIES:], labels[CHECKING_BODIES:])
    checking = bodies[:CHECKING_BODIES]
    errors = at_height(np.abs(regression(checking.coefficients) - labels[:CHECKING_BODIES]), checking.heights)[0]
    return regression, dict(zip(tapes.paths, (100 * errors.mean(axis=0)).tolist(), strict=True))
