"""What training and prediction ask of a network."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class Network(nn.Module, ABC):
    """From contours and facts to a unit-height body's coefficients, and then perhaps its measurements.

    Contours are (rows, 4, points), in body heights. Facts are (rows, 3): the height in metres, the weight in
    kilograms and the sex, each 0 where unknown.
    """

    kept_as = torch.float  # how training keeps the features in memory
    head: nn.Linear
    target_mean: Tensor
    target_scale: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.register_buffer("target_mean", torch.zeros(outputs))
        self.register_buffer("target_scale", torch.ones(outputs))

    @abstractmethod
    def calibrate(self, contours: Tensor, targets: Tensor, *, keep_inputs: bool = False) -> None:
        """Sets what is not learned by gradient, from a sample. `keep_inputs` spares what the blocks rely on."""

    @abstractmethod
    def blocks(self) -> nn.Module:
        """What carries over to another space, and what fine-tuning freezes."""

    def adopt(self, base: "Network") -> None:
        """Takes over another network's weights, but for those that are tied to its outputs."""
        tied = "head", "target", "linear_fit", "duals", "landmarks"
        self.load_state_dict(
            {name: value for name, value in base.state_dict().items() if not name.startswith(tied)}, False
        )

    def read_out(self, hidden: Tensor) -> Tensor:
        with torch.autocast(hidden.device.type, enabled=False):  # bfloat16 would round a body by millimetres
            return self.head(hidden.float()) * self.target_scale + self.target_mean

    def features(self, contours: Tensor) -> Tensor:
        """The first step, which has nothing to learn, so training can keep its result."""
        return contours


def scale_of(values: Tensor, floor: float = 1e-6) -> Tensor:
    return values.std(dim=0, correction=0).clamp(min=floor)
