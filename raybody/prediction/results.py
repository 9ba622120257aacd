"""Measuring everyone in a people table. Rows stream through, and only an unfinished subject's are kept."""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator

from raybody.anatomy.angles import angles_of
from raybody.models.saved import Model
from raybody.people.metadata import Metadata
from raybody.people.table import PeopleFile
from raybody.prediction.answers import Outcome, outcomes
from raybody.prediction.combining import combined
from raybody.prediction.pairs import PairReader
from raybody.prediction.problems import Refused
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.runtime.storage import Location
from raybody.runtime.tables import encode_rows

FIRST_COLUMNS = ["subject", "status"]
MANY_ROWS = 200_000

type Results = Iterator[tuple[str, Outcome]]  # each with its subject


def require_free_for_results(out: Location) -> None:
    details, mark = out.details(), ",".join([*FIRST_COLUMNS, ""]).encode()
    if details and (details["type"] != "file" or (details["size"] and out.read_start(len(mark)) != mark)):
        raise InputError(f"{out} exists, and holds no earlier results. Give a new file.")
    if out.name.lower().endswith((".xlsx", ".xls")):
        raise InputError(f"The results are a CSV file, which a spreadsheet opens. Name {out} so.")
    out.require_writable()


def write_results(model: Model, table: PeopleFile, reader: PairReader, out: Location, *, per_subject: bool) -> Json:
    counts, layout = _count_rows(table, per_subject), Layout(model)
    results = _results(model, table, reader, counts.total())
    rows, refused, first_reason, codes = 0, 0, "", Counter[str]()
    with out.publishing() as add:
        add(encode_rows([layout.columns]))
        for subject, outcome in _by_subject(results, counts) if per_subject else results:
            add(encode_rows([layout.row(subject, outcome)]))
            rows += 1
            codes.update({problem.code for problem in outcome.problems})
            if isinstance(outcome, Refused):
                refused, first_reason = refused + 1, first_reason or str(outcome)
    if refused == rows:
        raise InputError(f"No row of {table.file} can be used; {out} gives every reason. The first: {first_reason}")
    figures = {"rows": rows, "refused": refused, "problems": dict(codes.most_common())}
    return {"path": str(out), **figures, "ignored_columns": table.columns.ignored}


def _count_rows(table: PeopleFile, per_subject: bool) -> Counter[str]:
    """This pass also finds a file that cannot be parsed, before any work is done."""
    counts = Counter[str]()
    for number, row in enumerate(table.table.rows()):
        counts[row.cells.get("subject", "") if per_subject else ""] += 1
        if number == MANY_ROWS:
            note(f"Counting the rows of {table.file}.")
    return counts


def _results(model: Model, table: PeopleFile, reader: PairReader, count: int) -> Results:
    for batch in reader.each(table.people(), count):
        people, pairs = zip(*batch, strict=True)
        found = outcomes(model, pairs, Metadata.concatenate(person.metadata for person in people))
        yield from zip((person.subject for person in people), found, strict=True)


def _by_subject(results: Iterable[tuple[str, Outcome]], counts: Counter[str]) -> Results:
    """In the order of first appearance. A subject's outcomes are kept only until its turn has come."""
    waiting = OrderedDict[str, list[Outcome]]()  # a plain dict is slow to find its first key after many removals
    for subject, outcome in results:
        waiting.setdefault(subject, []).append(outcome)
        while waiting and len(waiting[first := next(iter(waiting))]) == counts[first]:
            yield first, combined(waiting.pop(first))


class Layout:
    """The columns of the results, and how an outcome fills them."""

    def __init__(self, model: Model) -> None:
        figures = [f"{name}{bound}_cm" for name in model.measurements for bound in ("", "_low", "_high")]
        figures += [f"{name}_degrees" for name in angles_of(dict.fromkeys(model.measurements, 1.0))]
        self.columns = [*FIRST_COLUMNS, *figures, "intervals", "warnings", "problems"]
        self._model, self._blanks = model, [""] * (len(figures) + 2)
        origins = model.interval_origins()
        simulated = [name for name, origin in origins.items() if origin == "simulation"]
        from_people = "from real people" + (f"; from simulation: {' '.join(simulated)}" if simulated else "")
        self._remark = from_people if "people" in origins.values() else "from simulation" if simulated else "none"

    def row(self, subject: str, outcome: Outcome) -> list[object]:
        codes = " ".join(dict.fromkeys(problem.code for problem in outcome.problems))
        if isinstance(outcome, Refused):
            return [subject, str(outcome), *self._blanks, codes]
        figures = outcome.centimetres[:, None] + outcome.margins(self._model)[:, None] * [0, -1, 1]
        cells = ["" if math.isnan(figure) else figure for figure in figures.round(2).ravel().tolist()]
        angles = angles_of(dict(zip(self._model.measurements, outcome.centimetres, strict=True)))
        cells += [round(float(degrees), 1) for degrees in angles.values()]
        return [subject, "ok", *cells, self._remark, " ".join([*outcome.warnings, *map(str, outcome.problems)]), codes]
