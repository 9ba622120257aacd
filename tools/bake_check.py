"""Trains the view recogniser and the capture check: `python -m tools.bake_check RUN`, after `raybody run phone`."""

from pathlib import Path

import safetensors.torch
import torch
import typer
from torch import nn

from raybody.models.saved import load_model
from raybody.prediction import check, views
from tools.check.checker import train_checker
from tools.check.examples import simulate
from tools.check.recogniser import train_recogniser

BATCHES = 5000


def bake(run: Path) -> None:
    """`run` must have been made from the starter bodies, since the weights are shipped."""
    examples = simulate(run / "space", BATCHES)
    torch.manual_seed(0)
    save(train_recogniser(examples), views.FILE)
    torch.manual_seed(0)
    save(train_checker(examples, load_model(run / "model")), check.FILE)


def save(network: nn.Module, file: object) -> None:
    halved = {name: weights.half().contiguous() for name, weights in network.state_dict().items()}
    safetensors.torch.save_file(halved, str(file))


if __name__ == "__main__":
    typer.run(bake)
