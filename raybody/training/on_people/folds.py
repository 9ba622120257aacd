"""Cross-validation: beside the model that is saved, copies are tuned that each leave out a fold of the people."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy

from raybody.people.metadata import Metadata
from raybody.people.table import People
from raybody.prediction.labelled import Labelled
from raybody.runtime.artifact import encode_arrays
from raybody.training.on_people.start import Start
from raybody.training.on_people.teacher import Teacher

FOLDS, FEWEST_SCORED_FOLDS = 5, 2
ENOUGH_PEOPLE = 800  # scoring more would add little but time
TRUE_LABEL_WEIGHT, LEAST_TRUE_SHARE = 3, 0.25  # against a teacher's; and of all training rows


@dataclass(frozen=True)
class Folds:
    """The last copy leaves out no one, and is the one that is saved."""

    rows: Labelled
    held_out: np.ndarray  # (rows, copies)
    taught: np.ndarray  # (rows, copies, measurements): what each copy learns, from the table or from its teacher
    heads: dict[str, np.ndarray]  # (copies, ...): the state of each copy's measurement head at the start

    @classmethod
    def of(cls, rows: Labelled, start: Start, seed: int) -> Self:
        held_out, teacher = _held_out(rows, seed), Teacher(rows, start)
        labels = [np.where(own[:, None], np.nan, rows.labels) for own in held_out.T]
        taught = np.stack([teacher.completed(own) for own in labels], axis=1)
        taught[held_out] = np.nan
        heads = [start.head(own).state_dict() for own in labels]
        return cls(rows, held_out, taught, {name: np.stack([own[name] for own in heads]) for name in heads[0]})

    @property
    def copies(self) -> int:
        return self.held_out.shape[1]

    def training(self) -> tuple[Labelled, np.ndarray]:
        """With every copy's labels side by side; and each subject's chance to be drawn."""
        is_measured = np.bincount(self.rows.subjects, self.rows.has_label) > 0
        measured, others = is_measured.sum(), (~is_measured).sum()
        weight = max(TRUE_LABEL_WEIGHT, LEAST_TRUE_SHARE / (1 - LEAST_TRUE_SHARE) * others / measured)
        chances = np.where(is_measured, weight, 1.0)
        return replace(self.rows, labels=self.taught.reshape(len(self.rows), -1)), chances / chances.sum()

    def truth(self) -> np.ndarray:
        """(rows, copies, measurements): the labels that a copy is scored on, of the kinds that it has learned."""
        is_scored = self.held_out[..., None] & np.isfinite(self.taught).any(axis=0)
        return np.where(is_scored, self.rows.labels[:, None], np.nan)

    def encode(self) -> bytes:
        rows = vars(self.rows) | {"metadata": self.rows.metadata.columns}
        heads = {f"head.{name}": own for name, own in self.heads.items()}
        return encode_arrays(rows | heads | {"held_out": self.held_out, "taught": self.taught})

    @classmethod
    def decode(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        heads = {key.removeprefix("head."): arrays.pop(key) for key in list(arrays) if key.startswith("head.")}
        metadata, held_out, taught = (arrays.pop(key) for key in ("metadata", "held_out", "taught"))
        return cls(Labelled(metadata=Metadata(metadata), **arrays), held_out, taught, heads)


def worth_of(people: People) -> int:
    """How many measured subjects the table's subjects are worth."""
    measured, others = people.subjects()
    return len(measured) + len(others) // TRUE_LABEL_WEIGHT


def _held_out(rows: Labelled, seed: int) -> np.ndarray:
    measured = np.random.default_rng(seed).permutation(np.unique(rows.subjects[rows.has_label]))
    wanted = max(math.ceil(FOLDS * ENOUGH_PEOPLE / len(measured)), FEWEST_SCORED_FOLDS)
    folds = [measured[fold::FOLDS] for fold in range(min(wanted, FOLDS, len(measured)))]
    return np.column_stack([*(np.isin(rows.subjects, own) for own in folds), np.zeros(len(rows), bool)])
