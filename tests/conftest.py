"""One real Ray, one real S3 server and one small run, shared by the tests."""

import contextlib
import os

import numpy as np
import pytest
import torch

import raybody
from raybody.bodies import starter
from raybody.bodies.sexes import sex_names
from raybody.training.loop import Worker
from tests.servers import RayCluster, Seaweed
from tests.support import PHONE, SMALL, people

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
with contextlib.suppress(ImportError):
    import triton  # noqa: F401  (it crashes if it is loaded after Mesa, which has another LLVM)

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # read on import: the tests' clusters are on loopback
os.environ.pop("RAY_ADDRESS", None)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        server.start_afresh()
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Four CPUs by Ray's count, whatever the machine has. Its workers can reach the `s3` fixture."""
    with RayCluster(tmp_path_factory.mktemp("ray"), head_cpus=4) as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.client_variables.items():
            patch.setenv(name, value)
        yield running


@pytest.fixture(scope="session")
def meshes(tmp_path_factory):
    vertices, faces = people(200)
    path = tmp_path_factory.mktemp("meshes") / "people.npz"
    np.savez(path, vertices=vertices, faces=faces, ids=[f"p{number}" for number in range(len(vertices))])
    rows = (f"p{number},{sex}" for number, sex in enumerate(sex_names(starter.read_scans().sexes[:200])))
    path.with_name("people.csv").write_text("\n".join(["id,sex", *rows]))
    return path


@pytest.fixture(scope="session")
def space(meshes, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "space"
    raybody.space(meshes, out=out, overrides=SMALL)
    return out


@pytest.fixture(scope="session")
def dataset(space, cluster):
    raybody.generate(space, out=space.parent / "dataset", overrides=SMALL, address=cluster.address)
    return space.parent / "dataset"


@pytest.fixture(scope="session")
def model(dataset, cluster):
    raybody.train(dataset, out=dataset.parent / "model", overrides=SMALL, address=cluster.address)
    return dataset.parent / "model"


@pytest.fixture(scope="session")
def phone_model(space, cluster):
    how = {"overrides": PHONE | {"train.epochs": 8}, "address": cluster.address}
    raybody.generate(space, out=space.parent / "phone-dataset", **how)
    with training_here():
        raybody.train(space.parent / "phone-dataset", out=space.parent / "phone-model", **how)
    return space.parent / "phone-model"


@pytest.fixture
def trains_here():
    with training_here():
        yield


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
