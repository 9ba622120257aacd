import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from raybody.bodies.sections import loops
from raybody.bodies.tape import girths, hull_perimeters, volumes, wound_outward
from raybody.bodies.template import Template
from raybody.runtime.artifact import Artifact


def test_a_tape_takes_the_convex_hull():
    points = np.random.default_rng(0).normal(size=(50, 40, 2))
    points[25:] = points[25:].round()  # repeated and collinear points
    assert np.allclose(hull_perimeters(points), [ConvexHull(cloud).area for cloud in points])


def test_a_path_follows_the_body():
    cylinder = trimesh.creation.cylinder(radius=0.15, segment=[[0, 0, 0], [0, 1, 0]], sections=256)
    (ring,) = loops(cylinder.faces, cylinder.vertices[:, 1], 0.3)
    assert np.allclose(
        girths(ring, np.stack([cylinder.vertices, 2 * cylinder.vertices])), [0.3 * np.pi, 0.6 * np.pi], rtol=1e-4
    )


def test_any_winding_is_turned_outward():
    ball = trimesh.creation.icosphere(2)
    flipped = np.where(np.random.default_rng(0).random((len(ball.faces), 1)) < 0.7, ball.faces[:, ::-1], ball.faces)
    vertices = np.array(ball.vertices)
    assert volumes(vertices[None], wound_outward(vertices, flipped))[0] == pytest.approx(ball.volume)


def test_tapes_lie_in_order_around_the_torso_alone(space):
    template = Template.read(Artifact.open(space))
    chest, waist, hip = (path.on(template.shape.mean) for path in template.tapes.paths.values())
    assert 0.74 > chest[0, 1] > 0.68 > waist[0, 1] > 0.58 > hip[0, 1] > 0.46
    assert max(np.abs(ring[:, 0]).max() for ring in (chest, waist, hip)) < 0.125
