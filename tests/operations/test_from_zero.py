"""The recipes in jobs/, scaled down, on a cluster that starts with no nodes and shares nothing but S3."""

import json
import time

import pytest

import raybody
from raybody.runtime.cluster import Cluster
from raybody.runtime.placement import Workers
from raybody.runtime.storage import Location
from tests.autoscaling import IDLE_SECONDS, AutoscalingCluster
from tests.servers import kill_family, suspended
from tests.support import (
    JOBS,
    command,
    descendants,
    is_alive,
    require_egl,
    run_command,
    saved_step,
    shard_hashes,
    started,
    succeeds,
    wait_for,
)

pytestmark = pytest.mark.slow

ROOT = "s3://bodies/from-zero"
SCALED_DOWN = {"bodies.source": f"{ROOT}/people.npz", "space.components": 8, "capture.points": 81}
SCALED_DOWN |= {"dataset.samples": 96, "dataset.workers": 1, "dataset.gpus": 0, "dataset.held_out_views": 1}
SCALED_DOWN |= {"train.workers": 1, "train.gpus": 0, "train.batch": 32, "train.epochs": 10}
SCALED_DOWN |= {"model.width": 64, "model.channels": 24}
LARGE = SCALED_DOWN | {"dataset.samples": 640, "dataset.shard_rows": 32, "dataset.workers": 2}


@pytest.fixture(scope="module")
def cloud(s3, meshes, tmp_path_factory):
    require_egl()
    Location.at(f"{ROOT}/people.npz").publish(meshes.read_bytes())
    folder, hiding = tmp_path_factory.mktemp("cloud"), tmp_path_factory.mktemp("head-only")
    with AutoscalingCluster(folder, hiding) as cluster, pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.client_variables.items():
            patch.setenv(name, value)
        yield cluster


@pytest.fixture
def new_nodes(cloud):
    """Gives the types of the nodes that have started during the test. None is up before it, or after it."""
    assert not cloud.machines()
    before = len(cloud.boots())
    yield lambda: cloud.boots()[before:]
    cloud.sold_out.unlink(missing_ok=True)
    wait_for(lambda: not cloud.machines(), seconds=60)


def submitted(cloud, job, out, settings, *options):
    return started(command("submit", JOBS / job, "--address", cloud.url, "--out", out, *options, settings=settings))


def log_of(submitter):
    output, log = submitter.communicate(timeout=600)
    assert (submitter.returncode, "SUCCEEDED" in output) == (0, True), log
    return log


def both_nodes_with(cloud, title):
    def busy():
        return [node for node in cloud.machines() if descendants(node.pid, title)]

    wait_for(lambda: len(busy()) == 2)
    return busy()


def test_these_are_all_the_jobs():
    assert {path.stem for path in JOBS.iterdir()} == {"regenerate", "train", "finetune", "retrain-monthly"}


def test_regenerate_loses_a_node_and_makes_the_shards_of_a_local_run(cloud, new_nodes, cluster, tmp_path):
    out = f"{ROOT}/regenerated"
    log_of(submitted(cloud, "regenerate.yaml", out, LARGE, "--stage=space"))
    assert new_nodes() == []
    submitter = submitted(cloud, "regenerate.yaml", out, LARGE, "--stage=generate")
    wait_for(lambda: Location.at(f"{out}/dataset/train").children())
    lost, spared = both_nodes_with(cloud, "ray::MapWorker")
    # The other actor could else finish the work before the loss is noticed, and no new node would be needed.
    with suspended(descendants(spared.pid, "ray::MapWorker")):
        kill_family(lost.pid)
        wait_for(lambda: len(new_nodes()) > 2)
    assert "Waiting for 2 workers of 1 CPU each to render" in log_of(submitter)
    assert new_nodes() == ["render"] * 3

    local = raybody.generate(
        f"{out}/space", out=tmp_path, recipe=JOBS / "regenerate.yaml", overrides=LARGE, address=cluster.address
    )
    assert local["renderer"] == "egl" and shard_hashes(f"{out}/dataset") == shard_hashes(tmp_path)


