"""What the loop asks of anything that it trains."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.models.network import Network
from raybody.people.metadata import Metadata
from raybody.silhouette.contour import SCALE
from raybody.training.sampler import WINDOW_ROWS

FEATURE_BATCH = 256  # stays in a CPU's cache
GPU_FEATURE_BATCH = 8192


class Batch(NamedTuple):
    inputs: Tensor
    metadata: Tensor  # the columns of a `Metadata`
    targets: Tensor

    @classmethod
    def of(cls, inputs: np.ndarray, metadata: Metadata, targets: np.ndarray) -> Batch:
        return cls(*map(torch.from_numpy, (inputs, metadata.columns, targets)))

    def split(self, rows: int) -> list[Batch]:
        return [Batch(*parts) for parts in zip(*(tensor.split(rows) for tensor in self), strict=True)]

    def to(self, device: torch.device) -> Batch:
        return Batch(*(tensor.to(device) for tensor in self))


class Task(nn.Module, ABC):
    """Rows, a network and a loss. Each worker makes its own."""

    network: nn.Module  # what is trained and saved
    rows: int  # to train on
    is_worth_compiling = False
    window_rows = WINDOW_ROWS
    validation_batch = 256

    @abstractmethod
    def read(self, start: int, stop: int, threads: int) -> Batch:
        """Training rows, on the CPU. A row is the same whoever reads it."""

    @abstractmethod
    def read_validation(self) -> Batch: ...

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Each row's loss."""

    def error(self, batch: Batch) -> Tensor:
        """What decides among the epochs."""
        return self(batch)

    def start(self, device: torch.device) -> None:
        """Sets the first weights, on one worker."""

    def prepare(self, batch: Batch) -> Batch:
        """The steps that have nothing to learn, whose result can be kept."""
        return batch

    def frozen(self) -> nn.Module | None:
        return None


def features_of(network: Network, stored_contours: Tensor) -> Tensor:
    """Without a first step, the contours stay as stored, at half the size."""
    if type(network).features is Network.features:
        return stored_contours
    parts = stored_contours.split(GPU_FEATURE_BATCH if stored_contours.is_cuda else FEATURE_BATCH)
    return torch.cat([network.features(part / SCALE).to(network.feature_dtype) for part in parts])


def as_given(inputs: Tensor) -> Tensor:
    """What `features_of` kept, as the network takes it."""
    return inputs.float() if inputs.is_floating_point() else inputs / SCALE
