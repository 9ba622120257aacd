"""Running the loop on Ray Train, and starting it again when a worker is lost."""

import contextlib
import json
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ray.train.torch
import torch
from ray.train import RunConfig, TrainingFailedError
from ray.train.torch.config import TorchConfig, _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.train.v2.api.config import FailureConfig, ScalingConfig

from raybody.runtime.artifact import STATUS_FILE, WORK
from raybody.runtime.cluster import Cluster
from raybody.runtime.connection import PRIVATE_MARK, environment
from raybody.runtime.errors import RaybodyError
from raybody.runtime.placement import Workers
from raybody.runtime.progress import Bar, note, progress
from raybody.runtime.storage import Location
from raybody.training.checkpoint import Checkpoint
from raybody.training.loop import Job, Worker
from raybody.training.needs import least_workers, with_most_cpus
from raybody.training.stopping import StopRequest

MAX_RESTARTS = 10  # without a new checkpoint between them
ABORT_SECONDS = 2
RAY_TRAIN_VARIABLES = {
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # the scratch folder is on the driver's node alone
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process to start, which timed checkpoints make needless
}


def launch(job: Job, cluster: Cluster, steps: int) -> None:
    """Trains on from the last checkpoint. After a loss it waits for nodes, and sizes the workers for those."""
    least, restarts, saved_step, is_crowded = least_workers(job.recipe.train, cluster), 0, 0, False
    while True:
        try:
            with cluster.reserving(least) as release:
                return _fit(job, with_most_cpus(least, unused=is_crowded), steps, release)
        except TrainingFailedError as error:
            causes = [*getattr(error, "worker_failures", {}).values(), getattr(error, "controller_failure", error)]
            if lasting := [cause for cause in causes if isinstance(cause, RaybodyError)]:
                raise lasting[0] from None  # a restart would only repeat it
            is_crowded = isinstance(causes[0], WorkerGroupStartupTimeoutError)
            step = Checkpoint.read(job.out / WORK).step
            restarts, saved_step = 1 if step > saved_step else restarts + 1, step
            if restarts > MAX_RESTARTS:
                raise RaybodyError(
                    f"The workers keep failing. The last checkpoint is kept. Try `raybody doctor`. Ray says: {error}"
                ) from None
            reason = str(causes[0]).strip().partition("\n")[0]
            note(f"The workers will start again from step {step:,}, after this: {reason}")


def _fit(job: Job, workers: Workers, steps: int, release: Callable[[], None]) -> None:
    scaling = ScalingConfig(
        num_workers=workers.count,
        use_gpu=workers.gpus > 0,
        resources_per_worker=workers.resources,
        label_selector=workers.labels,
    )
    failures, stop = FailureConfig(max_failures=0, controller_failure_limit=0, max_preemption_failures=0), StopRequest()
    handover: list[Any] = [_Handover(release)]
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # Ray's own records of a run cannot be resumed after a kill, so they go to a scratch folder.
    with tempfile.TemporaryDirectory(prefix="raybody-") as scratch, _following(job.out, steps) as bar:
        trainer = _Trainer(
            lambda: _work(job, stop, workers.cpus),
            scaling_config=scaling,
            torch_config=_Config(),
            run_config=RunConfig(storage_path=scratch, failure_config=failures, callbacks=handover),
        )
        try:
            with environment(**RAY_TRAIN_VARIABLES):
                trainer.fit()
        except KeyboardInterrupt, SystemExit:
            try:
                stop.make()
            finally:
                trainer.abort()
            if step := Checkpoint.read(job.out / WORK).step:
                note(f"The checkpoint is at step {step:,} of {steps:,}.")
            raise
        bar.show(steps)


def _work(job: Job, stop: StopRequest, threads: int) -> None:
    """An error on any worker makes Ray Train end them all."""
    context = ray.train.get_context()
    # Ray's count of CPUs may exceed the cores, and threads that share a core wait on each other.
    # torch's own count follows OMP_NUM_THREADS.
    cores = len(os.sched_getaffinity(0)) // context.get_local_world_size()
    torch.set_num_threads(max(min(threads, cores, torch.get_num_threads()), 1))
    torch.backends.cudnn.benchmark = True
    device = ray.train.torch.get_device()
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        worker = Worker(job, device)
        with stop.awaited() if context.get_world_rank() == 0 else contextlib.nullcontext():
            worker.run(stop.action)
    except torch.OutOfMemoryError:
        raise RaybodyError("The GPU is out of memory. Lower train.memory_gb, or add workers.") from None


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


class _Trainer(ray.train.torch.TorchTrainer):
    _controller: Any = None

    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray Train would take over Ctrl-C for good, and exit with 0 on it without a checkpoint."""
        self._controller = controller

    def abort(self) -> None:
        """Ends the workers, and withdraws their request for nodes."""
        if self._controller:
            ray.wait([self._controller.abort.remote()], timeout=ABORT_SECONDS)
            ray.kill(self._controller)


class _Handover(WorkerGroupCallback):
    """Frees the reserved room only when Ray Train asks for its own, so that the nodes never look idle."""

    def __init__(self, release: Callable[[], None]) -> None:
        self._release = release

    def before_worker_group_start(self, worker_group_context: Any) -> None:
        self._release()


class _Backend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        if PRIVATE_MARK not in os.environ:
            return super().on_start(worker_group, backend_config)
        # torch's usual meeting point listens on every interface. Workers on one machine can meet in a file.
        self._folder = tempfile.TemporaryDirectory(prefix="raybody-")
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        size, place = len(worker_group), f"file://{self._folder.name}/rendezvous"
        join = _setup_torch_process_group
        ray.get([worker_group.execute_single_async(rank, join, backend, rank, size, place) for rank in range(size)])

    def on_shutdown(self, worker_group: Any, backend_config: Any) -> None:
        """Ray ends the workers next. Closing their group first would wait on any that is stuck in a collective."""


@dataclass
class _Config(TorchConfig):
    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _Backend
