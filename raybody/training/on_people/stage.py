"""`finetune --people`: from a model and real people's tape measurements to a model of those measurements."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from raybody.bodies.split import hold_out
from raybody.bodies.template import TEMPLATE_FILE
from raybody.models.summary import Familiar, Interval, ModelSummary, Output
from raybody.people.table import People
from raybody.recipe import PEOPLE_RECIPE
from raybody.recipe.loading import load_recipe
from raybody.recipe.measurements import AS_LABELLED
from raybody.recipe.recipe import Recipe
from raybody.recipe.settings import PeopleSettings
from raybody.runtime.artifact import PEOPLE_TABLE, PERSONAL, Artifact, Destination, Draft, Json, Plan
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.segmentation import identity
from raybody.training.driver import DISPENSABLE, fit
from raybody.training.needs import require_trainable, with_network_of
from raybody.training.tracking import tracked

if TYPE_CHECKING:  # a finished model needs no torch
    from raybody.models.saved import Model
    from raybody.prediction.labelled import Labelled
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.on_people.examples import TuningData

FEWEST_ROWS, MOST_ROWS = 2048, 500_000
MOST_REFUSED = 0.5
KEPT_FOR_TUNING = "gpus", "cuda_graphs", "memory_gb", "checkpoint_seconds", "mlflow"  # of the `train` keys


def split_subjects(people: People, settings: PeopleSettings) -> dict[str, list[str]]:
    subjects = np.array(sorted({person.subject for person in people.rows if person.labels}))
    if len(subjects) < 5:
        fault = next((f" Line {p.line}: {p.fault}" for p in people.rows if p.fault), "")
        raise InputError(f"{people.file} has {len(subjects)} subjects with labels. Give at least 5.{fault}")
    is_held_out = hold_out(subjects.tolist(), settings.validation)
    return {"train": subjects[~is_held_out].tolist(), "validation": subjects[is_held_out].tolist()}


def second_stage(recipe: Recipe) -> Recipe:
    """For tuning the model that a recipe has just trained, whose `train` keys were meant for that."""
    placing = {f"train.{key}": getattr(recipe.train, key) for key in KEPT_FOR_TUNING}
    return load_recipe(PEOPLE_RECIPE, placing | recipe.model_dump(include={"seed", "people"}))


def tuning_keys(recipe: Recipe) -> Json:
    """The keys that decide a tuned model. The segmenter counts by what it is, not by where it lies."""
    keys = recipe.read_by("tuned model")
    keys["people"]["segmenter"] = recipe.people.segmenter and identity.fingerprint(recipe.people.segmenter)
    return keys


def tune_model(recipe: Recipe, base: Artifact, people: People, out: Destination, cluster: Cluster) -> Artifact:
    recipe, parts = with_network_of(base, recipe), split_subjects(people, recipe.people)
    inputs = {PEOPLE_TABLE: people.fingerprint(), "base model": base.fingerprint}
    draft = Draft(out, Plan("model", tuning_keys(recipe), inputs, base.plan.resolved))
    with tracked(recipe.train.mlflow, draft.location, draft.plan):
        return draft.finished(DISPENSABLE) or _tune(recipe, base, people, parts, draft, cluster)


def _tune(
    recipe: Recipe, base: Artifact, people: People, parts: dict[str, list[str]], draft: Draft, cluster: Cluster
) -> Artifact:
    from raybody.models.saved import load_model
    from raybody.training.on_people.examples import TuningData
    from raybody.training.on_people.task import PeopleTask
    from raybody.training.on_people.wrong_labels import without_wrong_labels

    rows = min(max(recipe.people.retakes * len(parts["train"]), FEWEST_ROWS), MOST_ROWS)
    known = load_model(base.location)
    require_trainable(recipe, rows, known.points, base, cluster)
    cluster.require_shared(draft.location)
    segmenter = recipe.people.segmenter or known.segmenter
    usable, familiar, refused = _read_rows(people, draft.plan.inputs[PEOPLE_TABLE], known, segmenter)
    usable, wrong_labels = without_wrong_labels(usable, people, known)
    left_out = {"refused": refused, "wrong_labels": wrong_labels}
    data = TuningData.of(people, usable, parts["validation"], known)

    draft.begin()
    (draft.work / PERSONAL).publish(data.examples.encode())
    task = functools.partial(PeopleTask, recipe, draft.work / PERSONAL, base, data.measurements, rows)
    state = fit(draft, recipe, task, rows, cluster)
    return state if isinstance(state, Artifact) else _save(known, data, familiar, state, segmenter, left_out, draft)


def _read_rows(people: People, fingerprint: str, base: Model, segmenter: str | None) -> tuple[Labelled, Familiar, int]:
    """The rows that can be used, what they make the model used to, and how many were refused."""
    from raybody.prediction.labelled import Reading
    from raybody.prediction.pairs import PairReader
    from raybody.prediction.screening import familiar_from, familiar_to

    reading = Reading(people, PairReader.of(base, segmenter))
    familiar = familiar_from(reading.rows.doubts, reading.rows.metadata.height, familiar_to(base))
    usable, refused = reading.passed_by(familiar)
    if refused and people.fingerprint() != fingerprint:
        raise InputError(f"The images of {people.file} changed while they were read. Run this again once they stand.")
    if refused > MOST_REFUSED * len(people.rows):
        raise InputError(f"{refused} of the {len(people.rows)} rows of {people.file} cannot be used. Mend them.")
    if habits := [code for code in familiar.doubts if code not in familiar_to(base).doubts]:
        note(f"So many rows show {', '.join(habits)} that the model will learn from them, and accept as much.")
    return usable, familiar, refused


def _save(
    base: Model,
    data: TuningData,
    familiar: Familiar,
    state: Checkpoint,
    segmenter: str | None,
    left_out: dict[str, int],
    draft: Draft,
) -> Artifact:
    from raybody.models.body_model import BodyModel
    from raybody.models.intervals import Validation
    from raybody.models.saved import ROUGH_FILE, add_weights
    from raybody.models.seen import SEEN_FILE
    from raybody.prediction.screening import screened

    model = BodyModel(base.body_model.network, base.template, data.measurements).eval()
    model.load_state_dict(state.best)
    add_weights(draft, model)
    draft.add(SEEN_FILE, data.seen.encode())
    for name in (TEMPLATE_FILE, ROUGH_FILE):
        draft.add(name, base.artifact.file(name))

    training, held_out = data.examples.training, data.examples.validation
    validation = Validation(model, held_out.contours, held_out.metadata, held_out.labels, held_out.subjects)
    doubts = screened(familiar, held_out.doubts, held_out.metadata.height).max(axis=1)
    counts = {"train": len(set(training.subjects)), "validation": len(set(held_out.subjects))}
    changes = {
        "measurements": _outputs(base.summary, data, validation.intervals("people", doubts)),
        "familiar": familiar,
        "outputs": data.measurements,
        "knows_weight": data.inputs.weight,
        "knows_sex": data.inputs.sex,
        "segmenter": segmenter and identity.keep_in(draft, segmenter),
        "people": counts | {"rows": len(data.examples.rows)} | left_out,
        "training": state.record,
        "base_training": base.summary.training,
        "validation_errors_cm": validation.errors_cm(),
    }
    return draft.finish(base.summary.model_copy(update=changes).to_json())


def _outputs(base: ModelSummary, data: TuningData, intervals: dict[str, Interval]) -> dict[str, Output]:
    """A measurement keeps the base model's definition and interval, unless the table gives it new ones."""
    outputs = {}
    for name in data.measurements:
        before = base.measurements.get(name, Output(unit="cm", definition=AS_LABELLED, interval=None))
        definition = AS_LABELLED if name in data.labelled else before.definition
        outputs[name] = Output(unit="cm", definition=definition, interval=intervals.get(name, before.interval))
    return outputs