def test_train_loses_a_node_and_keeps_the_other_until_a_new_one_comes(cloud, new_nodes):
    out = f"{ROOT}/trained"
    settings = SCALED_DOWN | {"train.workers": 2, "train.epochs": 150, "train.checkpoint_seconds": 0.5}
    submitter = submitted(cloud, "train.yaml", out, settings)
    wait_for(lambda: saved_step(f"{out}/model") > 20)
    trainers = both_nodes_with(cloud, "ray::RayTrainWorker")
    cloud.sold_out.touch()
    kill_family(trainers[0].pid)
    assert any("room for 1" in line and "to train" in line for line in after(submitter.stderr, "will start again"))
    time.sleep(2 * IDLE_SECONDS)
    assert is_alive(trainers[1])
    cloud.sold_out.unlink()

    assert "from height alone" in log_of(submitter)
    assert new_nodes() == ["render", "train", "train", "train"]
    model = raybody.inspect(f"{out}/model", verify=True)
    assert (model["name"], model["faults"], model["training"]["workers"]) == ("profile", {}, 2)
    assert model["training"]["started_at_steps"][1] > 20


def after(lines, text):
    next(line for line in lines if text in line)
    return lines


def test_finetune(cloud, new_nodes, phone_model):
    for path in filter(lambda path: path.is_file(), phone_model.rglob("*")):
        Location.at(f"{ROOT}/base/{path.relative_to(phone_model)}").publish(path.read_bytes())
    settings = SCALED_DOWN | {"model.base": f"{ROOT}/base", "capture.points": 648}
    log_of(submitted(cloud, "finetune.yaml", f"{ROOT}/few", settings))
    assert new_nodes() == ["render", "train"]
    assert "base model" in json.loads(Location.at(f"{ROOT}/few/model/plan.json").read())["inputs"]


def test_a_tick_of_retraining_and_one_that_needs_no_node(cloud, new_nodes):
    # Without these keys, the first node of each role shows whether there are GPUs.
    settings = SCALED_DOWN | {"dataset.gpus": "null", "dataset.workers": "null", "train.gpus": "null"}
    for status in ("promoted", "unchanged"):
        assert status in log_of(
            submitted(cloud, "retrain-monthly.yaml", f"{ROOT}/registry", settings, "--stage=retrain")
        )
        assert new_nodes() == ["render", "train"]
    assert raybody.versions(f"{ROOT}/registry")["current"] == 1


def test_the_pool_grows_on_a_warm_cluster(cloud, new_nodes, space, tmp_path):
    settings = {"dataset.samples": 10_000, "dataset.shard_rows": 512}
    words = command("generate", "--space", space, "--out", tmp_path, "--address", cloud.address, settings=settings)
    with Cluster(cloud.address, wait_minutes=2).connect() as another_job, another_job.reserving(Workers("render", 1)):
        driver = started(words)
        wait_for(lambda: (tmp_path / "plan.json").exists())
    both_nodes_with(cloud, "ray::MapWorker")
    succeeds(driver)
    assert new_nodes() == ["render"] * 2


def test_a_request_that_is_never_met_ends_at_the_limit(cloud, new_nodes, space):
    settings = {"dataset.gpus": 0.5, "dataset.workers": 2, "cluster.wait_minutes": 0.1}
    out = f"{ROOT}/never"
    done = run_command("generate", "--space", space, "--out", out, "--address", cloud.address, settings=settings)
    assert (done.returncode, new_nodes()) == (1, []), done.stderr
    assert "Gave up after cluster.wait_minutes=0.1 of waiting for 2 workers of 1 CPU and 0.5 GPU" in done.stderr
    assert "limits allow no more" in done.stderr
