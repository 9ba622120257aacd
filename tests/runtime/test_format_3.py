"""A registry that a release of format 3 stored, with its space, phone dataset and model, and what it answered.

Its people are eight of that release's starter bodies.
"""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import raybody
from raybody.bodies.space import HeldOut
from raybody.runtime.artifact import Artifact, flatten
from tests.runtime.released import assert_same_but_wider, folders_of, unpack
from tests.support import write_obj

pytestmark = pytest.mark.usefixtures("trains_here")

NO_RAY = "127.0.0.1:9"


@pytest.fixture
def old(tmp_path):
    answers = unpack(3, tmp_path)
    return SimpleNamespace(folder=tmp_path, **folders_of(tmp_path / "registry"), **answers)


def test_it_opens_whole_and_answers_as_it_did(old):
    assert all(raybody.inspect(folder, verify=True)["faults"] == {} for folder in (old.space, old.dataset, old.model))
    body = raybody.predict(old.registry, old.folder / "front.png", old.folder / "side.png", height=172, weight=70)
    body.save_picture(old.folder / "body.png")
    found = body.to_json()
    assert list(found["measurements"]) == list(old.predict["measurements"]) and found["angles"] == {}
    for name, figures in old.predict["measurements"].items():
        assert_same_but_wider(found["measurements"][name], figures)


def test_its_space_measures_as_it_did_and_says_that_it_should_be_made_again(old):
    people = HeldOut.read(Artifact.open(old.space), "test")
    write_obj(old.folder / "body.obj", people.vertices[0], np.load(old.folder / "people.npz")["faces"])
    found = raybody.measure(old.folder / "body.obj", space=old.space)["measurements"]
    assert [own["cm"] for own in list(found.values())[1:-1]] == pytest.approx(100 * people.measurements[0], abs=0.15)
    for result in raybody.inspect(old.space), raybody.space(out=old.space, overrides=old.settings):
        assert "Make the space again" in result["warnings"][0]
    (old.space / "test.safetensors").unlink()
    with pytest.raises(raybody.InputError, match="earlier release"):
        raybody.space(out=old.space, overrides=old.settings)


def test_its_phone_dataset_counts_as_finished_but_gets_no_rows_of_another_capture(old):
    keys = flatten(raybody.inspect(old.dataset)["recipe"])
    assert raybody.generate(old.space, out=old.dataset, overrides=keys, address=NO_RAY)["rows"]["train"] == 32
    with pytest.raises(raybody.InputError, match="earlier release"):
        raybody.generate(old.space, out=old.dataset, overrides=keys | {"dataset.samples": 64}, address=NO_RAY)
    assert raybody.inspect(old.dataset, verify=True)["faults"] == {}


@pytest.mark.slow
def test_its_registry_gets_a_new_space_and_keeps_its_version(old, cluster):
    result = raybody.retrain("phone", registry=old.registry, overrides=old.settings, address=cluster.address)
    assert result["version"]["number"] == 2 and result["version"]["validation"]["current_cm"] > 0
    formats = [json.loads(plan.read_text())["format"] for plan in old.registry.glob("spaces/*/plan.json")]
    assert sorted(formats) == [3, 4]
