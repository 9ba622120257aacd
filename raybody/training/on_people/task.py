"""The rows of real people, whose labels give no mesh, and the loss on them."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.models.body_model import BodyModel
from raybody.models.measurement_head import MeasurementHead
from raybody.models.norms import running_statistics
from raybody.models.saved import read_body_model
from raybody.models.settings import model_of
from raybody.people.metadata import HEIGHT_ONLY, Metadata, drop_metadata
from raybody.recipe.recipe import Recipe
from raybody.ridge import fit_ridge
from raybody.runtime.artifact import Artifact
from raybody.runtime.storage import Location
from raybody.training.losses import body_distance, label_error
from raybody.training.on_people.augment import augment
from raybody.training.on_people.examples import Examples
from raybody.training.task import FEATURE_BATCH, Batch, Task, as_given, features_of

DRIFT_WEIGHT = 0.1  # of keeping the base's own answers, which holds the mesh and the unlabelled measurements
PRIOR_PEOPLE = 5  # the belief that a correction is zero weighs as much as this many people
OVERSHOOT = 0.3  # of mixup, past either row: blends alone would all be nearer to the average than people are
START_ROWS = 16384


class Targets(NamedTuple):
    labels: Tensor  # in metres, and NaN where there is none
    coefficients: Tensor  # this and the next are what the base model made of the row
    lengths: Tensor


class PeopleTask(Task):
    """A row's targets are its labels. `prepare` adds what the base model made of it."""

    network: BodyModel

    def __init__(self, recipe: Recipe, examples: Location, base: Artifact, measurements: list[str], rows: int) -> None:
        super().__init__()
        stored = Examples.decode(examples.read())
        self._training, self._validation = stored.training, stored.validation
        self._seed, self.rows = recipe.seed, rows
        self.base = read_body_model(base, model_of(recipe))
        self.network = BodyModel(copy.deepcopy(self.base.network), self.base.template, measurements)
        self.base.requires_grad_(False)
        self.network.network.prepare_for_people()

    def read(self, start: int, stop: int, threads: int) -> Batch:
        rows = augment(self._training, start, stop, self._seed)
        return Batch.of(rows.contours, rows.metadata, rows.labels)

    def read_validation(self) -> Batch:
        """Each row with the height alone, and with all that it states."""
        rows = self._validation
        metadata = Metadata.concatenate([rows.metadata.only(HEIGHT_ONLY), rows.metadata])
        return Batch.of(np.tile(rows.contours, (2, 1, 1)), metadata, np.tile(rows.labels, (2, 1)))

    def prepare(self, batch: Batch) -> Batch:
        batch, base = batch._replace(inputs=features_of(self.base.network, batch.inputs)), self.base.eval()
        parts = (base.unit_body(as_given(part.inputs), Metadata(part.metadata)) for part in batch.split(FEATURE_BATCH))
        answers = torch.cat([torch.cat(part, dim=1) for part in parts])
        return batch._replace(targets=torch.cat([batch.targets, answers], dim=1))

    def frozen(self) -> nn.Module | None:
        """A few people's rows would spoil the statistics of a batch norm."""
        backbone = self.network.network.backbone()
        return backbone if running_statistics(backbone.modules()) else None

    @torch.no_grad()
    def start(self, device: torch.device) -> Iterator[None]:
        """First the base with offsets alone; then with a ridge regression on all its outputs."""
        head, rows = self._head, self._training[np.arange(len(self._training))[:START_ROWS]]
        metadata = drop_metadata(rows.metadata, np.arange(len(rows)))
        batch = self.prepare(Batch.of(rows.contours, metadata, rows.labels).to(device))
        (labels, coefficients, lengths), heights = self._targets(batch), Metadata(batch.metadata).height
        if earlier := self.base.measurement_head:
            head.adopt(earlier)
        else:
            head.calibrate(coefficients, lengths)

        def misses() -> Tensor:
            return (labels - head(coefficients, lengths, heights)) / head.scale

        head.offsets.add_(misses().nanmedian(dim=0).values.nan_to_num())
        yield
        terms = torch.column_stack([head.scores(coefficients, lengths) * heights[:, None], torch.ones_like(heights)])
        for column, miss in enumerate(misses().T):
            known = np.isfinite(rows.labels[:, column])
            if known.any():
                inputs, targets = (values.cpu().double().numpy()[known] for values in (terms, miss))
                correction = terms.new_tensor(_correction(inputs, targets, len(set(rows.subjects[known]))))
                head.slopes[:, column] += correction[:-1]
                head.offsets[column] += correction[-1]
        yield

    def forward(self, batch: Batch) -> Tensor:
        batch = _mixup(batch._replace(inputs=as_given(batch.inputs)))
        metadata, targets = _drop_at_random(Metadata(batch.metadata)), self._targets(batch)
        coefficients, lengths = self.network.unit_body(batch.inputs, metadata)
        drift = body_distance(coefficients - targets.coefficients, len(self.base.template.shape.mean))
        drift = drift + (lengths - targets.lengths).abs().mean(dim=1)
        misses = self._head(coefficients, lengths, metadata.height) - targets.labels.nan_to_num()
        return 100 * (label_error(misses / metadata.height[:, None], targets.labels.isfinite()) + DRIFT_WEIGHT * drift)

    def error(self, batch: Batch) -> Tensor:
        """The labels' mean absolute error, in centimetres."""
        metadata = Metadata(batch.metadata)
        predicted = self._head(*self.network.unit_body(as_given(batch.inputs), metadata), metadata.height)
        return 100 * (predicted - self._targets(batch).labels).abs().nanmean(dim=1)

    @property
    def _head(self) -> MeasurementHead:
        assert self.network.measurement_head
        return self.network.measurement_head

    def _targets(self, batch: Batch) -> Targets:
        labels, components = len(self.network.measurements), self.base.template.shape.components
        return Targets(*batch.targets.tensor_split([labels, labels + components], dim=1))


def _correction(inputs: np.ndarray, misses: np.ndarray, people: int) -> np.ndarray:
    """The slopes, which are held nearer to zero the fewer people there are; and last the offset, which is free."""
    penalties = np.full(inputs.shape[1], 3 * (PRIOR_PEOPLE / people + 0.01))
    penalties[-1] = 1e-6
    return fit_ridge(inputs, misses, len(inputs) * penalties)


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
