"""The `compare` command: two models on the same people."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from raybody.dataset.reading import Dataset
from raybody.evaluation.errors import Errors
from raybody.evaluation.on_dataset import model_errors
from raybody.evaluation.on_people import people_errors
from raybody.evaluation.paired import difference
from raybody.models.saved import Model, ModelLike, load_model
from raybody.people.metadata import Inputs
from raybody.people.table import People
from raybody.prediction.labelled import Reading
from raybody.prediction.pairs import PairReader
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import PathLike


class Scored(NamedTuple):
    errors: Errors
    refused: int
    warnings: list[str]


def compare(
    first: ModelLike,
    second: ModelLike,
    data: PathLike | None = None,
    *,
    people: PathLike | None = None,
    inputs: str | Collection[str] | None = None,
    segmenter: PathLike | None = None,
) -> Json:
    """Each measurement's mean error under two models, and the second's less the first's, with a 95% interval.

    The people are a dataset's test people, or the rows of a table that both models answer.
    """
    if (data is None) == (people is None):
        raise InputError("Give either --data or --people to compare on.")
    wanted = Inputs.named(inputs, of_a_table=bool(people))
    models = [load_model(first), load_model(second)]
    if data is not None:
        dataset = Dataset.open(data)
        scores = [Scored(model_errors(model, dataset, "test", wanted), 0, []) for model in models]
    elif people is not None:
        scores = _on_people(models, People.read(people, labelled=True), wanted, segmenter)

    one, other = (own.errors for own in scores)
    names = [name for name in one.measurements if name in other.measurements]
    if not names:
        raise InputError(f"No measurement of {data or people} is given by both models. `evaluate` scores each alone.")

    def figures(*chosen: str) -> Json:
        found = difference(one, other, chosen, set(one.subjects))
        return found._asdict() | {"better": found.better}

    described = (
        {"model": str(model.artifact.location), "inputs": (model.summary.inputs & wanted & own.errors.given).names}
        | {"refused": own.refused}
        for model, own in zip(models, scores, strict=True)
    )
    return dict(zip(("first", "second"), described, strict=True)) | {
        "samples": len(one.subjects),
        "people": len(set(one.subjects)),
        "measurements": {name: figures(name) for name in names},
        "overall": figures(*names),
        "warnings": list(dict.fromkeys(warning for own in scores for warning in own.warnings)),
    }


def _on_people(models: list[Model], table: People, wanted: Inputs, segmenter: PathLike | None) -> list[Scored]:
    """A row that either model refuses counts for neither, or a model would gain by refusing hard rows."""
    answered, readings = [], dict[object, Reading]()
    for model in models:
        way = model.points, model.summary.framing, segmenter or model.segmenter
        if way not in readings:
            readings[way] = Reading(table, PairReader.of(model, segmenter))
        answered.append(readings[way].answered_by(model, wanted))
    lines = np.intersect1d(answered[0][0].lines, answered[1][0].lines)
    if not len(lines):
        raise InputError(f"No row of {table.file} is answered by both models. `predict --people` gives the reasons.")
    shared = ((rows[np.isin(rows.lines, lines)], refused) for rows, refused in answered)
    return [
        Scored(people_errors(model, table, rows, wanted), refused, rows.overlap_warnings(model))
        for model, (rows, refused) in zip(models, shared, strict=True)
    ]
