import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

import raybody
from raybody.bodies.space import HeldOut
from raybody.dataset.reading import Dataset
from raybody.people.metadata import HEIGHT_ONLY


def test_errors_are_against_peoples_own_meshes(model, dataset):
    loaded, data = raybody.load_model(model), Dataset.open(dataset)
    rows, people = data.read("test"), HeldOut.read(data.artifact, "test")
    coefficients, lengths = loaded.body_model.infer(rows.contours, rows.metadata.only(HEIGHT_ONLY))
    coefficients = loaded.mesh_fit.of(coefficients, lengths, rows.metadata.height)
    meshes = np.repeat(people.vertices, 2, axis=0)
    distances = 100 * np.linalg.norm(
        loaded.template.shape.vertices(coefficients, rows.metadata.height) - meshes, axis=2
    )
    misses = 100 * (lengths - data.template.tapes.measure(meshes))[:, 0]

    result = raybody.evaluate(model, dataset)
    assert (result["samples"], result["people"]) == (len(meshes), len(people.ids))
    assert [result["vertex_mean_cm"], result["vertex_max_cm"]] == pytest.approx(
        [distances.mean(), distances.max(axis=1).mean()], rel=1e-3
    )
    expected = {"mae_cm": np.abs(misses).mean(), "bias_cm": misses.mean(), "p90_cm": np.quantile(np.abs(misses), 0.9)}
    assert {key: result["measurements"]["chest"][key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert result["vertex_mean_cm"] < 0.5 * result["height_only"]["vertex_mean_cm"]

    bmi = (people.weights / people.heights**2).repeat(2)
    groups = result["by_bmi"]["25 to 30"], result["by_sex"]["f"]
    for group, chosen in zip(groups, [(bmi > 25) & (bmi <= 30), people.sexes.repeat(2) > 0], strict=True):
        assert group["measurements"]["chest"]["mae_cm"] == pytest.approx(np.abs(misses[chosen]).mean(), abs=1e-3)
    assert sum(group["samples"] for group in result["by_bmi"].values()) == len(meshes)


def test_a_report_replaces_a_report_and_nothing_else(model, dataset, tmp_path):
    for _ in range(2):
        result = raybody.evaluate(model, dataset, report=tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["measurements"] == result["measurements"]
    (tmp_path / "metrics.json").write_text("my own")
    with pytest.raises(raybody.InputError, match="new folder"):
        raybody.evaluate(model, dataset, report=tmp_path)
    assert (tmp_path / "metrics.json").read_text() == "my own"


def test_the_page_needs_no_other_file_and_users_text_stays_text(model, dataset, tmp_path):
    result = raybody.evaluate(shutil.copytree(model, tmp_path / '<script>"{{ 7 * 7 }}'), dataset, report=tmp_path / "r")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        texts.append,
    )
    parser.feed((tmp_path / "r/report.html").read_text())
    links = [value for _, attributes in tags for key, value in attributes.items() if key in ("src", "href")]
    assert len(links) == 7 and all(link.startswith("data:image/png") for link in links)
    assert "script" not in dict(tags) and f"Errors of {result['model']}" in texts
    assert f"{result['measurements']['wrist']['p90_cm']:.2f}" in texts
