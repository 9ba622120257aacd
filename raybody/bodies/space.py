"""The `space` stage: from registered meshes to a template, the training people and the held-out people."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from raybody.anatomy.moving import find_anatomy
from raybody.anatomy.norms import out_of_range
from raybody.anatomy.posture import refuse_crooked
from raybody.anatomy.rig import Rig
from raybody.anatomy.surface import Surface
from raybody.anatomy.tailor import lay_tapes
from raybody.anatomy.tape import Tapes
from raybody.bodies import starter
from raybody.bodies.augment import Bodies, NeighbourSampler
from raybody.bodies.labels import LabelRegression, count_terms
from raybody.bodies.preview import preview
from raybody.bodies.scans import read_scans
from raybody.bodies.shape import Shape
from raybody.bodies.source import Source
from raybody.bodies.split import HELD_OUT, PARTS, split_people
from raybody.bodies.template import TEMPLATE_FILE, Template, at_height, exact_labels
from raybody.meshes.axes import stand
from raybody.meshes.files import encode_mesh
from raybody.meshes.geometry import volumes, wound_outward
from raybody.recipe.recipe import Recipe
from raybody.recipe.settings import AugmentSettings, BodySettings
from raybody.runtime.artifact import Artifact, Destination, Draft, Json, Plan, encode_arrays, encode_json
from raybody.runtime.progress import note, progress
from raybody.runtime.storage import PathLike
from raybody.runtime.summary import Summary

IDS_FILE = "people.json"
TRAINING_FILE = "train.safetensors"
PICTURE_FILE = "space.png"
MEAN_FILE = "mean.obj"
BODIES_PER_TERM = 5  # of the labels' regression
CHECKING_BODIES = 256
RIVALRY_BODIES = 400


class SpaceSummary(Summary):
    people: dict[str, int]  # by part
    vertices: int
    triangles: int
    components: int
    variance: float  # the share that the components hold
    found: Json  # how the source had its meshes
    label_error_cm: dict[str, float]
    warnings: list[str]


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
        return cls(read_split(artifact)[part], **artifact.arrays(f"{part}.safetensors"))


def read_split(artifact: Artifact) -> dict[str, list[str]]:
    """The ids of the people in each part."""
    return json.loads(artifact.file(IDS_FILE))


def read_training_people(artifact: Artifact) -> Bodies:
    return Bodies(**artifact.arrays(TRAINING_FILE))


def find_source(settings: BodySettings, places: Sequence[PathLike] = ()) -> Source | None:
    """`places` stand in for `bodies.source`. None is the starter bodies."""
    places = places or ([settings.source] if settings.source else [])
    return Source.find(places, settings.template, settings.table) if places else None


def fingerprint_of(source: Source | None) -> str:
    return source.fingerprint() if source else starter.fingerprint()


def build_space(recipe: Recipe, source: Source | None, out: Destination, fingerprint: str | None = None) -> Artifact:
    inputs = {"set of meshes in bodies.source": fingerprint or fingerprint_of(source)}
    draft = Draft(out, Plan("space", recipe.read_by("space"), inputs))
    if finished := draft.finished(dispensable=[PICTURE_FILE, MEAN_FILE]):
        return finished
    scans = read_scans(source) if source else starter.read_scans()
    ids, faces, rig = np.array(scans.ids), scans.faces, scans.rig
    sexes = np.zeros(len(ids), np.float32) if scans.sexes is None else scans.sexes
    parts = split_people(scans.ids, recipe.bodies)
    training = parts == "train"

    with progress("Space", 4) as bar:
        bodies, heights, frame = stand(scans.vertices, faces, scans.ids, recipe.bodies, training)
        del scans
        bar.advance()
        inside_out = bool(volumes(bodies[:1], faces)[0] < 0)
        faces = wound_outward(bodies[training.argmax()], faces)
        shape, variance = Shape.fit(bodies[training], faces, recipe.space)
        people = Bodies(shape.project(bodies), heights, sexes)
        bar.advance()
        mean = shape.mean * heights[training].mean()
        anatomy = find_anatomy(Surface(shape.mean, faces), recipe.bodies.landmarks, mean, f"the space's {MEAN_FILE}")
        tapes, rig = lay_tapes(anatomy, recipe.space.measurements), rig or Rig.find(anatomy)
        refuse_crooked(rig.joints(shape.mean), "The mean body")
        regression, label_errors = _fit_regression(shape, tapes, people[training])
        template = Template(shape, tapes, regression, rig)
        picture = preview(shape, tapes, rig)
        bar.advance()

        draft.begin()
        draft.add(TEMPLATE_FILE, template.encode())
        draft.add(PICTURE_FILE, picture)
        draft.add(MEAN_FILE, encode_mesh(mean, faces, "obj"))
        draft.add(IDS_FILE, encode_json({part: ids[parts == part].tolist() for part in PARTS}))
        draft.add(TRAINING_FILE, encode_arrays(vars(people[training])))
        for part in HELD_OUT:
            theirs, own = people[parts == part], bodies[parts == part]
            measurements, weights = at_height(exact_labels(tapes, faces, own), theirs.heights)
            arrays = {"vertices": own * theirs.heights[:, None, None], "measurements": measurements, "weights": weights}
            draft.add(f"{part}.safetensors", encode_arrays(arrays | vars(theirs)))
        bar.advance()

    note(f"The meshes were in {frame.units}, with {frame.up} up, turned {frame.turn_degrees:g} degrees.")
    note(f"Check the joints and the tapes in {draft.location / PICTURE_FILE}.")
    lengths, weights = template.label(people[training])
    summary = SpaceSummary(
        people={part: int((parts == part).sum()) for part in PARTS},
        vertices=len(shape.mean),
        triangles=len(faces),
        components=shape.components,
        variance=variance,
        found=asdict(frame) | {"inside_out": inside_out},
        label_error_cm=label_errors,
        warnings=out_of_range(tapes, lengths, heights[training], weights),
    )
    return draft.finish(summary.to_json())


def _fit_regression(shape: Shape, tapes: Tapes, people: Bodies) -> tuple[LabelRegression, dict[str, float]]:
    """The regression, and its mean error in centimetres on bodies that it has not seen."""
    sampler = NeighbourSampler(people, AugmentSettings(spread=1.2))
    bodies = sampler.draw(
        2 * CHECKING_BODIES + BODIES_PER_TERM * count_terms(shape.components), np.random.default_rng(0)
    )
    batches = np.array_split(bodies.coefficients, len(bodies) // 128)
    labels = np.concatenate([exact_labels(tapes, shape.faces, shape.vertices(c, np.ones(len(c)))) for c in batches])
    fitted = bodies[CHECKING_BODIES:]
    rivalries = tapes.rivalries(
        shape.vertices(fitted.coefficients[:RIVALRY_BODIES], np.ones(len(fitted))[:RIVALRY_BODIES])
    )
    regression = LabelRegression.fit(fitted, labels[CHECKING_BODIES:], rivalries)
    checking = bodies[:CHECKING_BODIES]
    errors = at_height(np.abs(regression(checking.coefficients) - labels[:CHECKING_BODIES]), checking.heights)[0]
    return regression, dict(zip(tapes.measurements, (100 * errors.mean(axis=0)).tolist(), strict=True))
