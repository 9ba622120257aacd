"""All that a run needs to go on, in one file that is replaced in one step."""

import json
from dataclasses import dataclass, field
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from raybody.runtime.artifact import Json, encode_json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location

CHECKPOINT_FILE = "checkpoint.safetensors"
_GROUPS = "weights", "best", "optimiser"


@dataclass
class Checkpoint:
    step: int = 0  # fixes the learning rate and the place in the data
    weights: dict[str, Tensor] = field(default_factory=dict)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights with the least validation loss
    optimiser: dict[str, Tensor] = field(default_factory=dict)
    curve: list[Json] = field(default_factory=list)
    record: Json = field(default_factory=dict)  # how the run went, for the manifest

    def write(self, work: Location) -> None:
        tensors = {f"{group}/{name}": value.cpu() for group in _GROUPS for name, value in vars(self)[group].items()}
        rest = encode_json({name: value for name, value in vars(self).items() if name not in _GROUPS})
        tensors["json"] = torch.frombuffer(bytearray(rest), dtype=torch.uint8)
        (work / CHECKPOINT_FILE).publish(safetensors.torch.save(tensors))

    @classmethod
    def read(cls, work: Location) -> Self:
        data = (work / CHECKPOINT_FILE).read_if_present()
        if data is None:
            return cls()
        try:
            tensors = safetensors.torch.load(data)
        except safetensors.SafetensorError:
            raise InputError(f"{work / CHECKPOINT_FILE} is damaged. Delete it to train from the start.") from None
        checkpoint = cls(**json.loads(tensors.pop("json").numpy().tobytes()))
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            vars(checkpoint)[group][name] = tensor
        return checkpoint


def copy_of(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.detach().clone(memory_format=torch.contiguous_format) for name, tensor in state.items()}
