"""The rows of real people, whose labels give no mesh, and the loss on them."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.models.body_model import BodyModel
from raybody.models.norms import running_statistics
from raybody.models.saved import read_body_model
from raybody.models.settings import model_of
from raybody.people.metadata import HEIGHT_ONLY, Metadata
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.storage import Location
from raybody.training.losses import body_distance, label_error
from raybody.training.on_people.augment import augment
from raybody.training.on_people.folds import Folds
from raybody.training.task import FEATURE_BATCH, Batch, Task, as_given, features_of

DRIFT_WEIGHT = 0.1  # of keeping the base's own answers, which holds the mesh and the unlabelled measurements
OVERSHOOT = 0.3  # of mixup, past either row: blends alone would all be nearer to the average than people are


class Targets(NamedTuple):
    labels: Tensor  # in metres, and NaN where there is none
    coefficients: Tensor  # this and the next are what the base model made of the row
    lengths: Tensor


def starting_copies(base: BodyModel, measurements: list[str], folds: Folds) -> list[BodyModel]:
    copies = [BodyModel(copy.deepcopy(base.network), base.template, measurements) for _ in range(folds.copies)]
    for number, model in enumerate(copies):
        assert model.measurement_head
        model.measurement_head.load_state_dict({name: torch.tensor(own[number]) for name, own in folds.heads.items()})
        model.network.prepare_for_people()
    return copies


class PeopleTask(Task):
    """It trains all the copies of the cross-validation on the same rows. A row's targets are each copy's labels."""

    def __init__(self, recipe: Recipe, folds: Location, base: Artifact, measurements: list[str], rows: int) -> None:
        super().__init__()
        self._folds = Folds.decode(folds.read())
        self._training, self._chances = self._folds.training()
        self._seed, self.rows = recipe.seed, rows
        self.base = read_body_model(base, model_of(recipe))
        self._copies = starting_copies(self.base, measurements, self._folds)
        self.network = nn.ModuleList(self._copies)
        self.base.requires_grad_(False)

    def read(self, start: int, stop: int, threads: int) -> Batch:
        rows = augment(self._training, self._chances, start, stop, self._seed)
        return Batch.of(rows.contours, rows.metadata, rows.labels)

    def read_validation(self) -> Batch:
        """Each row that a copy leaves out: with the height alone, and with all that it states."""
        truth = self._folds.truth().reshape(len(self._training), -1)
        is_scored = np.isfinite(truth).any(axis=1)
        rows = self._training[is_scored]
        metadata = Metadata.concatenate([rows.metadata.only(HEIGHT_ONLY), rows.metadata])
        return Batch.of(np.tile(rows.contours, (2, 1, 1)), metadata, np.tile(truth[is_scored], (2, 1)))

    def prepare(self, batch: Batch) -> Batch:
        """Adds what the base model made of each row to its targets."""
        batch, base = batch._replace(inputs=features_of(self.base.network, batch.inputs)), self.base.eval()
        parts = (base.unit_body(as_given(part.inputs), Metadata(part.metadata)) for part in batch.split(FEATURE_BATCH))
        answers = torch.cat([torch.cat(part, dim=1) for part in parts])
        return batch._replace(targets=torch.cat([batch.targets, answers], dim=1))

    def frozen(self) -> nn.Module | None:
        """A few people's rows would spoil the statistics of a batch norm."""
        backbones = nn.ModuleList(model.network.backbone() for model in self._copies)
        return backbones if running_statistics(backbones.modules()) else None

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([self._losses(model, own) for model, own in self._for_each_copy(batch)]).mean(dim=0)

    def error(self, batch: Batch) -> Tensor:
        """The labels' mean absolute error, in centimetres."""
        misses = []
        for model, own in self._for_each_copy(batch):
            metadata = Metadata(own.metadata)
            predicted = model.in_metres(*model.unit_body(own.inputs, metadata), metadata.height)
            misses.append(predicted - _targets(model, own).labels)
        return 100 * torch.cat(misses, dim=1).abs().nanmean(dim=1)

    def _for_each_copy(self, batch: Batch) -> Iterator[tuple[BodyModel, Batch]]:
        labels, answers = batch.targets.tensor_split([self._training.labels.shape[1]], dim=1)
        inputs = as_given(batch.inputs)
        for model, own in zip(self._copies, labels.chunk(len(self._copies), dim=1), strict=True):
            yield model, Batch(inputs, batch.metadata, torch.cat([own, answers], dim=1))

    def _losses(self, model: BodyModel, batch: Batch) -> Tensor:
        batch = _mixup(batch)
        metadata, targets = _drop_at_random(Metadata(batch.metadata)), _targets(model, batch)
        coefficients, lengths = model.unit_body(batch.inputs, metadata)
        drift = body_distance(coefficients - targets.coefficients, len(model.template.shape.mean))
        drift = drift + (lengths - targets.lengths).abs().mean(dim=1)
        misses = model.in_metres(coefficients, lengths, metadata.height) - targets.labels.nan_to_num()
        known = targets.labels.isfinite()
        drift = drift * known.any(dim=1)  # a copy learns nothing at all from the people whom it leaves out
        return 100 * (label_error(misses / metadata.height[:, None], known) + DRIFT_WEIGHT * drift)


def _targets(model: BodyModel, batch: Batch) -> Targets:
    labels = len(model.measurements)
    return Targets(*batch.targets.tensor_split([labels, labels + model.template.shape.components], dim=1))


def _mixup(batch: Batch) -> Batch:
    """Each row, somewhere on the line to another that gives the same figures. Few people then stand for many."""
    is_given = torch.cat([batch.metadata != 0, batch.targets.isfinite()], dim=1)
    is_alike = (is_given == is_given.roll(1, 0)).all(dim=1)
    shares = ((1 + 2 * OVERSHOOT) * torch.rand_like(Metadata(batch.metadata).height) - OVERSHOOT) * is_alike
    return Batch(*(own.lerp(own.roll(1, 0).nan_to_num(), shares.reshape(-1, *[1] * (own.ndim - 1))) for own in batch))


def _drop_at_random(metadata: Metadata) -> Metadata:
    """The weight and the sex are optional, so each is hidden in half of the rows."""
    optional = torch.column_stack([metadata.weight, metadata.sex])
    return Metadata(torch.column_stack([metadata.height, optional * (torch.rand_like(optional) < 0.5)]))
