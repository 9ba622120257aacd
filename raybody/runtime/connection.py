"""Joining a running Ray cluster, or starting a private one."""

import contextlib
import functools
import json
import logging
import os
import secrets
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from raybody.runtime.errors import InputError
from raybody.runtime.signals import uninterrupted

JOIN_SECONDS = 10
PRIVATE_MARK = "RAYBODY_PRIVATE_RAY"  # set in every process of a private Ray
LONGEST_RAY_FOLDER = 38  # bytes. A socket's path may have 107, and Ray adds up to 68


@contextlib.contextmanager
def joined_ray(address: str, runtime_env: dict[str, Any]) -> Iterator[None]:
    import ray

    if "://" in address:
        raise InputError(f"{address} is not a head node's HOST:PORT. For a dashboard URL, use `raybody submit`.")
    try:
        # Ray would go on trying a dead address for many minutes.
        host, _, port = (ray._private.services.canonicalize_bootstrap_address(address) or "").rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), JOIN_SECONDS).close()
        _init(address, runtime_env=runtime_env or None)
    except (OSError, ValueError, RuntimeError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        with uninterrupted():
            ray.shutdown()


@contextlib.contextmanager
def private_ray(runtime_env: dict[str, Any]) -> Iterator[None]:
    """A Ray that listens on loopback alone, asks for a token and contacts no other host.

    Every setting is undone afterwards: it would tie a later connection to a real cluster to loopback too.
    """
    with contextlib.ExitStack() as undo:
        with uninterrupted():  # Ray cannot end a start that is half done
            _keep_on_loopback(undo)
            # A head asks metadata addresses which cloud it is on, unless its home holds this file.
            scratch_home = undo.enter_context(tempfile.TemporaryDirectory(prefix="raybody-"))
            Path(scratch_home, "ray_bootstrap_config.yaml").write_text("{}")
            workers = runtime_env | {"env_vars": {"HOME": str(Path.home())}}
            folder = undo.enter_context(_ray_folder())
            servers: list[_Server] = []
            undo.callback(_shut_down, servers)
            start = functools.partial(_Server, servers)
            with environment(HOME=scratch_home), mock.patch("ray._private.services.ConsolePopen", start):
                _init("local", include_dashboard=False, runtime_env=workers, _temp_dir=folder)
        yield


def job_has_modules() -> bool:
    """Whether this runs in a Ray job that was submitted with `py_modules`. Ray lets no one add to those."""
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    return "py_modules" in (job.get("runtime_env") or {})


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _init(address: str, **options: Any) -> None:
    """`ray.init`, without its two handlers of SIGTERM: one exits at once, and the other dumps the native stack."""
    import ray

    with (
        _hushed(),
        mock.patch.object(ray._private.ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        mock.patch.object(ray._private.utils, "set_sigterm_handler"),
    ):
        ray.init(address, logging_level=logging.WARNING, log_to_driver=False, **options)


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Ray's core prints, as errors, remarks on Ray Data's own doings; and when told not to, it prints that."""
    if "RAY_BACKEND_LOG_LEVEL" in os.environ:
        yield
        return
    with environment(RAY_BACKEND_LOG_LEVEL="fatal"), Path(os.devnull).open("w") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _keep_on_loopback(undo: contextlib.ExitStack) -> None:
    from ray._private import ray_constants
    from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader

    variables = {
        PRIVATE_MARK: "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Ray's switch for loopback, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_enable_worker_prestart": "0",  # they would lack the workers' HOME, and never be used
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
    }
    # Ray reads the switch on import and the token on first use, and either may lie behind us.
    undo.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    forget_token = AuthenticationTokenLoader.instance().reset_cache
    undo.callback(forget_token)
    undo.enter_context(environment(**variables))
    forget_token()


@contextlib.contextmanager
def _ray_folder() -> Iterator[str]:
    """Ray's usual folder in TMPDIR, by a name that is short enough for the sockets in it."""
    from ray._common.utils import get_default_ray_temp_dir, try_to_create_directory

    folder = Path(get_default_ray_temp_dir()).absolute()
    if len(bytes(folder)) <= LONGEST_RAY_FOLDER:
        yield str(folder)
        return
    try_to_create_directory(str(folder))
    descriptor = os.open(folder, os.O_DIRECTORY)
    try:
        yield f"{Path('/proc/self').resolve()}/fd/{descriptor}"
    finally:
        os.close(descriptor)


class _Server(subprocess.Popen[bytes]):
    """A process of Ray's, which is deaf to SIGTERM, as its children are.

    Slurm and `timeout` signal every process of a job, and would end the workers before their last checkpoint.
    """

    def __init__(self, started: list[_Server], *arguments: Any, **options: Any) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            super().__init__(*arguments, **options)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        started.append(self)

    def terminate(self) -> None:
        self.kill()


def _shut_down(servers: list[_Server]) -> None:
    """Ray's own shutdown leaves busy workers and its agents to notice, which can take them a minute."""
    import ray

    with uninterrupted():
        family = []
        for server in servers:
            if server.poll() is None:
                family += [parent := psutil.Process(server.pid), *parent.children(recursive=True)]
        ray.shutdown()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
