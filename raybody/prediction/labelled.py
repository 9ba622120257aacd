"""The rows of a people table that can be learned from or scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.models.saved import Model
from raybody.models.seen import Seen
from raybody.models.summary import Familiar
from raybody.people.metadata import ALL_INPUTS, Inputs, Metadata
from raybody.people.table import People, Person
from raybody.prediction.answers import Answer, answer
from raybody.prediction.pairs import Pair, PairReader
from raybody.prediction.problems import Problem, Refused, any_grave
from raybody.prediction.screening import problems_in, screened
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note

NAMED_FAULTS = 10


@dataclass(frozen=True)
class Labelled:
    subjects: np.ndarray  # (rows,)
    contours: np.ndarray  # (rows, 4, points)
    metadata: Metadata
    labels: np.ndarray  # (rows, labels), in metres: NaN where there is none
    doubts: np.ndarray  # (rows, findings): the capture check's
    lines: np.ndarray  # (rows,): in the table

    @classmethod
    def of(cls, rows: list[tuple[Person, Pair]], labels: list[str]) -> Self:
        return cls(
            np.array([person.subject for person, _ in rows]),
            np.array([pair.contours for _, pair in rows]),
            Metadata.concatenate(person.metadata for person, _ in rows),
            np.array([[person.labels.get(name, np.nan) for name in labels] for person, _ in rows], np.float32),
            np.array([pair.doubts for _, pair in rows]),
            np.array([person.line for person, _ in rows]),
        )

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.subjects for part in parts]),
            np.concatenate([part.contours for part in parts]),
            Metadata.concatenate(part.metadata for part in parts),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.doubts for part in parts]),
            np.concatenate([part.lines for part in parts]),
        )

    @property
    def has_label(self) -> np.ndarray:
        return np.isfinite(self.labels).any(axis=1)

    def visits(self) -> np.ndarray:
        """A number for each row. Someone who states another weight has come again, and may have changed."""
        keys = np.column_stack([np.unique(self.subjects, return_inverse=True)[1], self.metadata.columns])
        return np.unique(keys, axis=0, return_inverse=True)[1]

    def answers(self, model: Model, inputs: Inputs = ALL_INPUTS) -> list[Answer]:
        return answer(model, self.contours, self.doubts, self.metadata.only(inputs))

    def overlap_warnings(self, model: Model) -> list[str]:
        seen = Seen.read(model.artifact)
        if count := seen and seen.count_among(self.subjects, self.metadata.height):
            return [
                f"About {count:,} of these {len(set(self.subjects)):,} people were used to fine-tune "
                f"{model.artifact.location}, so the errors on other people are likely to be larger."
            ]
        return []

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


class Reading:
    """A table's rows that show a pair, before the capture check has a say. Those without a label come on request."""

    def __init__(self, people: People, reader: PairReader, *, unlabelled: bool = False) -> None:
        self._file, self._faults, usable = people.file, dict[int, Refused](), []
        for person, pair in (row for batch in reader.each(people.rows, len(people.rows)) for row in batch):
            if isinstance(pair, Refused):
                self._faults[person.line] = pair
            elif pair.problems:
                self._faults[person.line] = Refused.because_of(pair.problems)
            elif person.labels or unlabelled:
                usable.append((person, pair))
        if not any(person.labels for person, _ in usable):
            raise self._nothing_left(self._faults)
        self.rows = Labelled.of(usable, people.labels)

    def answered_by(self, model: Model, inputs: Inputs = ALL_INPUTS) -> tuple[Labelled, int]:
        """Also returns how many rows of the table are refused."""
        return self._without_grave([own.problems for own in self.rows.answers(model, inputs)])

    def passed_by(self, familiar: Familiar) -> tuple[Labelled, int]:
        """The same, by the problems that can be told without a model's answer."""
        return self._without_grave(
            list(map(problems_in, screened(familiar, self.rows.doubts, self.rows.metadata.height)))
        )

    def _without_grave(self, problems: list[list[Problem]]) -> tuple[Labelled, int]:
        grave = {line: own for line, own in zip(self.rows.lines.tolist(), problems, strict=True) if any_grave(own)}
        faults = self._faults | {line: Refused.because_of(own) for line, own in grave.items()}
        if len(grave) == len(self.rows):
            raise self._nothing_left(faults)
        for line in sorted(faults)[:NAMED_FAULTS]:
            note(f"Left out: {self._file}, line {line}: {faults[line]}")
        if len(faults) > NAMED_FAULTS:
            note(f"{len(faults):,} rows are left out in all. `predict --people` gives every reason.")
        return self.rows[~np.isin(self.rows.lines, list(grave))], len(faults)

    def _nothing_left(self, faults: dict[int, Refused]) -> InputError:
        if not faults:
            return InputError(f"No row of {self._file} has a label.")
        return InputError(f"No row can be used. {self._file}, line {min(faults)}: {faults[min(faults)]}")
