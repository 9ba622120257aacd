"""Thota et al.: an auto-encoder of each silhouette, then kernel ridge regression on the codes, height and weight."""

from typing import Any

import torch
from torch import Tensor, nn

from raybody.models.layers import FACT_FEATURES, fact_features
from raybody.models.network import Network
from raybody.models.rows import filled

FILTERS, DEPTH, CODE = 32, 5, 256
DEGREE = 3
INPUTS = 2 * CODE + FACT_FEATURES
PIXELS_AT_ONCE = 2**20


class Autoencoder(Network):
    centre: Tensor
    spread: Tensor
    landmarks: Tensor  # (rows, INPUTS)
    duals: Tensor  # (rows, outputs)

    def __init__(self, image_size: int, outputs: int) -> None:
        super().__init__(outputs)
        self.image_size, side = image_size, image_size >> DEPTH
        down, up = (
            nn.Sequential(),
            nn.Sequential(nn.Linear(CODE, FILTERS * side**2), nn.Unflatten(1, (FILTERS, side, side))),
        )
        for depth in range(DEPTH):
            down.extend([*_convolution(FILTERS if depth else 1), nn.LeakyReLU(), nn.MaxPool2d(2)])
            up.extend([nn.Upsample(scale_factor=2), *_convolution(FILTERS), nn.ReLU()])
        down.extend([nn.Flatten(), nn.Linear(FILTERS * side**2, CODE)])
        self.coder = nn.ModuleDict({"down": down, "up": up.append(nn.Conv2d(FILTERS, 1, 1))})
        for name, shape in {
            "centre": [INPUTS],
            "spread": [INPUTS],
            "landmarks": [0, INPUTS],
            "duals": [0, outputs],
        }.items():
            self.register_buffer(name, torch.ones(shape, dtype=torch.float64))
        self.register_load_state_dict_pre_hook(_make_room)

    def masks(self, contours: Tensor) -> Tensor:
        """(rows * 2, 1, size, size)."""
        return filled(contours, self.image_size).flatten(0, 1)[:, None]

    def reconstruction(self, masks: Tensor) -> Tensor:
        """The logit of each pixel."""
        return self.coder["up"](self.coder["down"](masks))

    def inputs(self, contours: Tensor, facts: Tensor) -> Tensor:
        parts = contours.split(max(PIXELS_AT_ONCE // self.image_size**2, 1))
        codes = torch.cat([self.coder["down"](self.masks(part)) for part in parts]).reshape(len(contours), -1)
        return torch.cat([codes, fact_features(facts)], dim=1).double()

    def calibrate(self, contours: Tensor, targets: Tensor, *, keep_inputs: bool = False) -> None:
        self.target_mean.copy_(targets.mean(dim=0))

    def blocks(self) -> nn.Module:
        return self.coder

    def forward(self, features: Tensor, facts: Tensor) -> Tensor:
        scores = (self.inputs(features, facts) - self.centre) / self.spread
        return ((scores @ self.landmarks.T / INPUTS + 1) ** DEGREE @ self.duals).float() + self.target_mean


def _convolution(inputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, FILTERS, 3, padding=1, bias=False), nn.BatchNorm2d(FILTERS)]


def _make_room(network: Autoencoder, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """The regression's size follows its rows."""
    for name in ("landmarks", "duals"):
        if f"{prefix}{name}" in state:
            network.get_buffer(name).resize_(state[f"{prefix}{name}"].shape)
