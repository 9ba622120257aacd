"""Running the loop on Ray Train."""

import contextlib
import json
import logging
import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ray.train.torch
import torch
from ray.experimental import internal_kv
from ray.train import RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch.config import TorchConfig, _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.exceptions import WorkerGroupStartupFailedError, WorkerGroupStartupTimeoutError
from ray.train.v2.api.config import FailureConfig

from raybody.runtime.artifact import STATUS_FILE, WORK, encode_json
from raybody.runtime.cluster import PRIVATE_MARK, Cluster, environment
from raybody.runtime.errors import InputError, RaybodyError
from raybody.runtime.progress import Bar, note, progress
from raybody.runtime.storage import Location
from raybody.training.loop import Diverged, Job, Worker
from raybody.training.needs import size_workers

MAX_RESTARTS = 10
RAY_TRAIN_VARIABLES = {
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # the scratch folder is on the driver's node alone
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process to start, which timed checkpoints make needless
}


def launch(job: Job, cluster: Cluster, steps: int) -> None:
    """Trains on from the last checkpoint. Ray restarts the workers when one dies.

    Each time that they cannot be placed within a minute, they are sized again for the nodes that are left.
    """
    failed_starts = 0
    while obstacle := _fit(job, cluster, steps):
        failed_starts += not isinstance(obstacle, WorkerGroupStartupTimeoutError)
        if failed_starts > MAX_RESTARTS:
            raise RaybodyError(f"The workers cannot start. Try `raybody doctor`. Ray says: {obstacle}")
        note(f"Waiting for workers: {str(obstacle).splitlines()[0]}")


def _fit(job: Job, cluster: Cluster, steps: int) -> Exception | None:
    """Returns what kept the workers from starting, if anything did."""
    worker, verdict = size_workers(job.recipe.train, cluster), f"raybody-verdict-{uuid.uuid4().hex}"
    scaling = ScalingConfig(
        num_workers=job.recipe.train.workers, use_gpu=worker["GPU"] > 0, resources_per_worker=worker
    )
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # Ray's own records of a run cannot be resumed after a kill, so they go to a scratch folder.
    with (
        tempfile.TemporaryDirectory(prefix="raybody-") as scratch,
        _following(job.out, steps) as bar,
        _own_interrupts(),
    ):
        failures = FailureConfig(max_failures=MAX_RESTARTS, controller_failure_limit=0)
        trainer = ray.train.torch.TorchTrainer(
            lambda: _work(job, verdict, int(worker["CPU"])),
            scaling_config=scaling,
            torch_config=_PrivateConfig() if PRIVATE_MARK in os.environ else None,
            run_config=RunConfig(storage_path=scratch, failure_config=failures),
        )
        try:
            with environment(**RAY_TRAIN_VARIABLES):
                trainer.fit()
        except TrainingFailedError as error:
            cause = getattr(error, "controller_failure", None)
            if isinstance(cause, WorkerGroupStartupTimeoutError | WorkerGroupStartupFailedError):
                return cause
            raise RaybodyError(f"The workers keep failing. The last checkpoint is kept. Ray says: {error}") from None
        if data := internal_kv._internal_kv_get(verdict):
            stopped = json.loads(data)
            raise (InputError if stopped["is_input"] else RaybodyError)(stopped["message"])
        bar.show(steps)
    return None


def _work(job: Job, verdict: str, threads: int) -> None:
    """A fault that a restart would only repeat is left with Ray, and the restarted workers leave at once."""
    if internal_kv._internal_kv_exists(verdict):
        return
    # Ray's count of CPUs may exceed the cores, and threads that share a core wait on each other.
    cores = len(os.sched_getaffinity(0)) // ray.train.get_context().get_local_world_size()
    torch.set_num_threads(max(min(threads, cores), 1))
    torch.backends.cudnn.benchmark = True
    device = ray.train.torch.get_device()
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        Worker(job, device).run()
    except (RaybodyError, torch.OutOfMemoryError) as error:
        is_ours = isinstance(error, RaybodyError)
        message = str(error) if is_ours else "The GPU is out of memory. Lower train.memory_gb, or add workers."
        internal_kv._internal_kv_put(
            verdict, encode_json({"message": message, "is_input": isinstance(error, InputError)})
        )
        if job.recipe.train.workers > 1 and not isinstance(error, Diverged):
            raise  # the others would wait for this one


@contextlib.contextmanager
def _following(model: Location, steps: int) -> Iterator[Bar]:
    stop = threading.Event()

    def follow() -> None:
        while not stop.wait(1):
            if data := (model / WORK / STATUS_FILE).read_if_present():
                status = json.loads(data)
                bar.show(status["step"], f"loss {status['loss']:.4g}")

    with progress("Training", steps) as bar:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield bar
        finally:
            stop.set()


@contextlib.contextmanager
def _own_interrupts() -> Iterator[None]:
    """Ray Train takes over Ctrl-C for good, and exits with 0 on it."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


class _FileRendezvous(_TorchBackend):
    """torch's usual meeting point listens on every interface. Workers on one machine can meet in a file."""

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="raybody-")
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        size, place = len(worker_group), f"file://{self._folder.name}/rendezvous"
        join = _setup_torch_process_group
        ray.get([worker_group.execute_single_async(rank, join, backend, rank, size, place) for rank in range(size)])


@dataclass
class _PrivateConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _FileRendezvous
