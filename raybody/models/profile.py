"""The network for real photos: convolutions up the rows of both views' profiles, then a residual MLP."""

import torch
from torch import Tensor, nn

from raybody.models.layers import FACT_FEATURES, Residual, fact_features, zeroed
from raybody.models.network import Network, scale_of
from raybody.models.rows import CHANNELS, ROWS, profiles
from raybody.recipe.settings import ModelSettings

STAGES = (3, 1, 0), (2, 4 / 3, 1), (2, 2, 0)  # rows merged, channels as a share of the first stage's, convolutions
LEAST_SCALE = 0.012  # body heights
LIMIT = 5  # standard deviations


class Stage(nn.Module):
    """On (bodies, rows, channels). Plain matrix products run faster on a CPU than narrow convolutions do."""

    def __init__(self, inputs: int, merged: int, outputs: int, convolutions: int) -> None:
        super().__init__()
        self.merge = nn.Linear(merged * inputs, outputs)
        self.convolutions = nn.ModuleList(nn.Linear(3 * outputs, outputs) for _ in range(convolutions))

    def forward(self, maps: Tensor) -> Tensor:
        maps = nn.functional.gelu(self.merge(maps.flatten(1).unflatten(1, (-1, self.merge.in_features))))
        for convolution in self.convolutions:
            padded = nn.functional.pad(maps, (0, 0, 1, 1))
            maps = maps + nn.functional.gelu(convolution(torch.cat([padded[:, :-2], maps, padded[:, 2:]], dim=2)))
        return maps


class Profile(Network):
    centre: Tensor
    spread: Tensor
    kept_as = torch.half

    def __init__(self, settings: ModelSettings, outputs: int) -> None:
        super().__init__(outputs)
        self.noise = settings.noise
        self.register_buffer("centre", torch.zeros(CHANNELS, ROWS))
        self.register_buffer("spread", torch.ones(CHANNELS, ROWS))
        self.stages, channels, rows = nn.Sequential(), CHANNELS, ROWS
        for merged, share, convolutions in STAGES:
            self.stages.append(Stage(channels, merged, round(share * settings.channels), convolutions))
            channels, rows = round(share * settings.channels), rows // merged
        self.entry = nn.Linear(channels * rows + FACT_FEATURES, settings.width)
        self.residuals = nn.Sequential(*(Residual(settings.width) for _ in range(settings.blocks)))
        self.head = zeroed(nn.Linear(settings.width, outputs))

    def features(self, contours: Tensor) -> Tensor:
        return ((profiles(contours) - self.centre) / self.spread).clamp(-LIMIT, LIMIT).transpose(1, 2)

    def calibrate(self, contours: Tensor, targets: Tensor, *, keep_inputs: bool = False) -> None:
        self.target_mean.copy_(targets.mean(dim=0))
        self.target_scale.copy_(scale_of(targets))
        if not keep_inputs:
            sample = torch.cat([profiles(part) for part in contours[:8192].split(256)])
            self.centre.copy_(sample.mean(dim=0))
            self.spread.copy_(scale_of(sample, LEAST_SCALE))

    def blocks(self) -> nn.Module:
        return self.stages

    def forward(self, features: Tensor, facts: Tensor) -> Tensor:
        if self.training:  # some rows nearly clean, so that fine-tuning finds a network that can use detail
            levels = 2 * self.noise * torch.rand_like(facts[:, :1, None])
            features = features + levels * torch.randn_like(features, dtype=torch.float)
        seen = self.stages(features.float()).flatten(1)
        return self.read_out(self.residuals(self.entry(torch.cat([seen, fact_features(facts)], dim=1))))
