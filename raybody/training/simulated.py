"""Learning from a dataset."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from raybody.dataset.reading import Dataset
from raybody.models.body_model import build_network
from raybody.models.network import Network
from raybody.models.saved import load_model
from raybody.recipe.settings import Recipe
from raybody.runtime.storage import Location
from raybody.silhouette.contour import SCALE
from raybody.training.task import Batch, Task, as_given, body_distance, features_of, length_error, tell_some

CALIBRATION_ROWS = 32768
VALIDATION_ROWS = 32768


class SimulatedTask(Task):
    """`distance` is in hundredths of the height: the vertices' RMS error plus a measurement's."""

    network: Network

    def __init__(self, recipe: Recipe, dataset: Location, base: Location | None) -> None:
        super().__init__()
        self._settings, self._dataset, self._base = recipe.train, Dataset.open(dataset), base
        self._components, self._vertices, _ = self._dataset.template.shape.basis[1:].shape
        self.network = build_network(recipe.model, self._dataset.recipe.capture.points, self._dataset.template)
        self.rows, self.is_worth_compiling = self._dataset.layout.rows["train"], recipe.model.name == "fusion"

    def read(self, start: int, stop: int, threads: int) -> Batch:
        rows = self._dataset.read("train", start, stop, threads=threads)
        return Batch.of(rows.contours, tell_some(rows.facts, rows.ids), rows.targets())

    def read_validation(self) -> Batch:
        rows = self._dataset.read("validation", 0, VALIDATION_ROWS)
        return Batch.of(rows.contours, rows.facts * np.array([1, 0, 0], np.float32), rows.targets())

    def start(self, device: torch.device) -> Iterator[None]:
        if self._base:
            self.network.adopt(load_model(self._base).body_model.network)
        sample = self.read(0, CALIBRATION_ROWS, threads=4).to(device)
        targets = sample.targets[:, : self.network.outputs]
        self.network.calibrate(sample.inputs / SCALE, targets, keep_inputs=self._base is not None)
        return iter(())

    def prepare(self, batch: Batch) -> Batch:
        return batch._replace(inputs=features_of(self.network, batch.inputs))

    def frozen(self) -> nn.Module | None:
        return self.network.blocks() if self._base and not self._settings.unfreeze else None

    def forward(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        errors = self.network(as_given(inputs), facts) - targets[:, : self.network.outputs]
        if self._settings.loss == "squared":
            return errors.square().sum(dim=1)
        loss = body_distance(errors[:, : self._components], self._vertices)
        if self.network.outputs > self._components:
            loss = loss + length_error(errors[:, self._components :])
        return 100 * loss
