"""Joining a running Ray cluster, or starting a private one."""

import contextlib
import logging
import os
import secrets
import socket
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from raybody.runtime.errors import InputError
from raybody.runtime.storage import TEMPORARY_SUFFIX, Location

Resources = Mapping[str, float]
JOIN_SECONDS = 10
PRIVATE_MARK = "RAYBODY_PRIVATE_RAY"  # set in every process of a private Ray


class Cluster(contextlib.ExitStack):
    """Connects on first use, so that a run with nothing to do starts no Ray, and one with much starts it once."""

    def __init__(self, address: str | None = None) -> None:
        super().__init__()
        self.address = address or os.environ.get("RAY_ADDRESS") or "local"

    def connect(self) -> Self:
        import ray

        if not ray.is_initialized():
            with _hushed():
                self.enter_context(_private_ray() if self.address == "local" else _joined_ray(self.address))
        return self

    def total(self, resource: str) -> float:
        """What the nodes that are up hold in all."""
        return sum(node.get(resource, 0) for node in _live_nodes().values())

    def cpus_beside_each_gpu(self) -> int:
        """The most, over the nodes that are up; 0 without GPUs."""
        return max(int(node.get("CPU", 0) / node["GPU"]) if node.get("GPU") else 0 for node in _live_nodes().values())

    def room_for(self, worker: Resources, *, after_scaling: bool = False) -> float:
        """How many such workers fit: now, or once the autoscaler has added every node that it may."""
        import ray

        def room(node: Resources) -> int:
            return min(int(node.get(name, 0) / amount + 1e-6) for name, amount in worker.items() if amount)

        now = sum(room(node) for node in _live_nodes().values())
        config = ray._private.state.state.get_cluster_config() if after_scaling else None
        groups = [group for group in config.node_group_configs if room(group.resources)] if config else []
        if any(group.max_count < 0 for group in groups):
            return float("inf")
        return max(now, sum(room(group.resources) * group.max_count for group in groups))

    def require(self, count: int, worker: Resources, keys: str) -> None:
        """Refuses a request that Ray would wait on for ever."""
        room = self.room_for(worker, after_scaling=True)
        if count > room:
            each = " and ".join(f"{amount:g} {name}" for name, amount in worker.items() if amount)
            raise InputError(
                f"{count} workers of {each} each do not fit: the cluster has {self.total('CPU'):g} CPU and "
                f"{self.total('GPU'):g} GPU, and room for {room:g} at most. Lower {keys}, or add nodes."
            )

    def require_shared(self, location: Location) -> None:
        """Refuses a local folder to write to that some node cannot see. It need not exist yet."""
        if location.is_local and "runtime_resources" in Path(location.path).parts:
            raise InputError(
                f"{location} lies in the job's working directory, which Ray deletes. Use s3:// or a shared mount."
            )
        if location.is_local and self._places_elsewhere():
            folder = next(path for path in (Path(location.path), *Path(location.path).parents) if path.is_dir())
            probe = Location.at(folder) / f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
            probe.publish(b"")
            try:
                self.require_visible(probe, shown_as=location)
            finally:
                probe.delete()

    def require_visible(self, location: Location, shown_as: Location | None = None) -> None:
        """Refuses a local path to read that some node cannot see."""
        import ray

        if location.is_local:
            look: Any = ray.remote(lambda path: Path(path).exists())
            if not all(ray.get([look.options(**place).remote(location.path) for place in self._places_elsewhere()])):
                raise InputError(
                    f"Other nodes of the cluster cannot see {shown_as or location}. Use s3:// or a shared mount."
                )

    def _places_elsewhere(self) -> list[dict[str, Any]]:
        """Task options that reach each other node; on a cluster scaled to zero, one that brings a node up."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        others = _live_nodes().keys() - {ray.get_runtime_context().get_node_id()}
        if not self.total("CPU") and self.room_for({"CPU": 1}, after_scaling=True):
            return [{"num_cpus": 1}]
        return [
            {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=True)} for node in others
        ]


def _live_nodes() -> dict[str, Resources]:
    import ray

    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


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


@contextlib.contextmanager
def _joined_ray(address: str) -> Iterator[None]:
    import ray

    if "://" in address:
        raise InputError(f"{address} is not a head node's HOST:PORT. For a dashboard URL, use `raybody submit`.")
    try:
        # Ray would go on trying a dead address for many minutes.
        host, _, port = (ray._private.services.canonicalize_bootstrap_address(address) or "").rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), JOIN_SECONDS).close()
        ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def _private_ray() -> Iterator[None]:
    """A Ray that listens on loopback alone, asks for a token and contacts no other host.

    Every setting is undone afterwards: it would tie a later connection to a real cluster to loopback too.
    """
    import ray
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
    with contextlib.ExitStack() as undo:
        # Ray reads the switch on import and the token on first use, and either may lie behind us.
        undo.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
        ray_constants.ENABLE_RAY_CLUSTER = False
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        undo.callback(forget_token)
        undo.enter_context(environment(**variables))
        forget_token()

        # A head asks metadata addresses which cloud it is on, unless its home holds this file.
        scratch_home = undo.enter_context(tempfile.TemporaryDirectory(prefix="raybody-"))
        Path(scratch_home, "ray_bootstrap_config.yaml").write_text("{}")
        workers = {"env_vars": {"HOME": str(Path.home())}}
        undo.callback(ray.shutdown)
        with environment(HOME=scratch_home):
            ray.init(
                "local",
                include_dashboard=False,
                runtime_env=workers,
                logging_level=logging.WARNING,
                log_to_driver=False,
            )
        yield
