"""Measuring everyone in a people table."""

import math
from collections.abc import Iterator

import numpy as np

from raybody.anatomy.angles import angles_of
from raybody.models.saved import Model
from raybody.people.metadata import Metadata
from raybody.people.table import People, Person
from raybody.prediction.answers import ROUGH_ANSWER, answer
from raybody.prediction.pairs import PairReader
from raybody.prediction.views import Pair
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location
from raybody.runtime.tables import encode_table

FIRST_COLUMNS = ["subject", "status"]


def write_results(model: Model, people: People, reader: PairReader, out: Location) -> Json:
    details = out.details()
    if details and (details["type"] != "file" or (details["size"] and not out.read().startswith(b"subject,status,"))):
        raise InputError(f"{out} exists, and holds no earlier results. Give a new file.")
    columns = [f"{name}{bound}_cm" for name in model.measurements for bound in ("", "_low", "_high")]
    columns += [f"{name}_degrees" for name in _angle_names(model)]
    rows = [row for batch in reader.each(people.rows) for row in _rows(model, batch)]
    out.publish(encode_table([*FIRST_COLUMNS, *columns, "intervals", "warnings"], rows))
    return {"path": str(out), "rows": len(rows), "refused": sum(row[1] != "ok" for row in rows)}


def _angle_names(model: Model) -> list[str]:
    return list(angles_of(dict.fromkeys(model.measurements, 1.0)))


def _rows(model: Model, batch: list[tuple[Person, Pair | str]]) -> Iterator[list[object]]:
    origins = model.interval_origins()
    simulated = [name for name, origin in origins.items() if origin == "simulation"]
    from_people = "from real people" + (f"; from simulation: {' '.join(simulated)}" if simulated else "")
    remark = from_people if "people" in origins.values() else "from simulation" if simulated else "none"

    contours = np.array([pair.contours for _, pair in batch if isinstance(pair, Pair)])
    metadata = [person.metadata for person, pair in batch if isinstance(pair, Pair)]
    answers, index = answer(model, contours, Metadata.concatenate(metadata)) if metadata else None, 0
    angles = angles_of(dict(zip(model.measurements, answers.centimetres.T, strict=True))) if answers else {}
    blanks = [""] * (3 * len(model.measurements) + len(_angle_names(model)) + 2)
    for person, pair in batch:
        if answers is None or isinstance(pair, str):
            yield [person.subject, pair, *blanks]
            continue
        figures = answers.centimetres[index, :, None] + answers.margins[index, :, None] * [0, -1, 1]
        cells = ["" if math.isnan(figure) else figure for figure in figures.round(2).ravel().tolist()]
        cells += [round(float(degrees[index]), 1) for degrees in angles.values()]
        warnings = pair.warnings + [ROUGH_ANSWER] * bool(answers.is_rough[index])
        yield [person.subject, "ok", *cells, remark, " ".join(warnings)]
        index += 1
