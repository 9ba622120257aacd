"""Putting a candidate and a registry's current model before the same people."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from raybody.dataset.reading import Dataset
from raybody.evaluation.errors import Errors
from raybody.evaluation.on_dataset import height_only_errors, model_errors
from raybody.evaluation.on_people import guessing_errors, people_errors
from raybody.models.registry import SUBJECT, Registry
from raybody.models.saved import Model, load_model
from raybody.people.table import People
from raybody.prediction.labelled import Labelled, Reading
from raybody.prediction.pairs import PairReader
from raybody.prediction.screening import familiar_to
from raybody.recipe.settings import RetrainSettings
from raybody.retraining.verdict import GIVEN_UP, Current, Verdict, judge
from raybody.runtime.artifact import Artifact, Json
from raybody.segmentation.identity import is_still_there


class OnScans:
    """The validation scans. Each model sees them through the capture that it was trained on."""

    def __init__(self, data: Artifact, render: Callable[[Json], Artifact]) -> None:
        """`data` is the candidate's dataset. `render` gives the same people under other capture keys."""
        self._dataset, self._render = Dataset(data), render
        self.guess = height_only_errors(self._dataset, "validation")

    def errors(self, model: Model) -> Errors:
        keys = self._capture_for(model)
        dataset = self._dataset if keys == self._dataset.capture_keys else Dataset(self._render(keys))
        return model_errors(model, dataset, "validation")

    def _capture_for(self, model: Model) -> Json:
        own, candidates = model.summary.capture_keys, self._dataset.capture_keys
        if own["capture"]["kind"] == candidates["capture"]["kind"]:
            return own
        # The cleaner of two kinds would always win. So both get the candidate's, each with its own number of points.
        return candidates | {"capture": candidates["capture"] | {"points": model.points}}


class OnPeople:
    """The rows of a table's validation subjects, as far as the candidate can read them."""

    def __init__(self, held_out: People, candidate: Model) -> None:
        self._people, self._candidate = held_out, candidate
        self._rows = self._read(PairReader.of(candidate))
        self.guess = _of_subjects(guessing_errors(held_out, self._rows))

    def errors(self, model: Model) -> Errors:
        if not set(model.measurements) & set(self.guess.measurements):  # it can say nothing of these labels
            return self.guess
        rows = self._rows
        if _way_of_reading(model) != _way_of_reading(self._candidate):
            has_its_own = model.summary.names_its_segmenter and is_still_there(model.summary.segmenter)
            rows = self._read(PairReader.of(model, (model if has_its_own else self._candidate).segmenter))
        return _of_subjects(people_errors(model, self._people, rows))

    def _read(self, reader: PairReader) -> Labelled:
        """No answer has a say in which rows count, or a model could drop those that it gets wrong."""
        return Reading(self._people, reader).passed_by(familiar_to(self._candidate))[0]


def _way_of_reading(model: Model) -> object:
    return model.points, model.summary.framing, model.artifact.plan.recipe.get("people", {}).get("segmenter")


def _of_subjects(errors: Errors) -> Errors:
    return replace(errors, subjects=np.char.add(SUBJECT, errors.subjects))


def verdict_on(
    candidate: Model, trial: OnScans | OnPeople, registry: Registry, everyone: set[str], settings: RetrainSettings
) -> Verdict:
    errors, guess = trial.errors(candidate), trial.guess
    if registry.current is None:
        return judge(errors, guess, None, settings.tolerance)
    its_errors = trial.errors(load_model(registry.location))
    current = Current(
        its_errors,
        seen=registry.people(registry.current)["train"],
        given_up=registry.version(registry.current).validation.get(GIVEN_UP, 0),
        # On another topology its own tapes cannot be laid, and the new ones lie a little elsewhere. That is no fault.
        tapes_moved=its_errors.surfaces is None and errors.surfaces is not None,
    )
    gone = registry.made_from(registry.current) - everyone
    if not gone:
        return judge(errors, guess, current, settings.tolerance)
    if set(errors.subjects) <= set(current.seen):  # no one is left to compare on, and the current model has to go
        return judge(errors, guess, None, settings.tolerance)
    verdict = judge(errors, guess, current, max(settings.tolerance, settings.tolerance_after_removal))
    return replace(verdict, reason=f"{verdict.reason}, since that was made from {len(gone)} removed people")
