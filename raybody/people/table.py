"""A people table: real people's images, what they state, and what a tape found."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

from raybody.people.columns import PLAIN, Columns
from raybody.people.metadata import Metadata
from raybody.people.stated import LENGTH_UNITS, quantity, read_metadata
from raybody.runtime.artifact import digest, encode_json
from raybody.runtime.errors import InputError, Unavailable
from raybody.runtime.progress import note
from raybody.runtime.storage import Location, PathLike
from raybody.runtime.tables import Row, is_blank, read_number, read_table

LABELS_CM = 1, 300
SYNONYMS = {"gender": "sex", "subject_id": "subject"}


@dataclass(frozen=True)
class Person:
    """One row."""

    subject: str
    line: int
    images: list[Location]  # the front and the side
    metadata: Metadata  # of one row
    labels: dict[str, float]  # in metres
    fault: str | None = None

    @property
    def height(self) -> float:
        return self.metadata.height[0]


class PeopleFile:
    """Unless it is `labelled`, its rows are read one by one, and none is kept."""

    def __init__(self, uri: PathLike | Location, *, labelled: bool) -> None:
        self.file = Location.at(uri)
        self.table = read_table(self.file, ["subject", "front", "side"], SYNONYMS)
        if next(self.table.rows(), None) is None:
            raise InputError(f"{self.file} has no rows under its header.")
        self._rows = list(self.table.rows()) if labelled else None
        self.columns = Columns.of(self.file, self.table, self._rows)
        if self.columns.ignored:
            note(f"{self.file}: {self.columns.remark}")

    def people(self) -> Iterator[Person]:
        return (_person(row, self.columns, self.file) for row in self._rows or self.table.rows())


@dataclass(frozen=True)
class People:
    file: Location
    labels: list[str]
    rows: list[Person]
    whole: list[Person] | None = None  # if `rows` are only some of the table's

    @classmethod
    def read(cls, uri: PathLike | Location, *, labelled: bool) -> Self:
        source = PeopleFile(uri, labelled=labelled)
        return cls(source.file, source.columns.labels, list(source.people()))

    def of(self, subjects: set[str]) -> Self:
        return replace(self, rows=[person for person in self.rows if person.subject in subjects], whole=self.rows)

    def subjects(self) -> tuple[list[str], list[str]]:
        """Those with a label, and the others who have a row without a fault. Both are sorted."""
        measured = {person.subject for person in self.rows if person.labels}
        return sorted(measured), sorted({person.subject for person in self.rows if not person.fault} - measured)

    def fingerprint(self) -> str:
        """Changes with what the rows say and show, but not when the table is moved."""

        def content(person: Person) -> object:
            images = [digest(_content_of(image)) for image in person.images]
            return person.subject, person.metadata.columns[0].tolist(), person.labels, images

        with ThreadPoolExecutor(8) as pool:
            return digest(encode_json(list(pool.map(content, self.rows))))


def _content_of(image: Location) -> bytes:
    """Empty where the path is at fault: that row is refused when its images are read."""
    try:
        return image.read_if_present() or b""
    except Unavailable:
        raise
    except InputError:
        return b""


def _person(row: Row, columns: Columns, table: Location) -> Person:
    subject = row.cells.get("subject", "")
    wanted = ((column, row.cells.get(column, "")) for column in (*PLAIN, *columns.figures))
    cells = {column: cell for column, cell in wanted if not is_blank(cell) or (column, cell) == ("sex", "0")}
    # A bare number is in its column's unit.
    stated = {
        name: cells[column] + ("" if math.isnan(read_number(cells[column])) else unit)
        for column, (name, unit, _) in columns.figures.items()
        if column in cells
    }
    try:
        given = cells | stated | ({"subject": subject} if subject else {})
        missing = [key for key in ("subject", "front", "side", "height") if key not in given]
        if row.fault or missing:
            raise InputError(row.fault or f"The row has no {missing[0]}.")
        metadata = read_metadata(stated["height"], stated.get("weight"), cells.get("sex"))
        images = [table.beside(cells[view]) for view in ("front", "side")]
        known = {name: _label(name, stated[name]) for name in columns.labels if name in stated}
        return Person(subject, row.line, images, metadata, known)
    except Unavailable:
        raise
    except InputError as error:
        return Person(subject, row.line, [], Metadata.of(0, 0, 0), {}, str(error))


def _label(name: str, stated: str) -> float:
    value = quantity(stated, LENGTH_UNITS)
    if not LABELS_CM[0] <= value <= LABELS_CM[1]:
        raise InputError(f"A {name} of {stated} is not {LABELS_CM[0]} to {LABELS_CM[1]} cm.")
    return value / 100
