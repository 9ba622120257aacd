"""What training and prediction ask of a network."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from raybody.dataset.reading import Dataset
from raybody.people.metadata import Metadata
from raybody.runtime.artifact import Json


class Network(nn.Module, ABC):
    """From contours and metadata to the targets of a body of unit height. Only `forward` must be written.

    Contours are (rows, 4, points), in body heights: the front's x and y, then the side's. The targets are the
    coefficients, then the measurements. A network that gives the coefficients alone is measured on its mesh.
    """

    feature_dtype = torch.float  # in which training keeps the results of `features`
    is_worth_compiling = False
    is_exportable = True
    validation_batch = 256
    tied_to_space: tuple[str, ...] = "head", "target_mean", "target_scale"  # attributes that `adopt` leaves

    head: nn.Linear  # the last layer, if `read_out` is used
    target_mean: Tensor
    target_scale: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.register_buffer("target_mean", torch.zeros(outputs))
        self.register_buffer("target_scale", torch.ones(outputs))

    @abstractmethod
    def forward(self, features: Tensor, metadata: Metadata) -> Tensor:
        """(rows, outputs)."""

    def read_out(self, hidden: Tensor) -> Tensor:
        """Applies `head`, and brings its outputs from about unit size to the targets' own scale."""
        with torch.autocast(hidden.device.type, enabled=False):  # bfloat16 would round a body by millimetres
            return self.head(hidden.float()) * self.target_scale + self.target_mean

    def features(self, contours: Tensor) -> Tensor:
        """A first step that has nothing to learn, so that training computes it only once for each row."""
        return contours

    def calibrate(self, contours: Tensor, targets: Tensor, *, keep_inputs: bool = False) -> None:
        """Sets what is not learned by gradient, from a sample. With `keep_inputs`, `features` must stay as it is."""
        self.target_mean.copy_(targets.mean(dim=0))
        self.target_scale.copy_(scale_of(targets))

    def backbone(self) -> nn.Module:
        """The layers that fine-tuning on another space freezes. By default there are none."""
        return nn.Identity()

    def adopt(self, base: Network) -> None:
        """Takes over the weights of a network of another space, except those that depend on the space."""
        own = self.state_dict()
        kept = {
            name: weights
            for name, weights in base.state_dict().items()
            if name.partition(".")[0] not in self.tied_to_space and name in own and own[name].shape == weights.shape
        }
        self.load_state_dict(kept, strict=False)

    def own_losses(self, features: Tensor, metadata: Metadata, targets: Tensor) -> Tensor | None:
        """(rows,), to train on a dataset with a loss of its own. None leaves the loss to `train.loss`."""
        return None

    def finish(self, dataset: Dataset) -> Json:
        """Called once after training on a dataset, on the driver. What it returns is added to the manifest."""
        return {}

    def prepare_for_people(self) -> None:
        """Called before it is fine-tuned on real people."""


def scale_of(values: Tensor, floor: float = 1e-6) -> Tensor:
    return values.std(dim=0, correction=0).clamp(min=floor)
