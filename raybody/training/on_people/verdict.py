"""What fine-tuning gained for each label, on people whom the scored copies neither learned from nor were chosen by."""

from collections.abc import Sequence

import numpy as np

from raybody.bootstrap import margin_of
from raybody.people.metadata import ALL_INPUTS, HEIGHT_ONLY, Inputs, Metadata
from raybody.ridge import fit_by_person
from raybody.runtime.artifact import Json
from raybody.training.on_people.choosing import INPUTS, Choice
from raybody.training.on_people.examples import Examples
from raybody.training.on_people.folds import Folds
from raybody.training.on_people.start import Start

MORE = 4  # times as many people
LEARNING_CURVE = 2  # on BodyM, the error falls as 1 + this / the root of the number of measured people


def verdict_on(choice: Choice, examples: Examples, folds: Folds, start: Start) -> list[Json]:
    """From the height alone; and from all that the table states, if that is more."""
    sources = start.sources(examples.rows.labels)
    subjects, verdicts = examples.rows.subjects[choice.scored], []
    for inputs, before in zip((HEIGHT_ONLY, ALL_INPUTS), start.found[:, choice.scored], strict=True):
        after, labels = choice.answers[INPUTS.index(inputs)], {}
        for column, source in sources.items():
            name, truth = examples.measurements[column], choice.truth[:, column]
            known = np.isfinite(truth)
            if len(set(subjects[known])) < 2:
                continue
            answers = {"after": after[:, column], "no_image": _without_images(folds, column, inputs)[choice.scored]}
            answers |= {"before": before[:, column]} if column < before.shape[1] else {}
            errors = {key: 100 * np.abs(own - truth)[known] for key, own in answers.items()}
            measured = len(set(examples.rows.subjects[np.isfinite(examples.rows.labels[:, column])]))
            labels[name] = {"starts_from": examples.measurements[source]} | _figures(errors, subjects[known], measured)
        verdicts.append({"inputs": (inputs & examples.inputs).names, "labels": labels})
    return verdicts[: 1 + any(examples.inputs)]


def _figures(errors: dict[str, np.ndarray], subjects: np.ndarray, measured: int) -> Json:
    figures: Json = {"people": len(set(subjects)), "before_cm": None, "before_margin_cm": None}
    for key, own in (errors | {"image_gain": errors["no_image"] - errors["after"]}).items():
        figures |= {f"{key}_cm": float(own.mean()), f"{key}_margin_cm": _margin(own, subjects)}
    now, then = (1 + LEARNING_CURVE / people**0.5 for people in (measured, MORE * measured))
    return figures | {"more_people": MORE * measured, "with_more_people_cm": figures["after_cm"] * then / now}


def _margin(values: np.ndarray, subjects: np.ndarray) -> float:
    who = np.unique(subjects, return_inverse=True)[1]
    totals = np.column_stack([np.bincount(who, values), np.bincount(who)])
    return margin_of(lambda sums: sums[:, 0] / sums[:, 1], totals)


def _without_images(folds: Folds, column: int, inputs: Inputs) -> np.ndarray:
    """(rows,): a regression on what each person states, fitted to the other folds."""
    rows = folds.rows
    terms, labels = _terms(rows.metadata.only(inputs)), rows.labels[:, column]
    guesses = np.full(len(rows), np.nan)
    for held_out in folds.held_out.T[:-1]:
        if (known := np.isfinite(labels) & ~held_out).any():
            fit = fit_by_person(terms[known], labels[known], rows.subjects[known])
            guesses[held_out] = terms[held_out] @ fit[:-1] + fit[-1]
    return guesses


def _terms(metadata: Metadata) -> np.ndarray:
    """A girth goes as the root of the weight for each metre of height, and differently in each sex."""
    is_weighed = metadata.weight > 0
    bulk = is_weighed * (np.sqrt(metadata.weight / metadata.height) - 6.5)  # about that of an average adult
    columns: Sequence[np.ndarray] = 10 * (metadata.height - 1.7), bulk, is_weighed, metadata.sex, bulk * metadata.sex
    return 3 * np.column_stack(columns)  # so few terms need less of a penalty than those of unit size get
