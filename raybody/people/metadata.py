"""What a model is told beside the silhouettes: a height, and perhaps a weight and a sex."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from raybody.runtime.errors import InputError


class Inputs(NamedTuple):
    """Which of the optional values a model gets. It always gets the height."""

    weight: bool
    sex: bool

    @classmethod
    def named(cls, inputs: str | Collection[str] | None, *, of_a_table: bool) -> Inputs:
        """From `height,weight`, or a list of such names. Without any, all of a table's, and a dataset's height."""
        if not inputs:
            return ALL_INPUTS if of_a_table else HEIGHT_ONLY
        names = {name.strip().lower() for name in (inputs.split(",") if isinstance(inputs, str) else inputs)}
        if unknown := sorted(names - set(ALL_INPUTS.names)):
            raise InputError(f"--inputs has {unknown[0]}. Choose among {','.join(ALL_INPUTS.names)}.")
        return cls(weight="weight" in names, sex="sex" in names)

    def __and__(self, other: Inputs) -> Inputs:
        return Inputs(self.weight and other.weight, self.sex and other.sex)

    @property
    def names(self) -> list[str]:
        return ["height", *(name for name, is_given in self._asdict().items() if is_given)]

    @property
    def mask(self) -> np.ndarray:
        """1 for each column of `Metadata` that is kept, and 0 for the others."""
        return np.array([True, self.weight, self.sex], np.float32)


HEIGHT_ONLY = Inputs(weight=False, sex=False)
WITH_WEIGHT = Inputs(weight=True, sex=False)
ALL_INPUTS = Inputs(weight=True, sex=True)


@dataclass(frozen=True)
class Metadata:
    """Of many rows, in numpy or in torch. A value that is not known is 0."""

    columns: Any  # (rows, 3), in one block, so that it is shuffled and copied in one step

    @classmethod
    def of(cls, height: Any, weight: Any, sex: Any) -> Self:
        return cls(np.column_stack([height, weight, sex]).astype(np.float32))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        return cls(np.concatenate([part.columns for part in parts]))

    @property
    def height(self) -> Any:
        """(rows,), in metres."""
        return self.columns[:, 0]

    @property
    def weight(self) -> Any:
        """(rows,), in kilograms."""
        return self.columns[:, 1]

    @property
    def sex(self) -> Any:
        """(rows,): 1 for female and -1 for male."""
        return self.columns[:, 2]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.columns[rows])

    def given(self) -> Inputs:
        """What at least one row states."""
        return Inputs(weight=bool(self.weight.any()), sex=bool(self.sex.any()))

    def only(self, inputs: Inputs) -> Self:
        return type(self)(self.columns * inputs.mask)


def drop_metadata(metadata: Metadata, ids: np.ndarray) -> Metadata:
    """The weight and the sex are optional, so training hides each in half of the rows. A row's id decides."""
    return Metadata.of(metadata.height, metadata.weight * (ids & 1), metadata.sex * (ids >> 1 & 1))
