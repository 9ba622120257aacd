"""A folder of each kind that a release of format 2 stored, and what that release answered.

`registry` holds a space, a phone dataset, a `profile` model and one that was tuned on `table.csv`. `studio` is the
folder of a run with `mlp`. Every person in them is a starter body.
"""

import json
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

import raybody
from raybody.dataset import receipts
from raybody.runtime.artifact import Artifact, Draft
from raybody.runtime.storage import Location
from tests.runtime.released import assert_same_but_wider, unpack

pytestmark = pytest.mark.usefixtures("trains_here")

NO_RAY = "127.0.0.1:9"


@pytest.fixture
def old(tmp_path):
    answers = unpack(2, tmp_path)
    return SimpleNamespace(folder=tmp_path, masks=[tmp_path / f"masks/0{view}.png" for view in "fs"], **answers)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_folder_opens_whole(old):
    results = [raybody.inspect(plan.parent, verify=True) for plan in old.folder.rglob("plan.json")]
    assert sorted(result["kind"] for result in results) == [
        *["dataset"] * 2,
        *["model"] * 4,
        "segmenter",
        *["space"] * 2,
    ]
    assert all(result["faults"] == {} for result in results)


@pytest.mark.parametrize("model", ["registry", "studio/model", "autoencoder"])
def test_a_model_answers_as_it_did(old, model):
    found = raybody.predict(old.folder / model, *old.masks, height=172, weight=70).to_json()
    expected = old.predict[model]
    assert (list(found["measurements"]), found["warnings"]) == (list(expected["measurements"]), expected["warnings"])
    for name, figures in expected["measurements"].items():
        assert_same_but_wider(found["measurements"][name], figures)


def test_a_model_scores_as_it_did(old, tmp_path):
    result = raybody.evaluate(old.folder / "studio/model", old.folder / "studio/dataset", report=tmp_path / "report")
    assert {name: own["mae_cm"] for name, own in result["measurements"].items()} == pytest.approx(
        old.evaluate, abs=1e-3
    )


@pytest.mark.slow
def test_its_segmenter_finds_the_same_mask_and_counts_as_finished(old):
    from raybody.segmentation.masking import mask_of

    segmenter, before = old.folder / "segmenter", contents(old.folder)
    assert mask_of(old.folder / "photos/0.png", "", segmenter).sum() == pytest.approx(old.segmented_pixels, abs=2)
    raybody.train(
        photos=old.folder / "photos/photos.csv", out=segmenter, overrides=old.segmenter_settings, address=NO_RAY
    )
    assert contents(old.folder) == before


def test_its_stages_count_as_finished_whatever_the_keys_of_other_models_say(old):
    run, before = old.folder / "studio", contents(old.folder)
    how = {"recipe": "studio", "overrides": old.settings | {"model.channels": 96, "phone.skirts": 1}}
    raybody.space(out=run / "space", **how)
    raybody.generate(run / "space", out=run / "dataset", **how, address=NO_RAY)
    raybody.train(run / "dataset", out=run / "model", **how, address=NO_RAY)
    how["overrides"] |= old.autoencoder_settings
    raybody.train(run / "dataset", out=old.folder / "autoencoder", **how, address=NO_RAY)
    assert contents(old.folder) == before
    with pytest.raises(raybody.InputError, match=r'model\.name="mlp", not "autoencoder"\. Use'):
        raybody.train(run / "dataset", out=run / "model", **how, address=NO_RAY)


def test_a_lost_shard_is_made_again_with_the_same_rows(old, cluster):
    space, dataset = old.folder / "studio/space", old.folder / "studio/dataset"
    shard = dataset / "train/part-0000001.parquet"
    stored = pq.read_table(shard)
    shard.unlink()
    raybody.generate(space, out=dataset, recipe="studio", overrides=old.settings, address=cluster.address)
    made = pq.read_table(shard)
    assert made.schema == stored.schema
    for name in set(made.column_names) - {"subject", "sex"}:
        new, earlier = (np.array(table[name].to_pylist(), float) for table in (made, stored))
        # Another processor may round a sum otherwise, and move a pixel, and with it a whole contour.
        assert np.isclose(new, earlier, atol=1e-4).mean() > (0.5 if name.endswith(("_x", "_y")) else 0.999), name


def test_a_dataset_that_is_finished_again_still_belongs_to_its_model(old, cluster):
    run = old.folder / "studio"
    fingerprint = json.loads((run / "dataset/manifest.json").read_text())["fingerprint"]
    dataset = Artifact.open(run / "dataset")
    receipts.write(dataset.location, "earlier", dataset.files)  # as a repair leaves it, if it is killed
    (run / "dataset/manifest.json").unlink()
    raybody.run("studio", out=run, overrides=old.settings, address=cluster.address)
    assert Artifact.open(run / "dataset").fingerprint == fingerprint


@pytest.mark.slow
def test_its_registry_compares_its_tuned_model_with_the_next_candidate(old, cluster):
    registry = old.folder / "registry"
    before = contents(registry / "models")
    how = {"registry": registry, "people": old.folder / "table.csv", "overrides": old.settings}
    result = raybody.retrain("phone", **how, address=cluster.address)
    assert result["version"]["validation"]["current_cm"] == pytest.approx(5.0822, abs=1e-3)
    assert before.items() < contents(registry / "models").items()


def test_its_tuned_model_gives_the_meshs_own_value_beside_each_label(old):
    model = raybody.load_model(old.folder / "registry")
    labelled = [name for name in model.template.measurements if model.outputs[name].definition == "as labelled"]
    assert labelled and model.defined_otherwise() == labelled


def test_a_fine_tuning_that_it_began_is_refused_by_name(old, tmp_path):
    tuned = raybody.load_model(old.folder / "registry").artifact
    (tmp_path / "plan.json").write_bytes((tuned.location / "plan.json").read())
    with pytest.raises(raybody.InputError, match="begun by an earlier release"):
        Draft(Location.at(tmp_path), tuned.plan).finished()
