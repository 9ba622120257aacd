"""What several tests share."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from scipy.spatial.transform import Rotation

from raybody.anatomy.rig import ARM, JOINTS
from raybody.bodies import starter
from raybody.recipe.loading import load_recipe
from raybody.runtime.artifact import digest
from raybody.runtime.storage import Location
from raybody.silhouette.egl_devices import device_index
from raybody.silhouette.renderer import RendererUnavailable
from raybody.training.checkpoint import Checkpoint
from raybody.training.loop import Worker

JOBS, EXAMPLES, DOCS = (Path(__file__).parents[1] / name for name in ("jobs", "examples", "docs"))
PHONE = {
    "space.components": 24,
    "dataset.samples": 6000,
    "dataset.shard_rows": 512,
    "dataset.workers": 2,
    "model.features": 96,
    "model.width": 64,
    "train.epochs": 4,
    "train.batch": 128,
}
SMALL = load_recipe("studio").changes() | PHONE


_starter = functools.cache(starter.read_scans)


@functools.cache
def people(count=60):
    """Some starter bodies, in metres, and their faces."""
    scans = _starter()
    return scans.vertices[:count].copy(), scans.faces


def with_arms_raised(vertices, rig, degrees):
    raised = vertices.copy()
    for side, sign in (("left", 1), ("right", -1)):
        shoulder = (rig.anchors[JOINTS.index(f"{side}_shoulder")] @ vertices)[:, None]
        share = rig.skinning[:, [JOINTS.index(f"{side}_{joint}") for joint in ARM]].sum(axis=1, keepdims=True)
        lift = Rotation.from_euler("z", sign * degrees * share, degrees=True).as_matrix()
        raised += np.einsum("vij,bvj->bvi", lift - np.eye(3), vertices - shoulder)
    return raised


def write_obj(path, vertices, faces):
    with path.open("w") as file:
        np.savetxt(file, vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, faces + 1, "f %d %d %d")


def numbered_backward(vertices, faces):
    """So that `measure` does not know a starter body, and has to find its landmarks."""
    return vertices[::-1], len(vertices) - 1 - faces


def unavailable(reason):
    """Users may lack a system package. CI must not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_egl():
    try:
        device_index(gpu=False)
    except RendererUnavailable as error:
        unavailable(str(error))


def with_own_disk(folder, size="64m"):
    """Words to put before a command, which then finds a small, empty disk at the folder."""
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    words = ["unshare", "--mount", "--map-root-user", "sh", "-c", mount, folder]
    if not shutil.which("unshare") or subprocess.run([*words, "true"], check=False).returncode:
        unavailable("this machine allows no private mounts")
    return words


def command(*words, settings=None):
    overrides = [f"--set={key}={value}" for key, value in (settings or {}).items()]
    return [sys.executable, "-m", "raybody", *map(str, words), *overrides]


def plain_environment():
    """Without the variables of the tests' clusters."""
    return {name: value for name, value in os.environ.items() if not name.startswith("RAY_") or "niceness" in name}


def run_command(*words, settings=None):
    return subprocess.run(command(*words, settings=settings), capture_output=True, text=True, timeout=600, check=False)


def wait_for(condition, seconds=600):
    """The limit only ends a hang: a wait may span several stages, while other clusters share the cores."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.05)
    return found


def descendants(pid, title=""):
    """The processes below one that a test started, whose title holds a text."""
    found = []
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [child] * (title in " ".join(child.cmdline()))
    return found


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def started(words, **options):
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def succeeds(process):
    output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return output


def killed_with_its_workers(driver, cluster):
    driver.kill()
    driver.communicate()
    wait_for(lambda: not cluster.workers("ray::RayTrainWorker") and not cluster.workers("ray::MapWorker"))


def saved_step(model):
    return Checkpoint.read(Location.at(model) / ".work").step


def shard_hashes(dataset):
    """From the files themselves, not from the manifest."""
    location = Location.at(dataset)
    return {name: digest((location / name).read()) for name in location.sizes() if name.endswith(".parquet")}


@contextlib.contextmanager
def training_here():
    """Runs the real loop in this process, for tests that are not about Ray Train, whose start takes ten seconds."""

    def launch(job, cluster, steps):
        torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
        try:
            Worker(job, torch.device("cpu")).run()
        finally:
            torch.distributed.destroy_process_group()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        patch.setattr("raybody.training.launch.launch", launch)
        yield
