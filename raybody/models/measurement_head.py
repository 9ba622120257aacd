"""From a network's outputs to measurements as someone's table defines them."""

import torch
from torch import Tensor, nn

from raybody.models.network import scale_of


class MeasurementHead(nn.Module):
    """Each measurement is the network's own of that name, if it has one, plus an offset and a linear correction."""

    own: Tensor
    centre: Tensor
    spread: Tensor
    scale: Tensor

    def __init__(self, components: int, known: int, measurements: int) -> None:
        super().__init__()
        self.register_buffer("own", torch.eye(known, measurements))
        self.register_buffer("centre", torch.zeros(components + known))
        self.register_buffer("spread", torch.ones(components + known))
        self.register_buffer("scale", torch.full([measurements], 0.03))  # about people's spread, in body heights
        self.slopes = nn.Parameter(torch.zeros(components + known, measurements))
        self.offsets = nn.Parameter(torch.zeros(measurements))

    def calibrate(self, coefficients: Tensor, lengths: Tensor) -> None:
        outputs = torch.cat([coefficients, lengths], dim=1)
        self.centre.copy_(outputs.mean(dim=0))
        self.spread.copy_(scale_of(outputs, floor=1e-3))

    def adopt(self, earlier: MeasurementHead) -> None:
        """The earlier head's measurements are the first of this one's."""
        for name, values in earlier.state_dict().items():
            self.state_dict()[name][..., : values.shape[-1]] = values

    def scores(self, coefficients: Tensor, lengths: Tensor) -> Tensor:
        return (torch.cat([coefficients, lengths], dim=1) - self.centre) / self.spread

    def forward(self, coefficients: Tensor, lengths: Tensor, heights: Tensor) -> Tensor:
        """From the unit-height body's outputs to metres."""
        with torch.autocast(heights.device.type, enabled=False):
            corrections = self.scores(coefficients, lengths) @ self.slopes * self.scale
            return (lengths @ self.own + corrections) * heights[:, None] + self.offsets * self.scale
