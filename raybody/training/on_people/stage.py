"""`finetune --people`: from a model and real people's tape measurements to a model of those measurements."""

import functools
from itertools import compress

from raybody.bodies.split import hold_out, places_of
from raybody.people.table import People
from raybody.recipe import PEOPLE_RECIPE
from raybody.recipe.loading import load_recipe
from raybody.recipe.recipe import Recipe
from raybody.recipe.settings import PeopleSettings
from raybody.runtime.artifact import (
    PEOPLE_TABLE,
    PERSONAL,
    Artifact,
    Destination,
    Draft,
    Json,
    Plan,
    digest,
    encode_json,
)
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.segmentation import identity
from raybody.training.driver import DISPENSABLE, fit
from raybody.training.needs import require_trainable, with_network_of
from raybody.training.tracking import tracked

FEWEST_SUBJECTS, FEWEST_TO_TRAIN_ON = 5, 2
FEWEST_ROWS, MOST_ROWS = 2048, 500_000
KEPT_FOR_TUNING = "gpus", "cuda_graphs", "memory_gb", "checkpoint_seconds", "mlflow"  # of the `train` keys


def split_subjects(people: People, settings: PeopleSettings) -> dict[str, list[str]]:
    """For `run` and `retrain`, which report on people whom the tuning never saw.

    Someone without a label who would be held out with one is in neither part, so that they can judge later.
    """
    _require_enough_subjects(people)
    measured, others = people.subjects()
    held_out = {*compress(measured, hold_out(measured, settings.validation))}
    if len(measured) - len(held_out) < FEWEST_TO_TRAIN_ON:
        raise InputError(
            f"people.validation leaves too few subjects of {people.file} to train on. Lower it, or add people."
        )
    waiting = {*compress(others, places_of(others) >= 1 - settings.validation)}
    return {"train": sorted({*measured, *others} - held_out - waiting), "validation": sorted(held_out)}


def _require_enough_subjects(people: People) -> None:
    if (count := len(people.subjects()[0])) < FEWEST_SUBJECTS:
        fault = next((f" Line {p.line}: {p.fault}" for p in people.rows if p.fault), "")
        raise InputError(f"{people.file} has {count} subjects with labels. Give at least {FEWEST_SUBJECTS}.{fault}")


def second_stage(recipe: Recipe) -> Recipe:
    """For tuning the model that a recipe has just trained, whose `train` keys were meant for that."""
    placing = {f"train.{key}": getattr(recipe.train, key) for key in KEPT_FOR_TUNING}
    return load_recipe(PEOPLE_RECIPE, placing | recipe.model_dump(include={"seed", "people"}))


def tuning_keys(recipe: Recipe) -> Json:
    """The keys that decide a tuned model. The segmenter counts by what it is, not by where it lies."""
    keys = recipe.read_by("tuned model")
    keys["people"]["segmenter"] = recipe.people.segmenter and identity.fingerprint(recipe.people.segmenter)
    return keys


def tune_model(
    recipe: Recipe, base: Artifact, table: People, out: Destination, cluster: Cluster, only: set[str] | None = None
) -> Artifact:
    """It learns from `only` these subjects, or else from all."""
    _require_enough_subjects(table)
    recipe = with_network_of(base, recipe)
    inputs = {PEOPLE_TABLE: table.fingerprint(), "base model": base.fingerprint}
    inputs |= {} if only is None else {"set of training subjects": digest(encode_json(sorted(only)))}
    draft = Draft(out, Plan("model", tuning_keys(recipe), inputs, base.plan.resolved))
    with tracked(recipe.train.mlflow, draft.location, draft.plan):
        return draft.finished(DISPENSABLE) or _tune(recipe, base, table, only, draft, cluster)


def _tune(
    recipe: Recipe, base: Artifact, people: People, only: set[str] | None, draft: Draft, cluster: Cluster
) -> Artifact:
    # Imported here: a finished model needs no torch.
    from raybody.models.saved import load_model
    from raybody.training.on_people.examples import Examples
    from raybody.training.on_people.folds import Folds, worth_of
    from raybody.training.on_people.saving import save_tuned
    from raybody.training.on_people.start import Start
    from raybody.training.on_people.task import PeopleTask

    rows = min(
        max(recipe.people.retakes * worth_of(people if only is None else people.of(only)), FEWEST_ROWS), MOST_ROWS
    )
    known = load_model(base.location)
    require_trainable(recipe, rows, known.points, base, cluster)
    cluster.require_shared(draft.location)
    segmenter = recipe.people.segmenter or known.segmenter
    examples = Examples.read(people, draft.plan.inputs[PEOPLE_TABLE], known, segmenter, only)
    start = Start(known, examples)
    folds = Folds.of(examples.rows, start, recipe.seed)

    draft.begin()
    (draft.work / PERSONAL).publish(folds.encode())
    task = functools.partial(PeopleTask, recipe, draft.work / PERSONAL, base, examples.measurements, rows)
    state = fit(draft, recipe, task, rows, cluster)
    return state if isinstance(state, Artifact) else save_tuned(known, examples, start, folds, state, draft)
