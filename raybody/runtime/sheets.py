"""The cells of a CSV or Excel file, a line at a time."""

import csv
import functools
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location

MAX_BYTES = 200_000_000  # of a workbook, once it is unpacked
SEPARATORS = ",;\t|"
LONGEST_HEADER = 100_000

type Lines = Iterator[tuple[int, list[str]]]  # each with its number, from 1


class TextSheet:
    """A text, read with one of the separators that it might have."""

    def __init__(self, file: Location, text: Callable[[], Iterator[str]], separator: str) -> None:
        self._file, self._text, self._separator = file, text, separator

    def first_lines(self, count: int) -> Lines:
        """Each by itself, since a title may hold a stray quotation mark."""
        for number, line in enumerate(itertools.islice(self._text(), count), 1):
            yield number, next(csv.reader([line[:LONGEST_HEADER]], delimiter=self._separator), [])

    def lines_after(self, start: int) -> Lines:
        lines = itertools.islice(self._text(), start, None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield start + reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{self._file} is not valid CSV: {error}. Check its quotation marks.") from None


class ExcelSheet:
    def __init__(self, file: Location, worksheet: Any) -> None:
        worksheet.reset_dimensions()  # some programs state a wrong size
        self._file, self._worksheet = file, worksheet

    def first_lines(self, count: int) -> Lines:
        return itertools.islice(self.lines_after(0), count)

    def lines_after(self, start: int) -> Lines:
        try:
            for number, cells in enumerate(self._worksheet.iter_rows(min_row=start + 1, values_only=True), start + 1):
                yield number, ["" if cell is None else str(cell) for cell in cells]
        except Exception as error:  # openpyxl raises anything on a damaged file
            raise _no_workbook(self._file, error) from None


type Sheet = TextSheet | ExcelSheet


def sheets_of(file: Location) -> list[Sheet]:
    data = file.read(limit=MAX_BYTES)
    return _worksheets(file, data) if data.startswith(b"PK\x03\x04") else _readings(file, data)


def _readings(file: Location, data: bytes) -> list[Sheet]:
    from charset_normalizer import from_bytes

    encodings = [one.encoding for one in from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)]
    encoding = "utf_8_sig" if "utf_8" in encodings or not encodings else encodings[0]

    def text() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")

    return list(map(functools.partial(TextSheet, file, text), SEPARATORS))


def _worksheets(file: Location, data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:
        raise _no_workbook(file, error) from None
    return [ExcelSheet(file, worksheet) for worksheet in workbook.worksheets]


def _no_workbook(file: Location, error: Exception) -> InputError:
    return InputError(f"{file} cannot be read as an Excel workbook ({error}). Save it as CSV.")
