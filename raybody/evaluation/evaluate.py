"""The `evaluate` stage."""

from collections.abc import Collection

import numpy as np

from raybody.dataset.reading import Dataset
from raybody.evaluation.on_dataset import height_only_errors, model_errors
from raybody.evaluation.on_people import guessing_errors, people_errors
from raybody.models.saved import ModelLike, load_model
from raybody.people.table import People
from raybody.prediction.labelled import Labelled
from raybody.prediction.pairs import PairReader
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

INPUTS = "height", "weight", "sex"


def evaluate(
    model: ModelLike,
    data: PathLike | Location | None = None,
    *,
    people: PathLike | People | None = None,
    inputs: str | Collection[str] | None = None,
    segmenter: PathLike | None = None,
    report: PathLike | Location | None = None,
) -> Json:
    """Errors on a dataset's test people or on a people table, beside those of guessing from height alone.

    `inputs` are what the model is told: by default the height on a dataset, and all that a table gives.
    """
    if (data is None) == (people is None):
        raise InputError("Give either --data or --people to evaluate on.")
    told = _told(inputs or (INPUTS if people else "height"))
    model = load_model(model)
    if data is not None:
        dataset, refused = Dataset.open(data), 0  # it holds only whole silhouettes
        errors, guess = model_errors(model, dataset, "test", told), height_only_errors(dataset, "test")
        is_given = np.array([True, True, errors.sexes.any()])
    elif people is not None:
        table = people if isinstance(people, People) else People.read(people, labelled=True)
        rows, refused = Labelled.read(table, PairReader(model, segmenter))
        errors, guess = people_errors(model, table, rows, told), guessing_errors(table, rows)
        is_given = np.any(rows.facts, axis=0).ravel()
    result = {
        "model": str(model.artifact.location),
        "inputs": [name for name, is_used in zip(INPUTS, model.inputs & told & is_given, strict=True) if is_used],
        "refused": refused,
        **errors.summary(),
        **errors.by_group(),
        "height_only": guess.summary(),
    }
    if report is not None:
        from raybody.evaluation.report import write_report

        result["report"] = str(Location.at(report) / "report.html")
        result["example"] = write_report(Location.at(report), result, errors, model)
    return result


def _told(inputs: str | Collection[str]) -> tuple[bool, ...]:
    names = {name.strip().lower() for name in (inputs.split(",") if isinstance(inputs, str) else inputs)}
    if unknown := sorted(names - set(INPUTS)):
        raise InputError(f"--inputs has {unknown[0]}. Choose among {','.join(INPUTS)}.")
    return tuple(name in names | {"height"} for name in INPUTS)
