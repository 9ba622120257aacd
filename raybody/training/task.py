"""What the loop asks of anything that it trains."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.models.network import Network
from raybody.silhouette.contour import SCALE
from raybody.training.order import WINDOW_ROWS

FEATURE_BATCH = 256  # stays in a CPU's cache
GPU_FEATURE_BATCH = 8192


class Batch(NamedTuple):
    inputs: Tensor
    facts: Tensor
    targets: Tensor

    @classmethod
    def of(cls, *arrays: np.ndarray) -> "Batch":
        return cls(*map(torch.from_numpy, arrays))

    def to(self, device: torch.device) -> "Batch":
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
    def forward(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        """Each row's loss."""

    def error(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        """What decides among the epochs."""
        return self(inputs, facts, targets)

    def start(self, device: torch.device) -> Iterator[None]:
        """Sets the first weights. It yields at each state that could be the result as it is."""
        return iter(())

    def prepare(self, batch: Batch) -> Batch:
        """The steps that have nothing to learn, whose result can be kept."""
        return batch

    def frozen(self) -> nn.Module | None:
        return None


def tell_some(facts: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Weight and sex are optional, so training shows each in half of the rows."""
    return (facts * np.column_stack([np.ones(len(ids)), ids & 1, ids >> 1 & 1])).astype(np.float32)


def features_of(network: Network, stored_contours: Tensor) -> Tensor:
    """Without a first step, the contours stay as stored, at half the size."""
    if type(network).features is Network.features:
        return stored_contours
    parts = stored_contours.split(GPU_FEATURE_BATCH if stored_contours.is_cuda else FEATURE_BATCH)
    return torch.cat([network.features(part / SCALE).to(network.kept_as) for part in parts])


def as_given(inputs: Tensor) -> Tensor:
    """What `features_of` kept, as the network takes it."""
    return inputs if inputs.is_floating_point() else inputs / SCALE


def body_distance(coefficient_errors: Tensor, vertices: int) -> Tensor:
    """The vertices' RMS error, since the components are orthonormal."""
    return (coefficient_errors.square().sum(dim=1) / vertices + 1e-12).sqrt()


def length_error(errors: Tensor, known: Tensor | None = None) -> Tensor:
    """The mean over the measurements, where the first three, the chest, the waist and the hip, count fivefold."""
    weights = torch.where(torch.arange(errors.shape[1], device=errors.device) < 3, 5.0, 1.0) * (
        1 if known is None else known
    )
    return (errors.abs() * weights).sum(dim=-1) / weights.sum(dim=-1).clamp(min=1)
