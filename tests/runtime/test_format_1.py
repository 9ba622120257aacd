"""A registry that a release of format 1 stored, with its space, dataset and model, and what that release answered.

Its people are six starter bodies.
"""

from types import SimpleNamespace

import pytest

import raybody
from tests.runtime.released import folders_of, unpack

pytestmark = pytest.mark.usefixtures("trains_here")


@pytest.fixture
def old(tmp_path):
    answers = unpack(1, tmp_path)
    how = {"recipe": "studio", "overrides": answers.pop("settings")}
    return SimpleNamespace(how=how, **folders_of(tmp_path / "registry"), **answers)


def test_it_opens_whole_and_answers_as_it_did(old, monkeypatch):
    assert all(raybody.inspect(folder, verify=True)["faults"] == {} for folder in (old.space, old.dataset, old.model))
    masks = [old.registry / f"versions/000001/report/example-{view}.png" for view in ("front", "side")]
    assert raybody.predict(old.registry, *masks, height=172).measurements == pytest.approx(old.predict, abs=0.02)
    monkeypatch.setattr("raybody.models.mesh_fit.TOLERANCE", 1)  # that release left the mesh as the network gave it
    result = raybody.evaluate(old.registry, old.dataset)
    assert result["vertex_mean_cm"] == pytest.approx(old.evaluate["vertex_mean_cm"], abs=1e-3)
    for name, errors in old.evaluate["measurements"].items():
        assert result["measurements"][name]["mae_cm"] == pytest.approx(errors["mae_cm"], abs=1e-3)


def test_its_stages_count_as_finished_and_its_dataset_grows(old, cluster, tmp_path):
    before = {path: path.read_bytes() for path in old.registry.rglob("*") if path.is_file()}
    raybody.space(out=old.space, **old.how)
    raybody.generate(old.space, out=old.dataset, **old.how, address="127.0.0.1:9")  # no Ray is needed
    raybody.train(old.dataset, out=old.model, **old.how, address="127.0.0.1:9")
    assert before == {path: path.read_bytes() for path in old.registry.rglob("*") if path.is_file()}

    old.how["overrides"] |= {"dataset.samples": 64}
    assert raybody.generate(old.space, out=old.dataset, **old.how, address=cluster.address)["rows"]["train"] == 64
    model = raybody.train(old.dataset, out=tmp_path / "model", **old.how, address=cluster.address)
    assert list(model["measurements"]) == ["chest", "waist", "hip"]


@pytest.mark.slow
def test_its_model_is_compared_with_the_next_candidate(old, cluster):
    result = raybody.retrain(registry=old.registry, **old.how, address=cluster.address)
    assert result["version"]["number"] == 2
    assert result["version"]["validation"]["current_cm"] == pytest.approx(3.6856, abs=1e-3)
