"""The `evaluate` stage."""

from collections.abc import Collection

from raybody.dataset.reading import Dataset
from raybody.evaluation.on_dataset import height_only_errors, model_errors
from raybody.evaluation.on_people import groups_of, guessing_errors, people_errors
from raybody.models.saved import ModelLike, load_model
from raybody.people.metadata import Inputs
from raybody.people.table import People
from raybody.prediction.combining import MAX_PAIRS
from raybody.prediction.labelled import Reading
from raybody.prediction.pairs import PairReader
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike


def evaluate(
    model: ModelLike,
    data: PathLike | Location | None = None,
    *,
    people: PathLike | People | None = None,
    inputs: str | Collection[str] | None = None,
    pairs: int = 1,
    segmenter: PathLike | None = None,
    report: PathLike | Location | None = None,
) -> Json:
    """Errors on a dataset's test people or on a people table, beside those of guessing from height alone.

    `inputs` are what the model is told: by default the height on a dataset, and all that a table gives.
    Each answer combines `pairs` rows of one subject of the table.
    """
    if (data is None) == (people is None):
        raise InputError("Give either --data or --people to evaluate on.")
    if not 1 <= pairs <= (MAX_PAIRS if data is None else 1):
        raise InputError(f"--pairs must be 1 to {MAX_PAIRS:,}, and needs --people.")
    if report is not None:
        (Location.at(report) / "report.html").require_writable()
    wanted = Inputs.named(inputs, of_a_table=bool(people))
    model = load_model(model)
    if data is not None:
        dataset, refused = Dataset.open(data), 0  # it holds only whole silhouettes
        errors, guess = model_errors(model, dataset, "test", wanted), height_only_errors(dataset, "test")
        given, warnings = errors.given, []
    elif people is not None:
        table = people if isinstance(people, People) else People.read(people, labelled=True)
        rows, refused = Reading(table, PairReader.of(model, segmenter)).answered_by(model, wanted)
        groups = groups_of(rows, pairs)
        errors, guess = people_errors(model, table, rows, wanted, groups), guessing_errors(table, rows[groups[:, 0]])
        refused += pairs * (len(groups) - len(errors.subjects))
        given, warnings = rows.metadata.given(), rows.overlap_warnings(model)
    result = {
        "model": str(model.artifact.location),
        "inputs": (model.summary.inputs & wanted & given).names,
        "pairs": pairs,
        "refused": refused,
        **errors.summary(),
        **errors.by_group(),
        "height_only": guess.summary(),
        "warnings": warnings,
    }
    if report is not None:
        from raybody.evaluation.report import write_report

        result["report"] = str(Location.at(report) / "report.html")
        result["example"] = write_report(Location.at(report), result, errors, model)
    return result
