"""The rows of a dataset, and the loss on them."""

import torch
from torch import Tensor, nn

from raybody.dataset.reading import Dataset
from raybody.models.network import Network
from raybody.models.saved import read_body_model
from raybody.models.settings import Sizes, model_of
from raybody.people.metadata import HEIGHT_ONLY, Metadata, drop_metadata
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.storage import Location
from raybody.silhouette.contour import SCALE
from raybody.training.losses import body_distance, length_error
from raybody.training.on_dataset.trial import build_and_try
from raybody.training.task import Batch, Task, as_given, features_of

CALIBRATION_ROWS = 32768
VALIDATION_ROWS = 32768


class DatasetTask(Task):
    """`distance` is in hundredths of the height: the vertices' RMS error plus a measurement's."""

    network: Network

    def __init__(self, recipe: Recipe, dataset: Location, base: Artifact | None) -> None:
        super().__init__()
        self._recipe, self._dataset, self._base = recipe, Dataset.open(dataset), base
        self._sizes = Sizes.of(self._dataset.template, self._dataset.points)
        self._vertices, self.rows = len(self._dataset.template.shape.mean), self._dataset.layout.rows["train"]
        self.network = build_and_try(model_of(recipe), self._sizes)
        self.is_worth_compiling, self.validation_batch = self.network.is_worth_compiling, self.network.validation_batch

    def read(self, start: int, stop: int, threads: int) -> Batch:
        rows = self._dataset.read("train", start, stop, threads=threads)
        return Batch.of(rows.contours, drop_metadata(rows.metadata, rows.ids), rows.targets())

    def read_validation(self) -> Batch:
        rows = self._dataset.read("validation", 0, VALIDATION_ROWS)
        return Batch.of(rows.contours, rows.metadata.only(HEIGHT_ONLY), rows.targets())

    @torch.no_grad()
    def start(self, device: torch.device) -> None:
        if self._base:
            self.network.adopt(read_body_model(self._base, model_of(self._recipe)).network)
        sample = self.read(0, CALIBRATION_ROWS, threads=4).to(device)
        targets = sample.targets[:, : self.network.outputs]
        self.network.calibrate(sample.inputs / SCALE, targets, keep_inputs=self._base is not None)

    def prepare(self, batch: Batch) -> Batch:
        return batch._replace(inputs=features_of(self.network, batch.inputs))

    def frozen(self) -> nn.Module | None:
        """A backbone that is the whole network would leave nothing to train."""
        backbone = self.network.backbone()
        leaves_some = len(list(backbone.parameters())) < len(list(self.network.parameters()))
        return backbone if self._base and not self._recipe.train.unfreeze and leaves_some else None

    def forward(self, batch: Batch) -> Tensor:
        features, metadata = as_given(batch.inputs), Metadata(batch.metadata)
        targets = batch.targets[:, : self.network.outputs]
        if (own := self.network.own_losses(features, metadata, targets)) is not None:
            return own
        errors, components = self.network(features, metadata) - targets, self._sizes.components
        if self._recipe.train.loss == "squared":
            return errors.square().sum(dim=1)
        loss = body_distance(errors[:, :components], self._vertices)
        if self.network.outputs > components:
            loss = loss + length_error(errors[:, components:])
        return 100 * loss
