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
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch.config import TorchConfig, _setup_torch_process_group, _TorchBackend

from raybody.recipe.settings import TrainSettings
from raybody.runtime.artifact import STATUS_FILE, WORK, encode_json
from raybody.runtime.cluster import PRIVATE_MARK, Cluster, environment
from raybody.runtime.errors import InputError, RaybodyError
from raybody.runtime.progress import progress
from raybody.runtime.storage import Location
from raybody.training.loop import Diverged, Job, Worker

MAX_RESTARTS = 10
MAX_CPUS = 8  # for a worker: more help neither its steps nor its reading


def size_workers(settings: TrainSettings, cluster: Cluster) -> dict[str, float]:
    """Each worker's resources. Refuses what the cluster can never give."""
    gpus = int(cluster.room_for({"GPU": 1}, after_scaling=True) > 0) if settings.gpus is None else settings.gpus
    cluster.require(settings.workers, {"CPU": 1, "GPU": gpus}, "train.workers or train.gpus")
    choices = [{"CPU": float(cpus), "GPU": float(gpus)} for cpus in range(MAX_CPUS, 0, -1)]
    return next(worker for worker in choices if cluster.room_for(worker, after_scaling=True) >= settings.workers)


def launch(job: Job, worker: dict[str, float], steps: int) -> None:
    """Returns once the last checkpoint is written. Ray restarts the workers when one dies."""
    verdict = job.out / WORK / f"stopped-{uuid.uuid4().hex}.json"
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # Ray's own records of a run cannot be resumed after a kill, so they go to a scratch folder.
    with tempfile.TemporaryDirectory(prefix="raybody-") as scratch, _following(job.out, steps), _own_interrupts():
        trainer = ray.train.torch.TorchTrainer(
            lambda: _work(job, verdict, int(worker["CPU"])),
            scaling_config=ScalingConfig(
                num_workers=job.recipe.train.workers, use_gpu=worker["GPU"] > 0, resources_per_worker=worker
            ),
            torch_config=_PrivateConfig() if PRIVATE_MARK in os.environ else None,
            run_config=RunConfig(storage_path=scratch, failure_config=FailureConfig(max_failures=MAX_RESTARTS)),
        )
        try:
            with environment(RAY_CHDIR_TO_TRIAL_DIR="0", RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.5"):
                trainer.fit()
        except TrainingFailedError as error:
            raise RaybodyError(f"The workers keep failing. The last checkpoint is kept. Ray says: {error}") from None
    if data := verdict.read_if_present():
        stopped = json.loads(data)
        raise (InputError if stopped["is_input"] else RaybodyError)(stopped["message"])


def _work(job: Job, verdict: Location, threads: int) -> None:
    """A fault that a restart would only repeat is written down, and the restarted workers leave at once."""
    if verdict.details():
        return
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True
    device = ray.train.torch.get_device()
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        Worker(job, device).run()
    except (RaybodyError, torch.OutOfMemoryError) as error:
        is_ours = isinstance(error, RaybodyError)
        message = str(error) if is_ours else "The GPU is out of memory. Lower train.memory_gb, or add workers."
        verdict.publish(encode_json({"message": message, "is_input": isinstance(error, InputError)}))
        if job.recipe.train.workers > 1 and not isinstance(error, Diverged):
            raise  # the others would wait for this one


@contextlib.contextmanager
def _following(model: Location, steps: int) -> Iterator[None]:
    stop = threading.Event()

    def follow() -> None:
        while not stop.wait(1):
            if data := (model / WORK / STATUS_FILE).read_if_present():
                status = json.loads(data)
                bar.show(status["step"], f"loss {status['loss']:.4g}")

    with progress("Training", steps) as bar:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
        bar.show(steps)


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
