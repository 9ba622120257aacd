"""The recipes in jobs/, scaled down to a CPU."""

import shlex
from pathlib import Path

import pytest

import raybody
from tests.servers import free_port
from tests.support import require_egl

JOBS = Path(__file__).parents[2] / "jobs"
SCALED_DOWN = {"dataset.samples": 96, "dataset.workers": 1, "dataset.gpus": 0, "dataset.held_out_views": 1}
SCALED_DOWN |= {"capture.points": 81, "train.workers": 1, "train.gpus": 0, "train.batch": 32, "train.epochs": 10}
SCALED_DOWN |= {"model.width": 64, "model.channels": 24}


@pytest.mark.usefixtures("trains_here")
def test_every_job_runs(meshes, cluster, tmp_path):
    require_egl()
    assert {path.stem for path in JOBS.iterdir()} == {"regenerate", "train", "finetune", "retrain-monthly"}
    small = {"overrides": SCALED_DOWN | {"bodies.source": meshes, "space.components": 8}, "address": cluster.address}
    for stage in ("space", "generate"):
        result = raybody.run(JOBS / "regenerate.yaml", out=tmp_path / "large", stage=stage, **small)
    assert result["dataset"]["renderer"] == "egl"
    assert raybody.run(JOBS / "train.yaml", out=tmp_path / "large", **small)["model"]["name"] == "profile"
    assert (
        raybody.retrain(JOBS / "retrain-monthly.yaml", registry=tmp_path / "registry", **small)["status"] == "promoted"
    )
    small["overrides"] |= {"model.base": tmp_path / "large/model"}
    assert raybody.run(JOBS / "finetune.yaml", out=tmp_path / "few", **small)["model"]["name"] == "profile"


def test_a_dry_run_gives_the_plan_and_contacts_nothing(phone_model):
    nowhere = f"http://127.0.0.1:{free_port()}"
    plan = raybody.submit(JOBS / "train.yaml", address=nowhere, out="s3://my-bucket/a b;c", dry_run=True)
    real = raybody.inspect(phone_model.parent / "phone-dataset")
    assert (plan["rows"], plan["shards"], plan["resources"]["train"]["workers"]) == (50_000_000, 6104, 8)
    assert plan["bytes"] / plan["rows"] == pytest.approx(real["bytes"] / sum(real["rows"].values()), rel=0.1)
    words = shlex.split(plan["entrypoint"])
    assert words[4:8] == ["run", "phone", "--out", "s3://my-bucket/a b;c"]
    assert raybody.load_recipe("phone", [word[6:] for word in words[8:]]) == raybody.load_recipe(JOBS / "train.yaml")
    with pytest.raises(raybody.InputError, match="Nothing answers"):
        raybody.submit("quickstart", address=nowhere, out="s3://my-bucket/x")
