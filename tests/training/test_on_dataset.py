import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from tensorboardX.proto.event_pb2 import Event

import raybody
from raybody.bodies.space import read_training_people
from raybody.dataset.reading import Dataset
from raybody.people.metadata import HEIGHT_ONLY
from raybody.runtime.artifact import Artifact
from tests.support import SMALL, people, require_egl

FUSION = SMALL | {"model.name": "fusion", "capture.points": 162, "dataset.samples": 384, "train.batch": 32}


def weights(model):
    return safetensors.numpy.load_file(model / "weights.safetensors")


@pytest.fixture(scope="module")
def fusion_run(meshes, cluster, tmp_path_factory):
    """End to end on `egl` with `fusion`, with more workers than shards."""
    require_egl()
    out = tmp_path_factory.mktemp("fusion")
    settings = FUSION | {
        "bodies.source": meshes,
        "dataset.renderer": "egl",
        "train.workers": 2,
        "train.learning_rate": 5e-4,
    }
    return out, raybody.run("studio", out=out, overrides=settings, address=cluster.address)


def test_the_fusion_cnn_learns_from_egl(fusion_run):
    _, result = fusion_run
    errors = result["evaluation"]
    assert result["dataset"]["renderer"] == "egl"
    assert result["model"]["training"]["workers"] == 2
    assert errors["measurements"]["waist"]["mae_cm"] < 0.6 * errors["height_only"]["measurements"]["waist"]["mae_cm"]


@pytest.mark.slow
def test_two_workers_take_the_steps_that_one_takes(dataset, model, cluster, tmp_path):
    settings = SMALL | {"train.workers": 2, "train.memory_gb": 0}  # and nothing is kept between epochs
    record = raybody.train(dataset, out=tmp_path, overrides=settings, address=cluster.address)["training"]
    assert (record["workers"], record["backend"]) == (2, "gloo")
    # The head starts at zero. A worker that missed the other's half of each batch would end far from here.
    alone, shared = weights(model)["head.weight"], weights(tmp_path)["head.weight"]
    assert np.linalg.norm(shared - alone) < 0.01 * np.linalg.norm(alone)
    assert raybody.evaluate(tmp_path, dataset)["vertex_mean_cm"] == pytest.approx(
        raybody.evaluate(model, dataset)["vertex_mean_cm"], rel=0.02
    )


@pytest.mark.usefixtures("trains_here")
def test_the_saved_model_is_the_best_on_validation_and_has_its_curves(dataset, cluster, tmp_path, monkeypatch):
    # The last step spoils the weights, so that the last epoch is not the best.
    monkeypatch.setattr("raybody.training.loop.learning_rate", lambda _, step, steps: 3e-3 if step < steps - 1 else 1.0)
    settings = SMALL | {"train.epochs": 4}
    record = raybody.train(dataset, out=tmp_path, overrides=settings, address=cluster.address)["training"]
    losses = [
        point["validation_loss"]
        for point in json.loads((tmp_path / "curves.json").read_text())
        if "validation_loss" in point
    ]
    assert record["best_epoch"] == np.argmin(losses) + 1 < len(losses) == 4

    model, rows = raybody.load_model(tmp_path), Dataset.open(dataset).read("validation")
    coefficients, lengths = model.body_model.infer(rows.contours, rows.metadata.only(HEIGHT_ONLY))
    vertices = np.linalg.norm(coefficients - rows.coefficients, axis=1) / np.sqrt(len(model.template.shape.mean))
    misses = np.average(
        np.abs(lengths - rows.measurements) / rows.metadata.height[:, None], axis=1, weights=[20] * 3 + [1] * 44
    )
    loss = 100 * (vertices.mean() + misses.mean())
    assert loss == pytest.approx(min(losses), rel=1e-3)

    data, logged = next((tmp_path / "tensorboard").iterdir()).read_bytes(), []
    while data:
        size = int.from_bytes(data[:8], "little")
        logged += [
            v.simple_value for v in Event.FromString(data[12 : 12 + size]).summary.value if v.tag == "validation_loss"
        ]
        data = data[16 + size :]
    assert logged == pytest.approx(losses)


def test_a_model_holds_no_one(model, space):
    files = {str(path.relative_to(model)): path.read_bytes() for path in model.rglob("*") if path.is_file()}
    assert sorted(name.split(".")[0] for name in files) == [
        "curves", "manifest", "plan", "rough", "template", "tensorboard/events", "weights"
    ]  # fmt: skip
    person = read_training_people(Artifact.open(space)).coefficients[0, :4].tobytes()
    assert not any(person in data or b'"p1"' in data for data in files.values())


def test_other_settings_or_data_are_refused(dataset, model, fusion_run):
    with pytest.raises(raybody.InputError, match=r"train\.epochs=4, not 5"):
        raybody.train(dataset, out=model, overrides=SMALL | {"train.epochs": 5})
    with pytest.raises(raybody.InputError, match="another dataset"):
        raybody.train(fusion_run[0] / "dataset", out=model, overrides=SMALL)


