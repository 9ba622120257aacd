"""From a people table to the rows that fine-tuning learns from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from raybody.models.saved import Model
from raybody.models.seen import Seen
from raybody.models.summary import Familiar
from raybody.people.metadata import Inputs
from raybody.people.table import People
from raybody.prediction.labelled import Labelled, Reading
from raybody.prediction.pairs import PairReader
from raybody.prediction.screening import familiar_from, familiar_to
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.training.on_people.wrong_labels import without_wrong_labels

MOST_REFUSED = 0.5


@dataclass(frozen=True)
class Examples:
    """A table's rows, and the outputs and inputs that they give the tuned model."""

    rows: Labelled  # with a label for each measurement. Subjects are numbered, so that no id is written to a disk
    measurements: list[str]  # the base model's, then the table's new ones
    labelled: list[str]  # those that a subject has a label for
    inputs: Inputs
    seen: Seen
    familiar: Familiar
    segmenter: str | None
    left_out: dict[str, int]
    warnings: list[str]

    @classmethod
    def read(cls, people: People, fingerprint: str, base: Model, segmenter: str | None, only: set[str] | None) -> Self:
        """The faults of every row are named, even if `only` some subjects are learned from."""
        usable, familiar, refused = _usable_rows(people, fingerprint, base, segmenter)
        usable, wrong_labels = without_wrong_labels(usable, people, base)
        usable = usable if only is None else usable[np.isin(usable.subjects, list(only))]
        usable, doubtful = _without_doubtful_pupils(usable, base)
        if not any(len(set(usable.subjects[np.isfinite(column)])) > 1 for column in usable.labels.T):
            raise InputError(f"No label of {people.file} can be learned from two subjects or more. Add people.")
        usable = _with_labels_of_each_visit(usable)
        columns = dict(zip(people.labels, usable.labels.T, strict=True))
        labelled = [name for name, column in columns.items() if np.isfinite(column).any()]
        if unlabelled := [name for name in people.labels if name not in labelled]:
            note(f"No training subject has {', '.join(unlabelled)}, so the model will not learn that.")

        measurements = [*base.measurements, *(name for name in labelled if name not in base.measurements)]
        labels = np.full((len(usable), len(measurements)), np.nan, np.float32)
        for name in labelled:
            labels[:, measurements.index(name)] = columns[name]

        # An input that no measured person has shown would be read with the simulation's bias.
        inputs = usable.metadata[usable.has_label].given() & base.summary.inputs
        numbers = np.unique(usable.subjects, return_inverse=True)[1]
        rows = replace(usable, subjects=numbers, metadata=usable.metadata.only(inputs), labels=labels)
        seen = Seen.of(usable.subjects, usable.metadata.height, Seen.read(base.artifact))
        left_out = {"refused": refused + doubtful, "wrong_labels": wrong_labels}
        warnings = _overlap_warnings(usable[usable.has_label], base)
        return cls(rows, measurements, labelled, inputs, seen, familiar, segmenter, left_out, warnings)

    def counts(self) -> dict[str, int]:
        everyone, measured = (len(set(own)) for own in (self.rows.subjects, self.rows.subjects[self.rows.has_label]))
        return {"train": measured, "unlabelled": everyone - measured, "rows": len(self.rows)} | self.left_out


def _usable_rows(
    people: People, fingerprint: str, base: Model, segmenter: str | None
) -> tuple[Labelled, Familiar, int]:
    """Also what they make the model used to, and how many were refused. Only a true label can excuse a coat."""
    reading = Reading(people, PairReader.of(base, segmenter), unlabelled=True)
    measured = reading.rows[reading.rows.has_label]
    familiar = familiar_from(measured.doubts, measured.metadata.height, familiar_to(base))
    usable, refused = reading.passed_by(familiar)
    if refused and people.fingerprint() != fingerprint:
        raise InputError(f"The images of {people.file} changed while they were read. Run this again once they stand.")
    meant = sum(bool(person.labels or person.fault) for person in people.rows)  # a fault hides a row's labels
    if (lost := meant - usable.has_label.sum()) > MOST_REFUSED * meant:
        raise InputError(
            f"{lost} of the {meant} rows of {people.file} with labels or faults cannot be used. Mend them."
        )
    if habits := [code for code in familiar.doubts if code not in familiar_to(base).doubts]:
        note(f"So many rows show {', '.join(habits)} that the model will learn from them, and accept as much.")
    return usable, familiar, refused


def _without_doubtful_pupils(rows: Labelled, base: Model) -> tuple[Labelled, int]:
    """The teacher trusts the weight, so one that the pictures rule out would give a row false labels."""
    is_doubtful = ~rows.has_label & (rows.metadata.weight > 0)
    if is_doubtful.any():
        answers = rows[is_doubtful].answers(base)
        is_doubtful[is_doubtful] = [any(own.code == "weight_mismatch" for own in found.problems) for found in answers]
    if count := int(is_doubtful.sum()):
        note(
            f"{count:,} rows without labels are left out, since their weight does not fit their pictures. "
            f"The first is on line {rows.lines[is_doubtful][0]}."
        )
    return rows[~is_doubtful], count


def _with_labels_of_each_visit(rows: Labelled) -> Labelled:
    """A table may give a person's labels on only one of their rows."""
    visits = rows.visits()
    donors = dict(zip(visits[rows.has_label].tolist(), np.flatnonzero(rows.has_label).tolist(), strict=True))
    borrowed = rows.labels[[donors.get(visit, row) for row, visit in enumerate(visits.tolist())]]
    return replace(rows, labels=np.where(rows.has_label[:, None], rows.labels, borrowed))


def _overlap_warnings(measured: Labelled, base: Model) -> list[str]:
    if base.summary.people and Seen.read(base.artifact) is None:
        return [
            f"{base.artifact.location} does not record whom it was tuned on. "
            "If it was these people, the errors on others are likely to be larger."
        ]
    return measured.overlap_warnings(base)
