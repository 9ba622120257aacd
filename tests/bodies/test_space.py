import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import raybody
from raybody.bodies.shape import Shape
from raybody.bodies.space import HeldOut, read_split
from raybody.bodies.split import split_people
from raybody.bodies.template import Template
from raybody.dataset.layout import Shard
from raybody.dataset.maker import ShardMaker
from raybody.meshes.axes import stand
from raybody.recipe.settings import BodySettings, SpaceSettings
from raybody.runtime.artifact import Artifact
from tests.support import SMALL, people, with_arms_raised


def stood(vertices, faces, **settings):
    return stand(
        vertices,
        faces,
        [str(i) for i in range(len(vertices))],
        BodySettings(**settings),
        np.ones(len(vertices), bool),
    )


@pytest.mark.parametrize("seed", range(8))
def test_units_axes_turns_and_offsets_are_found(seed):
    random = np.random.default_rng(seed)
    vertices, faces = people(12)
    units, scale = [("m", 1), ("cm", 100), ("mm", 1000), ("in", 1 / 0.0254)][seed % 4]
    turns = Rotation.from_euler("y", random.uniform(-180, 180, (12, 1)), degrees=True).as_matrix()
    axes = Rotation.create_group("O")[random.integers(24)].as_matrix()
    moved = (vertices @ turns @ axes + random.normal(0, 1, (12, 1, 3))) * scale

    expected, heights, _ = stood(vertices, faces)
    bodies, found_heights, frame = stood(moved.astype(np.float32), faces)
    assert frame.units == units
    assert np.abs(bodies - expected).max() < 2e-4
    assert np.allclose(found_heights, heights, atol=1e-4)


def test_the_turn_is_reported_and_can_be_given():
    vertices, faces = people(12)
    turned = (vertices @ Rotation.from_euler("y", 37, degrees=True).as_matrix().T).astype(np.float32)
    bodies, _, frame = stood(turned, faces)
    assert frame.turn_degrees == pytest.approx(37, abs=0.5)
    assert np.abs(stood(turned, faces, turn_degrees=37)[0] - bodies).max() < 0.003
    mean = bodies.mean(axis=0)
    assert mean[mean[:, 1] < 0.02, 2].max() > 1.5 * -mean[mean[:, 1] < 0.02, 2].min()  # the toes point to +Z


def test_what_is_no_standing_person_names_the_key():
    ball = trimesh.creation.icosphere(3)
    with pytest.raises(raybody.InputError, match=r"bodies\.up"):
        stood(np.float32([ball.vertices] * 5), ball.faces)


def test_a_person_keeps_their_part_as_others_come_and_go():
    ids = [f"person-{number}" for number in range(3000)]
    parts = split_people(ids, BodySettings())
    assert np.allclose([(parts == part).mean() for part in ("train", "validation", "test")], [0.7, 0.1, 0.2], atol=0.02)
    assert np.array_equal(split_people(ids[::-7], BodySettings()), parts[::-7])


@pytest.mark.parametrize("seed", range(20))
def test_a_tiny_set_has_someone_in_each_part(seed):
    assert sorted(split_people([f"{seed}-{n}" for n in range(5)], BodySettings())) == [
        "test",
        *["train"] * 3,
        "validation",
    ]


def test_components_are_the_principal_ones():
    vertices, faces = people(200)
    flat = vertices.reshape(200, -1).astype(np.float64)
    strengths = np.linalg.svd(flat - flat.mean(axis=0), compute_uv=False)
    held = np.cumsum(strengths**2) / (strengths**2).sum()
    shape, variance = Shape.fit(vertices, faces, SpaceSettings(variance=0.97))
    assert held[shape.components - 2] <= 0.97 < held[shape.components - 1] == pytest.approx(variance, abs=1e-5)
    shape, _ = Shape.fit(vertices, faces, SpaceSettings(components=30))
    components = shape.basis[1:].reshape(30, -1)
    assert np.allclose(components @ components.T, np.eye(30), atol=1e-4)
    assert np.allclose(shape.deviations * np.sqrt(199), strengths[:30], rtol=1e-3)
    with pytest.raises(raybody.InputError, match=r"space\.components=9"):
        Shape.fit(vertices[:5], faces, SpaceSettings(components=9))


def test_held_out_people_keep_their_meshes_and_shape_nothing(meshes, space, tmp_path):
    artifact, arrays = Artifact.open(space), dict(np.load(meshes))
    test = HeldOut.read(artifact, "test")
    originals = arrays["vertices"][[int(name[1:]) for name in test.ids]]
    assert np.allclose(np.ptp(test.vertices[..., 1], axis=1), np.ptp(originals[..., 1], axis=1), atol=1e-5)
    assert np.allclose(test.vertices.std(axis=1), originals.std(axis=1), atol=1e-4)

    arrays["vertices"][~np.isin(arrays["ids"], read_split(artifact)["train"])] *= np.float32([1.1, 1, 1.1])
    np.savez(tmp_path / "wider.npz", **arrays)
    raybody.space(tmp_path / "wider.npz", out=tmp_path / "space", overrides=SMALL)
    assert Artifact.open(tmp_path / "space").files["template.safetensors"] == artifact.files["template.safetensors"]
    with pytest.raises(raybody.InputError, match=r"bodies\.source"):
        raybody.space(tmp_path / "wider.npz", out=space, overrides=SMALL)


@pytest.mark.slow
def test_a_t_pose_gives_the_same_girths_and_fits_the_frame(space, tmp_path):
    template = Template.read(Artifact.open(space))
    vertices, faces = people(40)
    heights = np.ptp(vertices[..., 1], axis=1)[:, None, None]
    raised = with_arms_raised(vertices, template.rig, 66)
    assert np.ptp(raised[..., 0] / heights[..., 0], axis=1).min() > 0.85

    girths = []
    for name, bodies in {"a": vertices, "t": raised}.items():
        np.savez(tmp_path / f"{name}.npz", vertices=bodies, faces=faces, ids=np.arange(40))
        raybody.space(tmp_path / f"{name}.npz", out=tmp_path / name)
        girths.append(HeldOut.read(Artifact.open(tmp_path / name), "test").measurements)
    moved = dict(zip(template.measurements, np.abs(girths[0] - girths[1]).mean(axis=0), strict=True))
    assert max(moved[name] for name in ("waist", "hip", "thigh", "calf", "wrist", "inside_leg")) < 0.005
    assert moved["chest"] < 0.03  # it moves with the arms
    assert (
        ShardMaker(raybody.load_recipe("studio"), Artifact.open(tmp_path / "t"), "kernel").make(
            Shard("train", 0, 0, 64)
        )[1]
        == 0
    )
