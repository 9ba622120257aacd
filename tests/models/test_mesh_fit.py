"""The mesh is moved until the real tapes, laid on it, give the numbers."""

import numpy as np
import pytest
import torch

import raybody
from raybody.bodies.space import HeldOut
from raybody.bodies.template import Template
from raybody.models.body_model import BodyModel
from raybody.models.mesh_fit import MeshFit
from raybody.models.summary import Output, Tape
from raybody.prediction.answers import Answer
from raybody.prediction.mesh import AnswerMesh
from raybody.recipe.measurements import AS_LABELLED, MAIN_GIRTHS
from raybody.runtime.artifact import Artifact
from raybody.training.on_people.definitions import carry_over


@pytest.fixture(scope="module")
def template(space):
    return Template.read(Artifact.open(space))


@pytest.fixture(scope="module")
def shapes(space, template):
    people = HeldOut.read(Artifact.open(space), "test")
    return template.shape.project(people.vertices / people.heights[:, None, None]), people.heights


def outputs_of(template, **labels):
    own = {name: Output(unit="cm", definition="", interval=None) for name in template.measurements}
    return own | {
        name: Output(unit="cm", definition=AS_LABELLED, interval=None, follows=tape) for name, tape in labels.items()
    }


def tapes_on(template, coefficients, heights):
    return template.tapes.measure(template.shape.vertices(coefficients, heights))


def assert_agree(gaps):
    """The regression of so small a space is itself up to 2 cm from a searched tape, for a few bodies."""
    assert np.abs(gaps[:, :MAIN_GIRTHS]).max() < 0.01 and np.mean(np.abs(gaps) < 0.01) > 0.995


def test_anyones_body_is_moved_to_anothers_measurements(template, shapes):
    coefficients, heights = shapes
    wanted = tapes_on(template, coefficients, heights)
    fitted = MeshFit(template, outputs_of(template)).of(np.roll(coefficients, 1, axis=0), wanted, heights)
    assert_agree(tapes_on(template, fitted, heights) - wanted)


def test_a_saved_mesh_is_corrected_by_the_real_tapes(model, template, shapes):
    loaded, (coefficients, heights) = raybody.load_model(model), shapes
    wanted = tapes_on(template, coefficients, heights)
    for start, metres, height in zip(np.roll(coefficients, 1, axis=0), wanted, heights.tolist(), strict=True):
        mesh = AnswerMesh(loaded, Answer(start, 100 * metres, 0, False, [], []), height)
        assert template.tapes.measure(mesh.vertices[None])[0] == pytest.approx(metres, abs=0.01)


def test_a_body_is_not_bent_to_a_millimetre_of_noise(template, shapes):
    coefficients, heights = shapes
    wanted = template.regression(coefficients)[:, :-1] * heights[:, None]
    wanted += np.random.default_rng(0).uniform(-0.002, 0.002, wanted.shape)
    assert np.array_equal(MeshFit(template, outputs_of(template)).of(coefficients, wanted, heights), coefficients)


def test_the_other_measurements_move_with_a_label_so_that_one_body_has_them_all(template, shapes):
    """This firm's waist is our abdomen plus 3 cm, and its people are 4 cm stouter there than the network says."""
    outputs = outputs_of(template, waist=Tape(name="abdomen", offset_cm=3))
    model, names = BodyModel(torch.nn.Identity(), template, template.measurements), template.measurements
    head, waist, abdomen = model.measurement_head.requires_grad_(False), names.index("waist"), names.index("abdomen")
    head.own[:, waist], head.offsets[waist] = head.own[:, abdomen], 0.07 / head.scale[waist]
    carry_over(model, outputs)

    coefficients, heights = shapes
    before = template.regression(coefficients)[:, :-1]
    printed = head(*map(torch.tensor, (coefficients, before, heights))).numpy()
    assert printed[:, abdomen] - before[:, abdomen] * heights == pytest.approx(0.04, abs=1e-4)
    found = tapes_on(template, MeshFit(template, outputs).of(coefficients, printed, heights), heights)
    assert_agree(np.delete(found - printed, waist, axis=1))
    assert (found[:, waist] > before[:, waist] * heights + 0.02).all()
