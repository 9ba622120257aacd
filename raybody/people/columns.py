"""What each column of a people table holds, and in which unit."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from raybody.anatomy.norms import usual_cm
from raybody.people.stated import LENGTH_UNITS, WEIGHT_UNITS, quantity, symbol
from raybody.recipe.measurements import DEFINITIONS, NAME_PATTERN, RESERVED
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location
from raybody.runtime.tables import Row, Table

PLAIN = "subject", "front", "side", "sex"
STATED = {"height": LENGTH_UNITS, "weight": WEIGHT_UNITS}
MAX_LABELS = 200
LABEL_UNITS = "cm", "mm", "in", "inches"
LIKELY_SHARES = 0.6, 1.6  # of an average adult's measurement. Inches would give 0.4, and millimetres 10
BY_SYMBOL, BY_WORD, BARE = range(3)  # of two columns for one figure, the plainer one counts


class Figure(NamedTuple):
    name: str
    unit: str
    plainness: int


@dataclass(frozen=True)
class Columns:
    figures: dict[str, Figure]  # by column: the height, the weight and the labels
    labels: list[str]
    ignored: list[str]  # as the file writes them

    @classmethod
    def of(cls, file: Location, table: Table, labelled_rows: Sequence[Row] | None) -> Self:
        """Without `labelled_rows`, no label is read."""
        found = _plainest(file, {column: figure for column in table.columns if (figure := _figure(column))})
        figures = {column: figure for column, figure in found.items() if figure.name in STATED}
        if "height" not in (figure.name for figure in figures.values()):
            raise InputError(f"{file} has no column height_cm. A model needs each person's height.")
        labels = {}
        if labelled_rows is not None:
            labels = {column: own for column, own in found.items() if _is_label(column, own, labelled_rows)}
        read, ignored = {*PLAIN, *figures, *labels}, []
        unitless = set() if labelled_rows is None else DEFINITIONS.keys() - {figure.name for figure in labels.values()}
        last_named = max(number for number, title in enumerate(table.header) if title)
        for number, (column, title) in enumerate(zip(table.columns[: last_named + 1], table.header, strict=False), 1):
            if column in unitless:
                ignored.append(f"{title} (put its unit in its name)")
            elif column not in read:
                ignored.append(title or f"number {number} (it has no name)")
        columns = cls(figures | labels, [figure.name for figure in labels.values()], ignored)
        if labelled_rows is not None:
            columns._require_labels(file)
        return columns

    @property
    def remark(self) -> str:
        return f"Ignored columns: {', '.join(self.ignored)}." if self.ignored else ""

    def _require_labels(self, file: Location) -> None:
        if not 0 < len(self.labels) <= MAX_LABELS:
            wanted = f"{file} has {len(self.labels)} columns such as waist_cm. Give 1 to {MAX_LABELS} as labels."
            raise InputError(f"{wanted} {self.remark}".strip())
        if odd := [name for name in self.labels if not re.match(NAME_PATTERN, name)]:
            raise InputError(f"{file}: name the label {odd[0]} in at most 48 of a to z, 0 to 9 and _.")


def _figure(column: str) -> Figure | None:
    if column in STATED or column in DEFINITIONS:
        return Figure(column, "", BY_SYMBOL if column in STATED else BARE)
    name, _, unit = column.rpartition("_")
    is_wordy, unit = symbol(unit) != unit, symbol(unit)  # as in `Hip (inch)`
    if name.endswith("_in") and name.removesuffix("_in") in {*STATED, *DEFINITIONS}:  # as in `Height in cm`
        is_wordy, name = True, name.removesuffix("_in")
    units = STATED.get(name, LENGTH_UNITS if name in DEFINITIONS else LABEL_UNITS)
    return Figure(name, unit, BY_WORD if is_wordy else BY_SYMBOL) if name and unit in units else None


def _is_label(column: str, figure: Figure, rows: Sequence[Row]) -> bool:
    if re.fullmatch(RESERVED, figure.name):
        return False
    if figure.unit == "cm":
        return True
    numbers = (quantity(row.cells[column], LENGTH_UNITS) for row in rows if column in row.cells)
    if figure.unit:
        return not all(map(math.isnan, numbers))  # `checked_in` is no length in inches
    taken = [number for number in numbers if number > 0]
    return bool(taken) and LIKELY_SHARES[0] < statistics.median(taken) / usual_cm(column) < LIKELY_SHARES[1]


def _plainest(file: Location, figures: dict[str, Figure]) -> dict[str, Figure]:
    chosen: dict[str, str] = {}
    for column in sorted(figures, key=lambda column: figures[column].plainness):
        name, _, plainness = figures[column]
        if chosen.setdefault(name, column) != column and figures[chosen[name]].plainness == plainness:
            raise InputError(f"{file} gives {name} in two columns. Keep one.")
    return {column: figure for column, figure in figures.items() if chosen[figure.name] == column}
