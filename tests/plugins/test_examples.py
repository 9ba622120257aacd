"""The files in examples/, as their own docstrings say to run them."""

import json
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import onnxruntime
import pyarrow.parquet as pq
import pytest
import safetensors.numpy

import raybody
from tests.servers import free_port
from tests.support import EXAMPLES, PHONE, run_command, started, succeeds

pytestmark = pytest.mark.slow

BOTH = "--plugin", EXAMPLES / "own_model.py", "--plugin", EXAMPLES / "own_capture.py"
OWN = PHONE | {"model.name": "example", "capture.kind": "example", "model.channels": 16, "dataset.samples": 3000}


def succeeded(*words, settings=None):
    done = run_command(*words, settings=settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def own_run(meshes, cluster, tmp_path_factory):
    """Both examples at once, on two workers of a cluster that cannot import them."""
    out, settings = tmp_path_factory.mktemp("own"), OWN | {"bodies.source": meshes, "train.workers": 2}
    return out, succeeded("run", "quickstart", *BOTH, "--out", out, "--address", cluster.address, settings=settings)


def test_each_is_under_fifty_lines():
    lengths = {path.name: len(path.read_text().splitlines()) for path in EXAMPLES.glob("*.py")}
    assert lengths.keys() == {"own_model.py", "own_capture.py", "own_loop.py"} and max(lengths.values()) < 50


def test_the_model_learns_from_the_capture_and_the_printed_command_works(own_run):
    out, printed = own_run
    errors = json.loads((out / "report/metrics.json").read_text())
    assert errors["measurements"]["waist"]["mae_cm"] < 0.4 * errors["height_only"]["measurements"]["waist"]["mae_cm"]
    assert pq.read_schema(out / "dataset/train/part-0000000.parquet").names[-2:] == ["off_mark_m", "weight_error_kg"]
    assert raybody.inspect(out / "model")["recipe"]["model"] == {"name": "example", "channels": 16}
    body = json.loads(subprocess.check_output([*shlex.split(printed.splitlines()[-1]), "--json"]))
    assert body["warnings"] == [] and 90 < body["measurements"]["chest"]["cm"] < 120


def test_its_model_needs_its_own_plugin_and_not_that_of_the_capture(own_run):
    out, _ = own_run
    words = "evaluate", out / "model", "--data", out / "dataset"
    done = run_command(*words)
    assert (done.returncode, "--plugin" in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)
    assert "Mean error on" in succeeded(*words, *BOTH[:2])


def test_its_model_is_exported_and_fine_tuned(own_run, cluster, tmp_path):
    out, _ = own_run
    masks = [out / f"report/example-{view}.png" for view in ("front", "side")]
    succeeded("export", out / "model", "--onnx", tmp_path / "own.onnx", *BOTH[:2])
    inputs = {"contours": raybody.contours(*masks, like=out / "model")[None]}
    inputs |= {name: np.float32([value]) for name, value in {"height_cm": 172, "weight_kg": 0, "sex": 0}.items()}
    centimetres = onnxruntime.InferenceSession(tmp_path / "own.onnx").run(None, inputs)[0][0]
    body = json.loads(succeeded("predict", out / "model", *masks, "--height=172", "--json", *BOTH[:2]))
    assert centimetres == pytest.approx([own["cm"] for own in body["measurements"].values()], abs=0.02)

    how = "--data", out / "dataset", "--out", tmp_path / "tuned", "--address", cluster.address
    succeeded("finetune", out / "model", *how, *BOTH[:2], settings={"train.epochs": 1})
    before, after = (
        safetensors.numpy.load_file(f / "weights.safetensors") for f in (out / "model", tmp_path / "tuned")
    )
    unchanged = {name.partition(".")[0] for name in before if np.array_equal(before[name], after[name])}
    assert "convolutions" in unchanged and not unchanged & {"dense", "head"}


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_loop_learns_the_waist(dataset, ranks):
    place = {"WORLD_SIZE": str(ranks), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    variables = [{"RANK": str(rank), "GLOO_SOCKET_IFNAME": "lo"} | place if ranks > 1 else {} for rank in range(ranks)]
    processes = [
        started([sys.executable, EXAMPLES / "own_loop.py", dataset], env=os.environ | own) for own in variables
    ]
    waists = np.array([float(row["measurements_cm"][1]) for row in raybody.ContourDataset(dataset, "validation")])
    for output in map(succeeds, processes):
        errors = [float(error) for error in re.findall(r"off by (\S+) cm", output)]
        assert len(errors) == 3 and errors[-1] < 0.4 * np.abs(waists - np.median(waists)).mean()
