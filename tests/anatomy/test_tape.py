import re

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from scipy.special import ellipe

import raybody
from benchmarks.slow_tape import slow_girths
from raybody.anatomy.tape import Arc, Girth
from raybody.bodies.space import read_training_people
from raybody.bodies.template import Template
from raybody.meshes.geometry import hull_perimeter, volumes, wound_outward
from raybody.meshes.sections import Path, edges_of
from raybody.runtime.artifact import Artifact
from tests.support import DOCS, numbered_backward, people, write_obj

LEVEL = np.array([0.0, 1, 0])


def test_a_tape_takes_the_convex_hull():
    points = np.random.default_rng(0).normal(size=(50, 40, 2))
    points[25:] = points[25:].round()  # repeated and collinear points
    assert np.allclose([hull_perimeter(cloud) for cloud in points], [ConvexHull(cloud).area for cloud in points])


def girth_of(solid, choice, stretch, turn=None):
    """Between two shares of the way from the solid's lowest vertex to its highest, or across it once turned."""
    ends = [solid.vertices[:, 1].argmin(), solid.vertices[:, 1].argmax()]
    path = Path(np.array([ends] * 2), np.array([[1 - share, share] for share in stretch]))
    tape = Girth(path, edges_of(solid.faces).astype(np.int32), LEVEL * (turn is None), np.array(choice))
    return tape.measure((solid.vertices if turn is None else turn.apply(solid.vertices.copy()))[None])[0]


def lathed(radii):
    profile = np.column_stack([[0, *radii, 0], [-0.01, *np.linspace(0, 1, len(radii)), 1.01]])
    solid = trimesh.creation.revolve(profile, sections=128)
    return trimesh.Trimesh(solid.vertices[:, [1, 2, 0]], solid.faces)


@pytest.mark.parametrize("seed", range(5))
def test_girths_of_known_solids_are_right_to_a_fifth_of_a_percent(seed):
    random, heights = np.random.default_rng(seed), np.linspace(0, 1, 101)
    wide, deep, peak = random.uniform(0.15, 0.2), random.uniform(0.08, 0.15), random.uniform(0.4, 0.6)
    ellipse = 4 * wide * ellipe(1 - (deep / wide) ** 2)
    for choice in (1, -1):  # a barrel and an hourglass
        solid = lathed(1 - choice * (heights - peak) ** 2).apply_scale([wide, 1, deep])
        assert girth_of(solid, choice, (0.35, 0.65)) == pytest.approx(ellipse, rel=0.002)
        assert girth_of(solid, choice, (0.35, 0.65), Rotation.random(rng=random)) == pytest.approx(ellipse, rel=0.002)
    legs = [lathed([deep] * 3).apply_translation([x, 0, 0]) for x in (-wide, wide)]
    assert girth_of(trimesh.util.concatenate(legs), 0, (0.4, 0.6)) == pytest.approx(
        2 * np.pi * deep + 4 * wide, rel=0.002
    )


def test_any_winding_is_turned_outward():
    ball = trimesh.creation.icosphere(2)
    flipped = np.where(np.random.default_rng(0).random((len(ball.faces), 1)) < 0.7, ball.faces[:, ::-1], ball.faces)
    vertices = np.array(ball.vertices)
    assert volumes(vertices[None], wound_outward(vertices, flipped))[0] == pytest.approx(ball.volume)


def test_fast_labels_agree_with_sections_and_hulls(space):
    artifact = Artifact.open(space)
    template, bodies = Template.read(artifact), read_training_people(artifact)[:12]
    meshes = template.shape.vertices(bodies.coefficients, bodies.heights)
    fast, weights = template.label(bodies)
    slow = [slow_girths(template, mesh) for mesh in meshes]
    misses = [np.abs(fast[:, template.measurements.index(n)] - [each[n] for each in slow]).mean() for n in slow[0]]
    assert len(misses) == 19 and np.mean(misses) < 0.0015 and max(misses[:3]) < 0.0015
    assert weights[0] == pytest.approx(985 * trimesh.Trimesh(meshes[0], template.shape.faces).volume, rel=0.003)


def test_the_main_girths_are_smooth_in_the_shape(space):
    artifact = Artifact.open(space)
    template, ends = Template.read(artifact), read_training_people(artifact).coefficients[:12].reshape(6, 2, -1)
    for start, end in ends:
        girths = template.tapes.measure(template.shape.vertices(np.linspace(start, end, 21), np.full(21, 1.7)))[:, :3]
        assert np.abs(np.diff(girths, 2, axis=0)).max() < 0.001


def test_an_arc_bridges_hollows_and_ignores_what_lies_behind_its_ends():
    points = np.array([[0, 0, 0], [1, 0, -1], [3, 0, 4], [4, 0, 1], [5, 0, 4], [8, 0, 0]], float)
    arc = Arc(Path(np.arange(6)[:, None], np.ones((6, 1))), np.array(1))
    assert arc.measure(np.stack([points, points * [1, 1, -1]])) == pytest.approx([12, 12])


