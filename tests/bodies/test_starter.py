import numpy as np
import pytest
import trimesh

from raybody.anatomy.norms import terms
from raybody.bodies import starter
from raybody.bodies.sexes import SEXES
from raybody.bodies.template import Template
from raybody.meshes.geometry import DENSITY, volumes
from raybody.runtime.artifact import Artifact

NAMES = "chest", "abdomen", "hip", "thigh", "neck", "wrist", "arm_length", "inside_leg"
# The means of ANSUR II: the height and the weight, and then those measurements.
ANSUR = {
    "f": ((1.628, 67.8), dict(zip(NAMES, (94.7, 86.1, 102.1, 61.6, 33.0, 15.5, 54.4, 78.2), strict=True))),
    "m": ((1.756, 85.5), dict(zip(NAMES, (105.9, 94.1, 102.0, 62.5, 39.8, 17.6, 59.3, 84.6), strict=True))),
}


def test_the_starter_bodies_are_compact_closed_adults():
    scans = starter.read_scans()
    mesh = trimesh.Trimesh(scans.vertices[0], scans.faces, process=False)
    heights = np.ptp(scans.vertices[..., 1], axis=1)
    bmi = volumes(scans.vertices, scans.faces) * DENSITY / heights**2
    assert len(starter.FILE.read_bytes()) <= 5e6
    assert 5000 <= len(mesh.vertices) <= 8000
    assert mesh.is_volume and mesh.body_count == 1
    assert heights.min() < 1.46 and heights.max() > 2.0
    assert bmi.min() < 17 and 24 < np.median(bmi) < 28 and bmi.max() > 52


@pytest.mark.parametrize("sex", ANSUR)
def test_they_measure_as_the_soldiers_of_their_height_and_weight_do(space, sex):
    scans, tapes = starter.read_scans(), Template.read(Artifact.open(space)).tapes
    bodies = scans.vertices[scans.sexes == SEXES[sex]]
    heights, weights = np.ptp(bodies[..., 1], axis=1), DENSITY * volumes(bodies, scans.faces)
    alike = weights / heights**2 < 35
    lines = np.linalg.lstsq(terms(heights, weights)[alike], 100 * tapes.measure(bodies[alike]))[0]
    (height, weight), usual = ANSUR[sex]
    found = dict(zip(tapes.measurements, (terms(np.array([height]), np.array([weight])) @ lines)[0], strict=True))
    assert {name: found[name] for name in usual} == pytest.approx(usual, abs=1)
