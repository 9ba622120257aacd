"""Learning from real people, whose labels give no mesh."""

import copy
from collections.abc import Iterator

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn

from raybody.models.body_model import BodyModel
from raybody.models.profile import Profile
from raybody.models.saved import load_model
from raybody.models.tailoring import Tailoring
from raybody.prediction.labelled import Labelled
from raybody.recipe.settings import Recipe
from raybody.runtime.storage import Location
from raybody.training.retakes import retakes
from raybody.training.task import Batch, Task, as_given, body_distance, features_of, length_error, tell_some

STEADYING = 0.1  # the weight of keeping the base's own answers, which holds the mesh and unlabelled measurements
RIDGE = 5  # people's worth of belief that a correction is zero
MOST_BLENDED = 0.5
START_ROWS = 16384


class TuningTask(Task):
    """A row's targets are its labels. `prepare` adds what the base model made of it."""

    network: BodyModel

    def __init__(self, recipe: Recipe, people: Location, base: Location, measurements: list[str], rows: int) -> None:
        super().__init__()
        arrays = safetensors.numpy.load(people.read())
        is_held_out, everyone = arrays.pop("is_held_out"), Labelled(**arrays)
        self._training, self._validation = everyone[~is_held_out], everyone[is_held_out]
        self._seed, self.rows = recipe.seed, rows
        self.base = load_model(base).body_model.requires_grad_(False)
        self.network = BodyModel(copy.deepcopy(self.base.network), self.base.template, measurements).requires_grad_()
        if isinstance(self.network.network, Profile):
            self.network.network.noise = 0  # these are real people

    def read(self, start: int, stop: int, threads: int) -> Batch:
        rows = retakes(self._training, start, stop, self._seed)
        return Batch.of(rows.contours, rows.facts, rows.labels)

    def read_validation(self) -> Batch:
        """Each row with the height alone, and with all that it states."""
        rows = self._validation
        facts = np.concatenate([rows.facts * np.array([1, 0, 0], np.float32), rows.facts])
        return Batch.of(np.tile(rows.contours, (2, 1, 1)), facts, np.tile(rows.labels, (2, 1)))

    def prepare(self, batch: Batch) -> Batch:
        features = features_of(self.base.network, batch.inputs)
        parts = zip(features.split(256), batch.facts.split(256), strict=True)
        known = torch.cat(
            [torch.cat(self.base.eval().unit_body(as_given(part), facts), dim=1) for part, facts in parts]
        )
        return Batch(features, batch.facts, torch.cat([batch.targets, known], dim=1))

    def frozen(self) -> nn.Module | None:
        """A few people's rows would spoil the statistics of a batch norm."""
        blocks = self.network.network.blocks()
        return blocks if any(buffer.ndim == 0 for buffer in blocks.buffers()) else None

    @torch.no_grad()
    def start(self, device: torch.device) -> Iterator[None]:
        """First the base with offsets alone; then with a ridge regression on all its outputs."""
        tailoring, rows = self._tailoring, self._training[np.arange(len(self._training))[:START_ROWS]]
        batch = self.prepare(
            Batch.of(rows.contours, tell_some(rows.facts, np.arange(len(rows))), rows.labels).to(device)
        )
        labels, coefficients, lengths = self._split(batch.targets)
        heights = batch.facts[:, :1]
        if earlier := self.base.tailoring:
            for name, values in earlier.state_dict().items():
                tailoring.state_dict()[name][..., : values.shape[-1]] = values
        else:
            outputs = torch.cat([coefficients, lengths], dim=1)
            tailoring.centre.copy_(outputs.mean(dim=0))
            tailoring.spread.copy_(outputs.std(dim=0, correction=0).clamp(min=1e-3))

        def misses() -> Tensor:
            return (labels - tailoring(coefficients, lengths, heights)) / tailoring.scale

        tailoring.offsets.add_(misses().nanmedian(dim=0).values.nan_to_num())
        yield
        terms = torch.cat([tailoring.scores(coefficients, lengths) * heights, torch.ones_like(heights)], dim=1).double()
        for column, miss in enumerate(misses().double().T):
            if people := len(set(rows.subjects[np.isfinite(rows.labels[:, column])])):
                own = terms[miss.isfinite()]
                belief = torch.eye(own.shape[1], device=device) * 3 * (RIDGE / people + 0.01)
                belief[-1, -1] = 1e-6
                solution = torch.linalg.solve(own.T @ own / len(own) + belief, own.T @ miss[miss.isfinite()] / len(own))
                tailoring.slopes[:, column] += solution[:-1]
                tailoring.offsets[column] += solution[-1]
        yield

    def forward(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        inputs, facts, targets = _blended(as_given(inputs).float(), facts, targets)
        facts = torch.cat([facts[:, :1], facts[:, 1:] * (torch.rand_like(facts[:, 1:]) < 0.5)], dim=1)  # optional
        labels, known_coefficients, known_lengths = self._split(targets)
        coefficients, lengths = self.network.unit_body(inputs, facts)
        drift = body_distance(coefficients - known_coefficients, len(self.base.template.shape.mean))
        drift = drift + (lengths - known_lengths).abs().mean(dim=1)
        misses = (self._tailoring(coefficients, lengths, facts[:, :1]) - labels.nan_to_num()) / facts[:, :1]
        return 100 * (length_error(misses, labels.isfinite()) + STEADYING * drift)

    def error(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        """The labels' mean absolute error, in centimetres."""
        predicted = self._tailoring(*self.network.unit_body(as_given(inputs), facts), facts[:, :1])
        return 100 * (predicted - self._split(targets)[0]).abs().nanmean(dim=1)

    @property
    def _tailoring(self) -> Tailoring:
        assert self.network.tailoring
        return self.network.tailoring

    def _split(self, targets: Tensor) -> tuple[Tensor, ...]:
        labels = len(self.network.measurements)
        return targets.tensor_split([labels, labels + self.base.template.shape.components], dim=1)


def _blended(inputs: Tensor, facts: Tensor, targets: Tensor) -> list[Tensor]:
    """Each row, part of the way to another that gives the same figures. Few people then stand for many."""
    is_given = torch.cat([facts != 0, targets.isfinite()], dim=1)
    shares = MOST_BLENDED * torch.rand_like(facts[:, 0]) * (is_given == is_given.roll(1, 0)).all(dim=1)
    blends = ((part, part.roll(1, 0).nan_to_num()) for part in (inputs, facts, targets))
    return [own.lerp(other, shares.reshape(-1, *[1] * (own.ndim - 1))) for own, other in blends]