def test_the_manual_maps_every_measurement_of_freesewing(space):
    text = (DOCS / "measurements.md").read_text().partition("## FreeSewing")[2].partition("\n## ")[0]
    pairs = dict(re.findall(r"`(\w+)` \| `(\w+)`", text))
    assert len(pairs) == 38 == len(set(pairs.values()))
    assert set(pairs.values()) <= {*Template.read(Artifact.open(space)).measurements, "shoulder_slope"}


def centimetres(mesh, **options):
    return {
        name: next(iter(value.values())) for name, value in raybody.measure(mesh, **options)["measurements"].items()
    }


@pytest.mark.parametrize("person", range(3))
def test_one_body_in_two_topologies_measures_the_same(tmp_path, space, person):
    vertices, faces = people()
    finer, finer_faces = trimesh.remesh.subdivide(vertices[person], faces)
    order = np.random.default_rng(person).permutation(len(finer))
    write_obj(tmp_path / "registered.obj", vertices[person], faces)
    write_obj(tmp_path / "coarse.obj", *numbered_backward(vertices[person], faces))
    write_obj(tmp_path / "fine.obj", finer[order], np.argsort(order)[finer_faces])
    coarse, fine = centimetres(tmp_path / "coarse.obj"), centimetres(tmp_path / "fine.obj")
    assert len(coarse) == 49 and coarse["height"] == pytest.approx(100 * np.ptp(vertices[person, :, 1]), abs=0.01)
    assert all(abs(coarse[name] - fine[name]) < 1 for name in ("chest", "waist", "hip"))
    assert fine == pytest.approx(coarse, rel=0.05)
    registered = centimetres(tmp_path / "registered.obj", space=space)
    assert all(abs(coarse[name] - registered[name]) < 1.5 for name in ("chest", "waist", "hip", "weight"))
    with pytest.raises(raybody.InputError, match="another topology"):
        raybody.measure(tmp_path / "fine.obj", space=space)


def test_a_recipe_adds_measurements(tmp_path):
    vertices, faces = people()
    write_obj(tmp_path / "body.obj", vertices[0], faces)
    crown, sole = int(vertices[0, :, 1].argmax()), int(vertices[0, :, 1].argmin())
    own = [
        {"name": "high_hip", "girth": "torso", "at": 0.515},  # it replaces the standard one
        {"name": "seat", "girth": "torso", "between": [0.49, 0.54], "take": "fullest"},
        {"name": "middle", "girth": "torso", "at": 0.515},
        {"name": "shin", "girth": "leg", "at": 0.14},
        {"name": "cuff", "girth": "arm", "at": 0.9},
        {"name": "sleeve_end", "girth": "arm", "at": 1.0},
        {"name": "crown", "height_of": crown},
        {"name": "span", "along": [crown, sole]},
        {"name": "ring", "around": [crown, sole, sole]},
    ]
    found = centimetres(tmp_path / "body.obj", overrides={"space.measurements": own})
    apart = 100 * (vertices[0, crown] - vertices[0, sole])
    assert found["sleeve_end"] == pytest.approx(found["wrist"], rel=0.1)
    assert found["high_hip"] == found["middle"] <= found["seat"] == pytest.approx(found["hip"], abs=1.5)
    assert found["ankle"] < found["shin"] < found["calf"] and found["wrist"] < found["cuff"] < found["forearm"]
    assert [found["crown"], found["span"], found["ring"]] == pytest.approx(
        [found["height"], np.linalg.norm(apart), 2 * np.linalg.norm(apart[::2])], abs=0.02
    )


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"name": "hip", "height_of": 1}, "taken"),
        ({"name": "a", "girth": "leg"}, "girth and at"),
        ({"name": "a", "girth": "leg", "at": 0.8}, "above the legs"),
        ({"name": "a", "girth": "torso", "at": 1.0}, "above the body"),
        ({"name": "a", "along": [0, 10**7]}, "past the last"),
    ],
)
def test_a_measurement_that_cannot_be_taken_is_refused(tmp_path, own, message):
    write_obj(tmp_path / "body.obj", people()[0][0], people()[1])
    with pytest.raises(raybody.InputError, match=message):
        raybody.measure(tmp_path / "body.obj", overrides={"space.measurements": [own]})


@pytest.mark.slow
def test_a_starter_body_gets_the_tapes_of_the_default_space(tmp_path):
    raybody.space(out=tmp_path / "space")
    shape = Template.read(Artifact.open(tmp_path / "space")).shape
    coefficients = np.random.default_rng(0).normal(0, shape.deviations, (3, shape.components))
    for body in shape.vertices(coefficients, np.array([1.55, 1.7, 1.9])):
        write_obj(tmp_path / "body.obj", body, shape.faces)
        alone, by_space = (centimetres(tmp_path / "body.obj", space=space) for space in (None, tmp_path / "space"))
        assert alone == pytest.approx(by_space, abs=0.2)
