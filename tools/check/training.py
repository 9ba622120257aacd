"""The loop that both networks are trained by."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from raybody.runtime.progress import progress


def minimise(loss: Callable[[], Tensor], network: nn.Module, steps: int) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    with progress("Training", steps) as bar:
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
            schedule.step()
            bar.advance()
