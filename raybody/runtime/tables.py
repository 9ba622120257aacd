"""Tables as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from raybody.runtime.errors import InputError
from raybody.runtime.sheets import Sheet, sheets_of
from raybody.runtime.storage import Location

TITLE_LINES = 30  # the most lines above the header
NUMBER = r"\+?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"  # in text that has been through `plain`


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, without the empty ones
    fault: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    header: list[str]  # as the file writes them
    sheet: Sheet
    header_line: int

    def rows(self) -> Iterator[Row]:
        """They are parsed anew at each call, and none is kept."""
        for line, cells in self.sheet.lines_after(self.header_line):
            stripped = [cell.strip() for cell in cells]
            if any(stripped) and stripped != self.header:  # joined files repeat their header
                fault = "The row has more cells than the header." if any(stripped[len(self.columns) :]) else None
                yield Row(line, {name: cell for name, cell in zip(self.columns, stripped, strict=False) if cell}, fault)


def read_table(file: Location, required: Collection[str], synonyms: Mapping[str, str]) -> Table:
    """The header is the first line that has the required columns. `Height (cm)` is read as `height_cm`."""

    def names(cells: list[str]) -> list[str]:
        given = [re.sub(r"\W+", "_", cell.casefold()).strip("_") for cell in cells]
        return [name if synonyms.get(name) in given else synonyms.get(name, name) for name in given]

    tables = (
        Table(names(cells), [cell.strip() for cell in cells], sheet, line)
        for sheet in sheets_of(file)
        for line, cells in sheet.first_lines(TITLE_LINES)
    )
    table = max(tables, key=lambda table: len({*required} & {*table.columns}), default=None)
    missing = [name for name in required if not table or name not in table.columns]
    if missing or not table:
        raise InputError(f"{file} has no column {missing[0]}. Give a CSV or .xlsx file with: {', '.join(required)}.")
    if repeated := [name for name, count in Counter(table.columns).items() if name and count > 1]:
        raise InputError(f"{file} has the column {repeated[0]} twice. Keep one.")
    return table


def plain(text: str) -> str:
    """In lower case, with full-width and other typographic forms as ordinary ones."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip().lower()


def read_number(text: str) -> float:
    """NaN unless it is a bare number, and not a negative one."""
    text = plain(text)
    return float(text.replace(",", ".")) if re.fullmatch(NUMBER, text) else math.nan


def is_blank(cell: str) -> bool:
    """Some exports write 0 for what was not taken."""
    text = plain(cell)
    return read_number(text.removeprefix("-")) == 0 or bool(
        re.fullmatch(r"|#?n/?a|nan|null|none|[-?\u2013\u2014]+", text)
    )


def encode_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return encode_rows([columns, *rows])


def encode_rows(rows: Iterable[Sequence[object]]) -> bytes:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe first."""
    file = io.StringIO()
    for row in rows:
        csv.writer(file).writerow(f"'{c}" if isinstance(c, str) and re.match(r"[=+\-@\t\r]", c) else c for c in row)
    return file.getvalue().encode(errors="backslashreplace")  # a file's name need not be UTF-8
