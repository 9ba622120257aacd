"""cluster/Dockerfile: its text, and the system that its steps make."""

import json
import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import ray
from ray.autoscaler._private.command_runner import _with_interactive
from ray.dashboard.modules.job import job_supervisor

from tests.cluster import dockerfile
from tests.cluster.dockerfile import DOCKERFILE
from tests.cluster.files import ROOT, installed
from tests.support import unavailable


def test_hadolint_has_nothing_to_say():
    words = [installed("hadolint"), "--failure-threshold=style", DOCKERFILE]
    done = subprocess.run(words, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode()


def test_what_it_copies_is_in_the_build_context():
    copied = {
        source
        for instruction, arguments in dockerfile.steps()
        if instruction == "COPY"
        for source, _ in dockerfile.copies(arguments)
    }
    assert copied == set(dockerfile.build_context())


def test_its_python_is_that_of_the_driver():
    """Ray refuses a driver whose Python is not its cluster's."""
    assert dict(dockerfile.steps())["FROM"].startswith(f"python:{(ROOT / '.python-version').read_text().strip()}-")


def test_nvidias_driver_is_found_and_no_gpu_is_taken_unasked():
    variables = dockerfile.image_variables()
    assert set(variables["NVIDIA_DRIVER_CAPABILITIES"].split(",")) == {"compute", "utility", "graphics"}
    assert "/usr/local/nvidia/lib64" in variables["LD_LIBRARY_PATH"].split(":")
    assert "NVIDIA_VISIBLE_DEVICES" not in variables  # a pod that asks for no GPU would see all of its node's


def test_a_stopped_job_has_time_for_its_checkpoint():
    assert '"RAY_JOB_STOP_WAIT_TIME_S"' in Path(job_supervisor.__file__).read_text()
    assert int(dockerfile.image_variables()["RAY_JOB_STOP_WAIT_TIME_S"]) > 25


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    if os.geteuid() or not all(map(shutil.which, ["debootstrap", "ip", "unshare"])) or not dockerfile.debian_mirror():
        unavailable("the replay needs root on Debian, with debootstrap and iproute2")
    built = dockerfile.Image(tmp_path_factory.mktemp("image") / "root")
    try:
        built.build()
        yield built
    finally:
        subprocess.run(["rm", "-rf", "--one-file-system", built.folder], check=True)


@pytest.mark.slow
class TestTheReplay:
    def test_the_user_has_a_home_for_the_token(self, image):
        assert image.run_offline('id -u; stat -c %u "$HOME" "$HOME/.ray"').split() == ["1000"] * 3

    def test_the_launchers_login_shell_finds_its_programs(self, image):
        found = image.run_offline(" ".join(_with_interactive("which python ray raybody ssh rsync g++"))).split()
        assert [str(Path(path).parent) for path in found] == ["/opt/venv/bin"] * 3 + ["/usr/bin"] * 3
        assert ray.__version__ in image.run_offline(" ".join(_with_interactive("ray --version")))

    def test_the_packages_agree_and_torch_is_the_pinned_one(self, image):
        modules = ", ".join(["torch", "ray.autoscaler._private.aws.node_provider", "transformers", "sklearn"])
        version = image.run_offline(f"python -c 'import {modules}; print(torch.__version__)'").strip()
        assert f"torch=={version.partition('+')[0]}" in (ROOT / "constraints.txt").read_text().split()
        assert "No broken requirements" in image.run_offline("pip check")

    def test_it_builds_a_unet(self, image):
        imports = "from raybody.segmentation.unet import SegmenterSettings, build_unet"
        assert "Conv2d" in image.run_offline(f"python -c '{imports}; print(build_unet(SegmenterSettings()))'")

    def test_triton_could_compile_its_launcher(self, image):
        headers = image.run_offline("""python -c 'import sysconfig; print(sysconfig.get_path("include"))'""").strip()
        build = f"echo '#include <Python.h>' | gcc -x c -shared -I {shlex.quote(headers)} -o /tmp/probe.so -"
        image.run_offline(build)
        assert image.inside("/tmp/probe.so").is_file()

    def test_it_holds_this_version_and_every_recipe(self, image):
        version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
        assert version in image.run_offline("raybody --version")
        assert image.run_offline("ls /opt/raybody/jobs").split() == sorted(job.name for job in ROOT.glob("jobs/*"))

    def test_doctor_is_content(self, image):
        report = json.loads(image.run_offline("raybody doctor --storage runs --json"))
        details = {check["check"]: check["detail"] for check in report["checks"]}
        assert report["ok"] and details.keys() >= {"ray", "egl", "cuda", "storage"}
        assert "llvmpipe" in details["egl"]
