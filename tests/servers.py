"""Real servers, as separate processes on loopback."""

import contextlib
import functools
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fsspec
import psutil

from tests.support import descendants, unavailable, wait_for, with_own_disk

TOKEN = secrets.token_hex(32)
_ports_given = set()


def free_port():
    """Below the range that the system and Ray's workers draw from. SeaweedFS also takes the port 10,000 above."""
    first = 20000 + 200 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    for port in range(first, first + 200):
        if port not in _ports_given and not listens(port) and not listens(port + 10000):
            _ports_given.add(port)
            return port
    raise RuntimeError("no free port")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_family(pid):
    for member in [psutil.Process(pid), *descendants(pid)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()


@contextlib.contextmanager
def suspended(processes):
    with contextlib.ExitStack() as stack:
        for process in processes:
            process.suspend()
            stack.callback(process.resume)
        yield


def kill_tree(process):
    if process.poll() is None:
        kill_family(process.pid)
    process.wait()


@functools.cache
def s3_variables():
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_ACCESS_KEY_ID": f"key-{secrets.token_hex(8)}",
        "AWS_SECRET_ACCESS_KEY": f"secret-{secrets.token_hex(16)}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class Seaweed(contextlib.AbstractContextManager):
    def __init__(self, folder):
        weed = shutil.which("weed") or unavailable("SeaweedFS's `weed` is not on the PATH")
        self.variables, self._folder = s3_variables(), folder
        self._port = int(self.variables["AWS_ENDPOINT_URL"].rpartition(":")[2])
        self._command = [
            *(weed, "server", f"-dir={folder}", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(
                "-s3.port.iceberg=0",
                "-master.telemetry=false",
                "-master.volumeSizeLimitMB=256",
                "-volume.max=0",
                f"-s3.port={self._port}",
            ),
            *(f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")),
        ]
        self._process = None

    def start(self):
        with (self._folder / "log").open("a") as log:
            variables = os.environ | self.variables | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
            self._process = subprocess.Popen(self._command, env=variables, cwd=self._folder, stdout=log, stderr=log)
        wait_for(lambda: listens(self._port))

    def stop(self):
        if self._process:
            kill_tree(self._process)

    def start_afresh(self):
        """With one empty bucket. A server that comes back from a kill keeps a core busy for good."""
        self.stop()
        shutil.rmtree(self._folder)
        self._folder.mkdir()
        self.start()
        store = fsspec.filesystem("s3", skip_instance_cache=True)
        store.mkdir("bodies")
        store.pipe_file("bodies/first", bytes(100_000))
        time.sleep(0.5)
        store.pipe_file("bodies/second", bytes(100_000))
        # A write that comes while volumes are being added stalls, and may leave the server spinning too.
        if psutil.Process(self._process.pid).cpu_percent(0.3) > 30:
            self.start_afresh()

    def __exit__(self, *_):
        self.stop()


def node_command(address, cpus, labels, hiding):
    script = Path(__file__).with_name("worker_node.py")
    return [*with_own_disk(hiding), sys.executable, script, address, str(cpus), json.dumps(labels)]


class RayCluster(contextlib.AbstractContextManager):
    """A head that asks for a token, and worker nodes. None of it leaves loopback."""

    def __init__(self, folder, head_cpus, dashboard=False, options=(), variables=None):
        self._folder, self._port, self._dashboard_port = folder, free_port(), free_port()
        self.address, self.url = f"127.0.0.1:{self._port}", f"http://127.0.0.1:{self._dashboard_port}"
        self.client_variables = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": TOKEN,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # With this file in its home, a head asks no metadata address which cloud it is on.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._variables = {
            **self.client_variables,
            **s3_variables(),
            "HOME": str(folder),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_enable_worker_prestart": "0",
            "RAY_health_check_period_ms": "1000",
            "GLOO_SOCKET_IFNAME": "lo",
            **(variables or {}),
        }
        self._temporary = tempfile.mkdtemp(prefix="ray-")  # short, since sockets lie in it
        self.nodes = []
        self._start(
            *(sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--head", "--node-ip-address=127.0.0.1"),
            *(f"--port={self._port}", f"--temp-dir={self._temporary}", f"--num-cpus={head_cpus}", "--num-gpus=0"),
            *(f"--include-dashboard={dashboard}", f"--dashboard-port={self._dashboard_port}"),
            *(f"--ray-client-server-port={free_port()}", f"--dashboard-agent-listen-port={free_port()}"),
            *("--min-worker-port=0", "--max-worker-port=0", "--object-store-memory=200000000"),
            *options,
        )

    def add_node(self, cpus, hiding):
        """`hiding` is a folder that the node sees empty, as another machine would."""
        return self._start(*node_command(self.address, cpus, {}, hiding))

    def _start(self, *command):
        log = self._folder / f"node-{len(self.nodes)}.log"
        with log.open("w") as output:
            variables = os.environ | self._variables | {"PYTHONUNBUFFERED": "1"}
            node = subprocess.Popen(command, env=variables, cwd=self._folder, stdout=output, stderr=output)
        self.nodes.append(node)
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node

    def workers(self, title):
        return [worker for node in self.nodes if node.poll() is None for worker in descendants(node.pid, title)]

    @property
    def session(self):
        return Path(self._temporary, "session_latest")

    def logs(self):
        return [path for path in (self.session / "logs").rglob("*") if path.is_file()]

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            kill_tree(node)
        shutil.rmtree(self._temporary, ignore_errors=True)