@pytest.mark.parametrize(("key", "value", "lack"), [("train.workers", 64, "has 4 CPU"), ("train.gpus", 1, "0 GPU")])
def test_what_the_cluster_can_never_give_is_refused(dataset, cluster, tmp_path, key, value, lack):
    with pytest.raises(raybody.InputError, match=f"{lack}.*{key}"):
        raybody.train(dataset, out=tmp_path / "model", overrides=SMALL | {key: value}, address=cluster.address)
    assert not (tmp_path / "model").exists()


@pytest.mark.slow
def test_a_loss_that_is_not_finite_stops_the_run(dataset, cluster, tmp_path):
    with pytest.raises(raybody.RaybodyError, match=r"not finite.*train\.learning_rate"):
        raybody.train(dataset, out=tmp_path, overrides=SMALL | {"train.learning_rate": 1e12}, address=cluster.address)
    assert not (tmp_path / "manifest.json").exists()


@pytest.fixture(scope="module")
def other_scans(cluster, tmp_path_factory):
    """A few other people, in another topology, with fewer components."""
    folder, (vertices, faces) = tmp_path_factory.mktemp("other"), people(240)
    vertices = np.concatenate([vertices[200:], vertices[200:, faces[:50]].mean(axis=2)], axis=1)
    middles = np.arange(len(vertices[0]) - 50, len(vertices[0]))
    split = [np.column_stack([faces[:50, side], faces[:50, (side + 1) % 3], middles]) for side in range(3)]
    np.savez(folder / "a.npz", vertices=vertices, faces=np.concatenate([*split, faces[50:]]), ids=np.arange(40))
    raybody.space(folder / "a.npz", out=folder / "space", overrides={"space.components": 12})
    for points in (162, 648):
        settings = {"capture.points": points, "dataset.samples": 512, "dataset.renderer": "kernel"}
        raybody.generate(
            folder / "space",
            out=folder / str(points),
            recipe="paper-transfer",
            overrides=settings,
            address=cluster.address,
        )
    return folder


@pytest.mark.parametrize(("name", "unfreeze"), [("mlp", False), ("fusion", False), ("fusion", True)])
@pytest.mark.usefixtures("trains_here")
def test_finetuning_freezes_the_blocks_unless_told_not_to(
    model, fusion_run, other_scans, cluster, tmp_path, name, unfreeze
):
    base, data, blocks = (
        (model, other_scans / "648", "residuals")
        if name == "mlp"
        else (fusion_run[0] / "model", other_scans / "162", "trunk")
    )
    result = raybody.finetune(
        base,
        data,
        out=tmp_path,
        overrides={"train.epochs": 3, "train.batch": 32, "train.unfreeze": unfreeze},
        address=cluster.address,
    )
    before, after = weights(base), weights(tmp_path)
    assert (result["name"], result["components"]) == (name, 12)
    assert {np.array_equal(before[key], after[key]) for key in before if key.startswith(blocks)} == {not unfreeze}
    held_out = Dataset.open(data)
    assert held_out.template.shape.outlier_score(held_out.read("test").coefficients).max() < result["oddness_limit"]
    errors = raybody.evaluate(tmp_path, data)
    assert errors["measurements"]["waist"]["mae_cm"] < 0.6 * errors["height_only"]["measurements"]["waist"]["mae_cm"]


def test_another_topology_has_no_vertex_errors_and_other_points_are_refused(model, other_scans, tmp_path):
    errors = raybody.evaluate(model, other_scans / "648", report=tmp_path / "report")
    assert errors["vertex_mean_cm"] is None and errors["measurements"]["hip"]["mae_cm"] < 2
    with pytest.raises(raybody.InputError, match=r"capture\.points=648"):
        raybody.finetune(model, other_scans / "162", out=tmp_path / "model")


def test_a_model_without_its_curves_is_still_finished(dataset, model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy", ignore=shutil.ignore_patterns("tensorboard", "curves.json"))
    result = raybody.train(dataset, out=copy, overrides=SMALL, address="127.0.0.1:9")  # it needs no Ray
    assert result["training"] == raybody.inspect(model)["training"]


def test_a_run_that_could_not_train_generates_nothing(meshes, space, cluster, tmp_path):
    shutil.copytree(space, tmp_path / "space")
    with pytest.raises(raybody.InputError, match=r"train\.workers"):
        raybody.run(
            out=tmp_path, overrides=SMALL | {"bodies.source": meshes, "train.workers": 9}, address=cluster.address
        )
    assert not (tmp_path / "dataset").exists()


def test_a_run_does_not_grow_the_dataset_of_its_model(meshes, model):
    with pytest.raises(raybody.InputError, match=r"dataset\.samples=6000, not 7000"):
        raybody.run(out=model.parent, overrides=SMALL | {"bodies.source": meshes, "dataset.samples": 7000})
