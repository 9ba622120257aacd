"""From a people table to the rows that fine-tuning learns from and is validated on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy

from raybody.models.saved import Model
from raybody.models.seen import Seen
from raybody.people.metadata import Inputs, Metadata
from raybody.people.table import People
from raybody.prediction.labelled import Labelled
from raybody.runtime.artifact import encode_arrays
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note


@dataclass(frozen=True)
class Examples:
    """Subjects are numbered here, so that no id is written to a disk."""

    rows: Labelled  # with one label for each of the tuned model's measurements
    is_held_out: np.ndarray

    @property
    def training(self) -> Labelled:
        return self.rows[~self.is_held_out]

    @property
    def validation(self) -> Labelled:
        return self.rows[self.is_held_out]

    def encode(self) -> bytes:
        return encode_arrays(
            vars(self.rows) | {"metadata": self.rows.metadata.columns, "is_held_out": self.is_held_out}
        )

    @classmethod
    def decode(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        metadata, is_held_out = Metadata(arrays.pop("metadata")), arrays.pop("is_held_out")
        return cls(Labelled(metadata=metadata, **arrays), is_held_out)


@dataclass(frozen=True)
class TuningData:
    """A table's examples, and the outputs and inputs that they give the tuned model."""

    examples: Examples
    measurements: list[str]  # the base model's, then the table's new ones
    labelled: list[str]  # those that a training subject has a label for
    inputs: Inputs
    seen: Seen

    @classmethod
    def of(cls, people: People, usable: Labelled, validation_subjects: list[str], base: Model) -> Self:
        is_held_out = np.isin(usable.subjects, validation_subjects)
        columns = dict(zip(people.labels, usable.labels.T, strict=True))
        labelled = [name for name, column in columns.items() if np.isfinite(column[~is_held_out]).any()]
        if unlabelled := [name for name in people.labels if name not in labelled]:
            note(f"No training subject has {', '.join(unlabelled)}, so the model will not learn that.")

        measurements = [*base.measurements, *(name for name in labelled if name not in base.measurements)]
        labels = np.full((len(usable), len(measurements)), np.nan, np.float32)
        for name in labelled:
            labels[:, measurements.index(name)] = columns[name]
        has_label = np.isfinite(labels).sum(axis=1) > 0
        if not has_label[is_held_out].any():
            raise InputError(
                f"No validation subject of {people.file} can be used. Add people, or raise people.validation."
            )

        # An input that no real person has shown would be read with the simulation's bias.
        inputs = usable.metadata[~is_held_out].given() & base.summary.inputs
        numbers = np.unique(usable.subjects, return_inverse=True)[1]
        rows = replace(usable, subjects=numbers, metadata=usable.metadata.only(inputs), labels=labels)
        seen = Seen.of(usable.subjects[has_label], usable.metadata.height[has_label], Seen.read(base.artifact))
        return cls(Examples(rows[has_label], is_held_out[has_label]), measurements, labelled, inputs, seen)
