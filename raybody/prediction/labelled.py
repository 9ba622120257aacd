"""The rows of a people table that can be learned from or scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.people.table import People
from raybody.prediction.pairs import PairReader
from raybody.prediction.views import Pair
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note

NAMED_FAULTS = 10


@dataclass(frozen=True)
class Labelled:
    subjects: np.ndarray  # (rows,)
    contours: np.ndarray  # (rows, 4, points)
    facts: np.ndarray  # (rows, 3)
    labels: np.ndarray  # (rows, labels), in metres: NaN where there is none

    @classmethod
    def read(cls, people: People, reader: PairReader) -> tuple[Self, int]:
        """Also returns how many rows were refused."""
        rows = [row for batch in reader.each(people.rows) for row in batch]
        faults = [f"{people.file}, line {person.line}: {pair}" for person, pair in rows if isinstance(pair, str)]
        usable = [(person, pair) for person, pair in rows if isinstance(pair, Pair) and person.labels]
        if not usable:
            raise InputError(f"No row can be used. {faults[0]}" if faults else f"No row of {people.file} has a label.")
        for fault in faults[:NAMED_FAULTS]:
            note(f"Left out: {fault}")
        if len(faults) > NAMED_FAULTS:
            note(f"{len(faults):,} rows are left out in all. `predict --people` gives every reason.")
        subjects, contours, facts, labels = zip(
            *(
                (p.subject, pair.contours, p.facts, [p.labels.get(name, np.nan) for name in people.labels])
                for p, pair in usable
            ),
            strict=True,
        )
        return cls(np.array(subjects), np.array(contours), np.array(facts), np.array(labels, np.float32)), len(faults)

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))
