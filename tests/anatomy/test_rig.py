import numpy as np
import pytest
import trimesh

from raybody.anatomy.landmarks import Anatomy
from raybody.anatomy.rig import JOINTS, Rig
from raybody.anatomy.surface import Surface
from raybody.bodies.template import Template
from raybody.meshes.sections import edges_of
from raybody.runtime.artifact import Artifact
from tests.support import people, with_arms_raised


@pytest.fixture(scope="module")
def template(space):
    return Template.read(Artifact.open(space))


def is_inside(points, body, faces):
    """By the solid angle that the surface fills."""
    a, b, c = np.moveaxis(
        trimesh.unitize((body[faces] - points[:, None, None]).reshape(-1, 3)).reshape(len(points), -1, 3, 3), 2, 0
    )
    angles = np.arctan2((a * np.cross(b, c)).sum(axis=-1), 1 + (a * b + b * c + c * a).sum(axis=-1))
    return angles.sum(axis=1) > np.pi


def test_the_joints_lie_inside_every_body(template):
    vertices, faces = people(20)
    assert all(is_inside(template.rig.anchors @ body, body, faces).all() for body in vertices)


def test_the_weights_are_smooth_and_keep_the_hands_off_the_hips(template):
    skinning, mean, edges = template.rig.skinning, template.shape.mean, edges_of(template.shape.faces)
    assert skinning.min() >= 0 and np.allclose(skinning.sum(axis=1), 1, atol=1e-5)
    steps = np.abs(np.diff(skinning[edges], axis=1)).max(axis=(1, 2))
    assert (steps < 0.05 + 150 * np.linalg.norm(np.diff(mean[edges], axis=1), axis=(1, 2))).all()
    low, is_hand = mean[:, 1] < 0.55, np.abs(mean[:, 0]) > 0.15
    assert np.array_equal(template.rig.share("shoulder", "elbow", "wrist")[low].round(3), is_hand[low])


@pytest.mark.parametrize("degrees", [-12, 25, 66])
def test_any_a_pose_or_t_pose_gets_the_same_joints(template, degrees):
    body = with_arms_raised(template.shape.mean[None], template.rig, degrees)[0]
    faces = template.shape.faces[np.random.default_rng(0).random(len(template.shape.faces)) > 0.01]  # with holes
    found = Rig.find(Anatomy(Surface(body, faces))).anchors @ body
    misses = dict(zip(JOINTS, np.linalg.norm(found - template.rig.anchors @ body, axis=1), strict=True))
    assert max(misses.values()) < 0.025, misses
