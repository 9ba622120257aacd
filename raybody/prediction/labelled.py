"""The rows of a people table that can be learned from or scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.models.saved import Model
from raybody.models.summary import Familiar
from raybody.people.metadata import ALL_INPUTS, Inputs, Metadata
from raybody.people.table import People, Person
from raybody.prediction.answers import Answer, answer
from raybody.prediction.pairs import Pair, PairReader
from raybody.prediction.problems import Problem, Refused
from raybody.prediction.screening import problems_in, screened
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.runtime.storage import PathLike

NAMED_FAULTS = 10

Problems = list[list[Problem]]  # for each row


@dataclass(frozen=True)
class Labelled:
    subjects: np.ndarray  # (rows,)
    contours: np.ndarray  # (rows, 4, points)
    metadata: Metadata
    labels: np.ndarray  # (rows, labels), in metres: NaN where there is none
    doubts: np.ndarray  # (rows, findings): the capture check's

    @classmethod
    def read(cls, people: People, reader: PairReader, screen: Callable[[Self], Problems]) -> tuple[Self, int]:
        """Without the rows in which `screen` finds a grave problem. Also returns how many rows were refused."""
        faults, usable = {}, []
        for person, pair in (row for batch in reader.each(people.rows, len(people.rows)) for row in batch):
            if isinstance(pair, Refused) or pair.problems:
                faults[person.line] = pair if isinstance(pair, Refused) else Refused.because_of(pair.problems)
            elif person.labels:
                usable.append((person, pair))
        kept = np.zeros(len(usable), bool)
        if usable:
            labelled = cls._of(usable, people.labels)
            for row, ((person, _), problems) in enumerate(zip(usable, screen(labelled), strict=True)):
                kept[row] = not any(problem.is_grave for problem in problems)
                faults |= {} if kept[row] else {person.line: Refused.because_of(problems)}
        reasons = [f"{people.file}, line {line}: {faults[line]}" for line in sorted(faults)[:NAMED_FAULTS]]
        if not kept.any():
            raise InputError(f"No row can be used. {reasons[0]}" if faults else f"No row of {people.file} has a label.")
        for reason in reasons:
            note(f"Left out: {reason}")
        if len(faults) > NAMED_FAULTS:
            note(f"{len(faults):,} rows are left out in all. `predict --people` gives every reason.")
        return labelled[kept], len(faults)

    @classmethod
    def read_for(
        cls, model: Model, people: People, inputs: Inputs = ALL_INPUTS, segmenter: PathLike | None = None
    ) -> tuple[Self, int]:
        """The rows that this model answers."""
        reader = PairReader.of(model, segmenter)
        return cls.read(people, reader, lambda rows: [own.problems for own in rows.answers(model, inputs)])

    @classmethod
    def _of(cls, rows: list[tuple[Person, Pair]], labels: list[str]) -> Self:
        return cls(
            np.array([person.subject for person, _ in rows]),
            np.array([pair.contours for _, pair in rows]),
            Metadata.concatenate(person.metadata for person, _ in rows),
            np.array([[person.labels.get(name, np.nan) for name in labels] for person, _ in rows], np.float32),
            np.array([pair.doubts for _, pair in rows]),
        )

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.subjects for part in parts]),
            np.concatenate([part.contours for part in parts]),
            Metadata.concatenate(part.metadata for part in parts),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.doubts for part in parts]),
        )

    def answers(self, model: Model, inputs: Inputs = ALL_INPUTS) -> list[Answer]:
        return answer(model, self.contours, self.doubts, self.metadata.only(inputs))

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


def picture_problems(familiar: Familiar, rows: Labelled) -> Problems:
    """Those that can be told without a model's answer."""
    return list(map(problems_in, screened(familiar, rows.doubts, rows.metadata.height)))
