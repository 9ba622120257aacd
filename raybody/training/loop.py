"""The training loop that each worker runs. It needs a torch process group, and nothing of Ray."""

import math
import time
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as distributed

from raybody.dataset.reading import Dataset
from raybody.models.body_model import build_network
from raybody.models.network import Network
from raybody.models.saved import load_model
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import MANIFEST, STATUS_FILE, WORK, digest, encode_json
from raybody.runtime.errors import RaybodyError
from raybody.runtime.storage import Location
from raybody.silhouette.contour import SCALE
from raybody.training.checkpoint import Checkpoint, copy_of
from raybody.training.clock import Clock
from raybody.training.curves import EVENTS_FILE, as_events
from raybody.training.feed import Feed, to_batch, with_features
from raybody.training.order import Order
from raybody.training.step import Objective, Stepper, learning_rate

CALIBRATION_ROWS = 32768
VALIDATION_ROWS = 32768
COMPILING_PAYS_ROWS = 8_000_000  # of the fusion CNN: about a minute, won back


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    dataset: Location
    out: Location
    base: Location | None = None  # the model to fine-tune


class Worker:
    def __init__(self, job: Job, device: torch.device) -> None:
        self._job, self._device, self._settings = job, device, job.recipe.train
        self._is_leader = distributed.get_rank() == 0
        self._state = state = Checkpoint.read(job.out / WORK)
        dataset = Dataset.open(job.dataset)
        self._order = order = Order.of(job.recipe, dataset.layout.rows["train"])

        self._network = network = self._make_network(dataset)
        self._objective = Objective(network, dataset.template.shape, self._settings)
        is_long = job.recipe.model.name == "fusion" and (order.steps - state.step) * order.batch > COMPILING_PAYS_ROWS
        compiled = device.type == "cuda" and (is_long if self._settings.compile is None else self._settings.compile)
        self._stepper = Stepper(self._objective, self._settings, order.batch, compiled=compiled)
        if state.optimiser:
            optimiser = self._stepper.optimiser
            optimiser.load_state_dict(optimiser.state_dict() | {"state": {0: state.optimiser}})

        lanes = order.lanes_of(distributed.get_rank(), distributed.get_world_size())
        self._feed = Feed(dataset, order, lanes, network, device, self._settings.memory_gb * 1e9)
        validation = to_batch(dataset.read("validation", 0, VALIDATION_ROWS), device, tell_some=False)
        self._validation = with_features(validation, network)
        state.record |= {
            "workers": distributed.get_world_size(),
            "backend": distributed.get_backend(),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU",
            "compiled": compiled,
            "mixed_precision": self._stepper.is_mixed,
            "started_at_steps": [*state.record.get("started_at_steps", []), state.step],
        }

    def run(self) -> None:
        state, order = self._state, self._order
        self._set_training()
        clock = Clock(self._feed, order.batch, state.step, self._settings.checkpoint_seconds)
        loss_sum, summed, next_pause = torch.zeros((), device=self._device), 0, state.step + 1
        for batch in self._feed.batches(state.step):
            loss_sum += self._stepper.step(batch, learning_rate(self._settings, state.step, order.steps))
            summed += 1
            state.step += 1
            ends_epoch = state.step % order.steps_per_epoch == 0
            if state.step < next_pause and not ends_epoch:
                continue

            loss = _finite(loss_sum.item() / summed, state.step)
            next_pause, is_due = _from_leader(clock.look(state.step, ends_epoch=ends_epoch))
            if ends_epoch or is_due:
                self._average_statistics()
                point = {"step": state.step, "time": time.time(), "training_loss": loss}
                state.curve.append(point | ({"validation_loss": self._validate()} if ends_epoch else {}))
                loss_sum, summed = torch.zeros_like(loss_sum), 0
            if is_due or state.step == order.steps:
                self._save(clock.restart_checkpoint_timer(state.step))
            if self._is_leader and clock.is_time_for_status():
                status = {"step": state.step, "steps": order.steps, "loss": loss}
                (self._job.out / WORK / STATUS_FILE).publish(encode_json(status))

    def _make_network(self, dataset: Dataset) -> Network:
        torch.manual_seed(self._job.recipe.seed)
        points = dataset.recipe.capture.points
        network = build_network(self._job.recipe.model, points, dataset.template).to(self._device)
        if self._state.weights:
            network.load_state_dict(self._state.weights)
        elif self._is_leader:
            if self._job.base:
                network.adopt(load_model(self._job.base).body_model.network)
            sample = to_batch(dataset.read("train", 0, CALIBRATION_ROWS, threads=4), self._device, tell_some=False)
            targets = sample.targets[:, : network.outputs]
            network.calibrate(sample.inputs / SCALE, targets, keep_inputs=self._job.base is not None)
        for tensor in network.state_dict().values():
            distributed.broadcast(tensor, 0)
        network.blocks().requires_grad_(not self._is_frozen)
        return network

    @property
    def _is_frozen(self) -> bool:
        return self._job.base is not None and not self._settings.unfreeze

    def _set_training(self) -> None:
        self._network.train()
        self._network.blocks().train(not self._is_frozen)  # frozen blocks keep their batch-norm statistics

    def _average_statistics(self) -> None:
        """Each worker's batch norm has seen only its own rows."""
        if self._is_frozen or distributed.get_world_size() == 1:
            return
        for buffer in self._network.blocks().buffers():
            if buffer.is_floating_point():
                distributed.all_reduce(buffer)
                buffer /= distributed.get_world_size()

    @torch.no_grad()
    def _validate(self) -> float:
        self._network.eval()
        batches = zip(*(tensor.split(256) for tensor in self._validation), strict=True)
        loss = _finite(torch.cat([self._objective(*batch) for batch in batches]).mean().item(), self._state.step)
        self._set_training()
        record = self._state.record
        if loss < record.get("validation_loss", math.inf):
            self._state.best = copy_of(self._network.state_dict())
            record |= {"validation_loss": loss, "best_epoch": self._state.step // self._order.steps_per_epoch}
        return loss

    def _save(self, speed: dict[str, float]) -> None:
        state = self._state
        state.weights = copy_of(self._network.state_dict())
        state.optimiser = self._stepper.optimiser.state_dict()["state"][0]
        values = torch.cat([tensor.flatten().float() for tensor in state.weights.values()])
        _finite(values.abs().max().item(), state.step)
        hashes = [""] * distributed.get_world_size()
        distributed.all_gather_object(hashes, digest(values.cpu().numpy().tobytes())[:16])
        if len(set(hashes)) > 1:
            raise RaybodyError(f"The workers' weights differ at step {state.step}. Use GPUs of one kind.")
        state.record |= speed | {"worker_weight_hashes": hashes}
        if self._is_leader and not (self._job.out / MANIFEST).details():  # else a twin run has finished
            state.write(self._job.out / WORK)
            (self._job.out / EVENTS_FILE).publish(as_events(state.curve))


def _from_leader(value: Any) -> Any:
    """Workers must pause at the same steps, so one clock decides."""
    box = [value]
    if distributed.get_world_size() > 1:
        distributed.broadcast_object_list(box, 0)
    return box[0]


class Diverged(RaybodyError):
    """Every worker sees it at the same step."""


def _finite(value: float, step: int) -> float:
    if not math.isfinite(value):
        raise Diverged(f"The loss is not finite at step {step}. Lower train.learning_rate, and use a new folder.")
    return value
