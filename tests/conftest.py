"""One real Ray, one real S3 server and one small run, shared by the tests."""

import contextlib
import os

import numpy as np
import pytest
import torch
from filelock import FileLock

import raybody
from raybody.bodies import starter
from raybody.bodies.sexes import sex_names
from tests.servers import RayCluster, Seaweed
from tests.support import PHONE, SMALL, people, training_here

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
with contextlib.suppress(ImportError):
    import triton  # noqa: F401  (it crashes if it is loaded after Mesa, which has another LLVM)

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # read on import: the tests' clusters are on loopback
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  (at Ray's 15, the other test process starves the workers)
os.environ.pop("RAY_ADDRESS", None)


SLOW_FIXTURES = {"s3", "hub", "unet", "fusion_run", "other_scans"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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
def once(tmp_path_factory):
    """Gives a path in a folder that all test processes share. The first to ask for it makes it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_TESTRUNUID" in os.environ else base) / "shared"

    def made(name, make):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        mark = folder / f"{name.replace('/', '-')}.made"
        with FileLock(f"{mark}.lock"):
            if not mark.exists():
                make(folder / name)
                mark.touch()
        return folder / name

    return made


@pytest.fixture(scope="session")
def meshes(once):
    def make(path):
        vertices, faces = people(200)
        np.savez(path, vertices=vertices, faces=faces, ids=[f"p{number}" for number in range(len(vertices))])
        rows = (f"p{number},{sex}" for number, sex in enumerate(sex_names(starter.read_scans().sexes[:200])))
        path.with_name("people.csv").write_text("\n".join(["id,sex", *rows]))

    return once("meshes/people.npz", make)


@pytest.fixture(scope="session")
def space(once, meshes):
    return once("run/space", lambda out: raybody.space(meshes, out=out, overrides=SMALL))


@pytest.fixture(scope="session")
def dataset(once, space, cluster):
    return once("run/dataset", lambda out: raybody.generate(space, out=out, overrides=SMALL, address=cluster.address))


@pytest.fixture(scope="session")
def model(once, dataset, cluster):
    with training_here():
        return once("run/model", lambda out: raybody.train(dataset, out=out, overrides=SMALL, address=cluster.address))


@pytest.fixture(scope="session")
def phone_model(once, space, cluster):
    def make(out):
        how = {"overrides": PHONE | {"train.epochs": 8}, "address": cluster.address}
        raybody.generate(space, out=out.with_name("phone-dataset"), **how)
        with training_here():
            raybody.train(out.with_name("phone-dataset"), out=out, **how)

    return once("run/phone-model", make)


@pytest.fixture
def trains_here():
    with training_here():
        yield
