"""Where fine-tuning starts: each label as the base model's measurement that fits it best, with a linear correction."""

import copy

import numpy as np
import torch

from raybody.models.body_model import BodyModel
from raybody.models.measurement_head import MeasurementHead
from raybody.models.saved import Model
from raybody.people.metadata import ALL_INPUTS, HEIGHT_ONLY
from raybody.ridge import fit_by_person
from raybody.training.on_people.examples import Examples

FEWEST_TO_TELL = 15  # with fewer people, some measurement or other follows any label by chance
OFFSET_COST = 0.1  # of two measurements that follow a label alike, the one nearer in size is its kin


class Start:
    """The base model's outputs are (2, rows, ...): from the height alone, and from all that a row states."""

    def __init__(self, base: Model, examples: Examples) -> None:
        rows, self._subjects = examples.rows, examples.rows.subjects
        self._names, self._known = examples.measurements, base.measurements
        untuned = BodyModel(base.body_model.network, base.template)
        coefficients, self.tapes = untuned.infer_with(rows.contours, rows.metadata, [HEIGHT_ONLY, ALL_INPUTS])

        heights = torch.tensor(rows.metadata.height).repeat(2)
        shapes, lengths = (torch.tensor(own).flatten(0, 1) for own in (coefficients, self.tapes))
        lengths /= heights[:, None]
        self._head = MeasurementHead(shapes.shape[1], lengths.shape[1], len(self._names)).requires_grad_(False)
        if earlier := base.body_model.measurement_head:
            self._head.adopt(earlier)
        else:
            self._head.calibrate(shapes, lengths)
        self.found = self._head(shapes, lengths, heights).unflatten(0, (2, -1)).numpy()[..., : len(self._known)]
        self.terms = (self._head.scores(shapes, lengths) * heights[:, None]).unflatten(0, (2, -1)).double().numpy()

    def sources(self, labels: np.ndarray) -> dict[int, int]:
        """For each column that has a label, the base model's measurement to start from."""
        return {
            column: best_fit(self._names[column], labels[:, column], self.found[1], self._known, self._subjects)
            for column in np.flatnonzero(np.isfinite(labels).any(axis=0)).tolist()
        }

    def head(self, labels: np.ndarray) -> MeasurementHead:
        head = copy.deepcopy(self._head)
        for column, source in self.sources(labels).items():
            known = np.isfinite(labels[:, column])
            misses = labels[known, column] - self.found[:, known, source]
            fit = fit_by_person(np.vstack(self.terms[:, known]), misses.ravel(), np.tile(self._subjects[known], 2))
            correction = torch.tensor(fit) / head.scale[column]
            head.own[:, column] = self._head.own[:, source]
            head.slopes[:, column] = self._head.slopes[:, source] + correction[:-1]
            head.offsets[column] = self._head.offsets[source] + correction[-1]
        return head


def best_fit(name: str, labels: np.ndarray, found: np.ndarray, names: list[str], subjects: np.ndarray) -> int:
    """The column of `found` that follows the labels best, less an offset. One of their name must be clearly beaten."""
    known = np.isfinite(labels)
    people = len(set(subjects[known]))
    if name in names and people < FEWEST_TO_TELL:
        return names.index(name)
    misses = labels[known, None] - found[known]
    offsets = np.median(misses, axis=0)
    costs = np.hypot(np.abs(misses - offsets).mean(axis=0), OFFSET_COST * offsets)
    if name in names:
        costs[names.index(name)] *= 1 - 0.5 / people**0.5
    return int(costs.argmin())
