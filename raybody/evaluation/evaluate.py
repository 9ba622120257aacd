"""The `evaluate` stage."""

from raybody.dataset.reading import Dataset
from raybody.evaluation.errors import height_only_errors, model_errors
from raybody.models.saved import ModelLike, load_model
from raybody.runtime.artifact import Json
from raybody.runtime.storage import Location, PathLike


def evaluate(model: ModelLike, data: PathLike | Location, *, report: PathLike | Location | None = None) -> Json:
    """Errors on the dataset's test people, beside those of guessing from height alone."""
    model, dataset = load_model(model), Dataset.open(data)
    errors = model_errors(model, dataset, "test")
    result = {
        "model": str(model.artifact.location),
        "refused": 0,  # a dataset holds only whole silhouettes
        **errors.summary(),
        **errors.by_group(),
        "height_only": height_only_errors(dataset, "test").summary(),
    }
    if report is not None:
        from raybody.evaluation.report import write_report

        result["example"] = write_report(Location.at(report), result, errors, model)
    return result
