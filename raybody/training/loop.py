"""The training loop that each worker runs. It needs a torch process group, and nothing of Ray."""

import enum
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as distributed

from raybody.models.norms import allow_sync_norms_on, running_statistics
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import MANIFEST, STATUS_FILE, WORK, digest, encode_json
from raybody.runtime.errors import RaybodyError
from raybody.runtime.storage import Location
from raybody.training.checkpoint import Checkpoint, copy_of
from raybody.training.clock import Clock
from raybody.training.curves import curve_files
from raybody.training.loader import Loader
from raybody.training.sampler import Sampler
from raybody.training.step import Stepper, learning_rate, noise_seed
from raybody.training.task import Batch, Task

COMPILING_PAYS_ROWS = 8_000_000  # of the fusion CNN: about a minute, won back


class Action(enum.Enum):
    GO_ON = enum.auto()
    SAVE = enum.auto()
    SAVE_AND_STOP = enum.auto()


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    task: Callable[[], Task]
    out: Location


class Worker:
    def __init__(self, job: Job, device: torch.device) -> None:
        self._job, self._device, self._settings = job, device, job.recipe.train
        self._is_leader = distributed.get_rank() == 0
        self._state = state = Checkpoint.read(job.out / WORK)
        torch.manual_seed(job.recipe.seed)
        self._task = task = job.task().to(device)
        allow_sync_norms_on(device, task.network)
        self._network, self._sampler = task.network, (sampler := Sampler.of(job.recipe, task.rows, task.window_rows))
        if state.weights:
            task.network.load_state_dict(state.weights)
        self._validation: Batch | None = None
        if self._is_leader and not state.weights:
            task.start(device)
        for tensor in task.network.state_dict().values():
            distributed.broadcast(tensor, 0)
        if (frozen := task.frozen()) is not None:
            frozen.requires_grad_(False)

        is_long = task.is_worth_compiling and (sampler.steps - state.step) * sampler.batch > COMPILING_PAYS_ROWS
        compiled = device.type == "cuda" and (is_long if self._settings.compile is None else self._settings.compile)
        self._stepper = Stepper(task, self._settings, sampler.batch, compiled=compiled)
        if state.optimiser:
            optimiser = self._stepper.optimiser
            optimiser.load_state_dict(optimiser.state_dict() | {"state": {0: state.optimiser}})

        lanes = sampler.lanes_of(distributed.get_rank(), distributed.get_world_size())
        self._loader = Loader(task, sampler, lanes, device, self._settings.memory_gb * 1e9)
        state.record |= {
            "workers": distributed.get_world_size(),
            "backend": distributed.get_backend(),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU",
            "compiled": compiled,
            "cuda_graphs": self._stepper.is_graphed,
            "mixed_precision": self._stepper.is_mixed,
            "started_at_steps": [*state.record.get("started_at_steps", []), state.step],
        }

    def run(self, ask: Callable[[], Action] = lambda: Action.GO_ON) -> None:
        """Trains to the last step. At each pause, the leader calls `ask`, to learn whether to save or stop."""
        state, sampler = self._state, self._sampler
        self._set_training()
        clock = Clock(self._loader, sampler.batch, state.step, self._settings.checkpoint_seconds)
        loss_sum, summed, next_pause = torch.zeros((), device=self._device), 0, state.step + 1
        for batch in self._loader.batches(state.step):
            rate = learning_rate(self._settings, state.step, sampler.steps)
            loss_sum += self._stepper.step(batch, rate, noise_seed(sampler.seed, state.step, distributed.get_rank()))
            summed += 1
            state.step += 1
            ends_epoch = state.step % sampler.steps_per_epoch == 0
            if state.step < next_pause and not ends_epoch:
                continue

            loss = _finite(loss_sum.item() / summed, state.step)
            next_pause, is_due = clock.look(state.step, ends_epoch=ends_epoch)
            action = ask() if self._is_leader else None
            next_pause, is_due, action = _from_leader((next_pause, is_due, action))
            is_due, stops = is_due or action is not Action.GO_ON, action is Action.SAVE_AND_STOP
            if ends_epoch or is_due:
                self._share_buffers()
                point = {"step": state.step, "time": time.time(), "training_loss": loss}
                state.curve.append(point | ({"validation_loss": self._validate()} if ends_epoch else {}))
                loss_sum, summed = torch.zeros_like(loss_sum), 0
            if is_due or state.step == sampler.steps:
                self._save(clock.restart_checkpoint_timer(state.step))
            if self._is_leader and (stops or clock.is_time_for_status()):
                status = {"step": state.step, "steps": sampler.steps, "loss": loss}
                (self._job.out / WORK / STATUS_FILE).publish(encode_json(status))
            if stops:
                return

    def _set_training(self) -> None:
        self._network.train()
        if (frozen := self._task.frozen()) is not None:
            frozen.eval()  # it keeps its batch-norm statistics

    def _share_buffers(self) -> None:
        """Each worker has seen only its own rows. Batch norms take the mean, and other buffers the leader's."""
        if distributed.get_world_size() == 1:
            return
        learning = [module for module in self._network.modules() if module.training]
        averaged = {id(buffer) for buffer in running_statistics(learning)}
        for buffer in self._network.state_dict(keep_vars=True).values():
            if id(buffer) in averaged:
                distributed.all_reduce(buffer)
                buffer /= distributed.get_world_size()
            elif not isinstance(buffer, torch.nn.Parameter):
                distributed.broadcast(buffer, 0)

    @torch.no_grad()
    def _validate(self) -> float:
        self._network.eval()
        self._validation = self._validation or self._task.prepare(self._task.read_validation().to(self._device))
        errors = torch.cat([self._task.error(batch) for batch in self._validation.split(self._task.validation_batch)])
        loss = _finite(errors.mean().item(), self._state.step)
        self._set_training()
        record = self._state.record
        if loss < record.get("validation_loss", math.inf):
            self._state.best = copy_of(self._network.state_dict())
            record |= {"validation_loss": loss, "best_epoch": self._state.step // self._sampler.steps_per_epoch}
        return loss

    def _save(self, speed: dict[str, float]) -> None:
        state = self._state
        state.weights = copy_of(self._network.state_dict())
        state.optimiser = self._stepper.optimiser.state_dict()["state"][0]
        values = torch.cat([tensor.flatten().float() for tensor in state.weights.values()])
        _finite(self._stepper.largest_weight(), state.step)
        hashes = [""] * distributed.get_world_size()
        distributed.all_gather_object(hashes, digest(values.cpu().numpy().tobytes())[:16])
        if len(set(hashes)) > 1:
            raise RaybodyError(f"The workers' weights differ at step {state.step}. Use GPUs of one kind.")
        state.record |= speed | {"worker_weight_hashes": hashes}
        if self._is_leader and not (self._job.out / MANIFEST).details():  # else a concurrent run has finished
            state.write(self._job.out / WORK)
            for name, data in curve_files(state.curve).items():
                (self._job.out / name).publish(data)


def _from_leader(value: Any) -> Any:
    """Workers must pause at the same steps, so one clock decides."""
    box = [value]
    if distributed.get_world_size() > 1:
        distributed.broadcast_object_list(box, 0)
    return box[0]


class Diverged(RaybodyError):
    """The loss or a weight is not finite."""


def _finite(value: float, step: int) -> float:
    if not math.isfinite(value):
        raise Diverged(f"The loss is not finite at step {step}. Lower train.learning_rate, and use a new folder.")
    return value
