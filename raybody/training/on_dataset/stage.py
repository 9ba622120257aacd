"""The `train` stage, and `finetune --data`: from a dataset to a saved model."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from raybody.bodies.template import TEMPLATE_FILE
from raybody.dataset.reading import Dataset
from raybody.dataset.schema import Rows
from raybody.models.registry import open_model
from raybody.models.rough import RoughFit
from raybody.models.settings import Sizes, model_of
from raybody.models.summary import ModelSummary, Output
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact, Destination, Draft, Plan, encode_arrays
from raybody.runtime.cluster import Cluster
from raybody.training.driver import DISPENSABLE, begin_resolved, fit
from raybody.training.needs import require_trainable, with_network_of
from raybody.training.tracking import tracked

if TYPE_CHECKING:  # a finished model needs no torch
    from raybody.training.checkpoint import Checkpoint

SAMPLE_ROWS, CHECKED_ROWS = 4096, 1024
LEAST_OUTLIER_LIMIT = 3.0


def train_model(recipe: Recipe, data: Artifact, out: Destination, cluster: Cluster) -> Artifact:
    """With `model.base`, fine-tunes that."""
    base = open_model(recipe.model.base) if recipe.model.base else None
    recipe = with_network_of(base, recipe)
    inputs = {"dataset": data.fingerprint} | ({"base model": base.fingerprint} if base else {})
    draft = Draft(out, Plan("model", recipe.read_by("model"), inputs, base.plan.resolved if base else {}))
    with tracked(recipe.train.mlflow, draft.location, draft.plan, data):
        return draft.finished(DISPENSABLE) or _train(recipe, Dataset(data), base, draft, cluster)


def _train(recipe: Recipe, dataset: Dataset, base: Artifact | None, draft: Draft, cluster: Cluster) -> Artifact:
    from raybody.training.on_dataset.task import DatasetTask
    from raybody.training.on_dataset.trial import build_and_try

    settings, rows, data = model_of(recipe), dataset.layout.rows["train"], dataset.artifact.location
    settings.check(dataset.augment)
    build_and_try(settings, Sizes.of(dataset.template, dataset.points))
    require_trainable(recipe, rows, dataset.points, base, cluster)
    cluster.require_visible(data)
    cluster.require_shared(draft.location)
    sample = dataset.read("train", 0, SAMPLE_ROWS)

    resolved = begin_resolved(draft, recipe, settings, cluster)
    recipe = recipe.model_copy(update={"model": settings.model_copy(update=resolved)})
    state = fit(draft, recipe, functools.partial(DatasetTask, recipe, data, base), rows, cluster)
    return state if isinstance(state, Artifact) else _save(recipe, dataset, state, sample, draft)


def _save(recipe: Recipe, dataset: Dataset, state: Checkpoint, sample: Rows, draft: Draft) -> Artifact:
    from raybody.models.body_model import BodyModel
    from raybody.models.intervals import CALIBRATED_INPUTS, Validation
    from raybody.models.saved import ROUGH_FILE, add_weights
    from raybody.prediction.check import doubts_of
    from raybody.prediction.screening import familiar_from

    template = dataset.template
    model = BodyModel(model_of(recipe).build(Sizes.of(template, dataset.points)), template).eval()
    model.network.load_state_dict(state.best)
    own_entries = model.network.finish(dataset)
    add_weights(draft, model)
    draft.add(TEMPLATE_FILE, dataset.artifact.file(TEMPLATE_FILE))
    draft.add(ROUGH_FILE, encode_arrays(vars(RoughFit.fit(sample))))

    rows = dataset.read("validation", 0, SAMPLE_ROWS)
    subjects = np.arange(len(rows)) // dataset.settings.held_out_views
    answers = model.infer_with(rows.contours, rows.metadata, CALIBRATED_INPUTS).measurements
    validation = Validation(model.measurements, answers, rows.measurements, subjects)
    intervals = validation.intervals("simulation")
    # The fewer people a space is made from, the higher the scores of those whom it has not seen.
    highest_score = float(template.shape.outlier_score(rows.coefficients).max())
    summary = ModelSummary(
        name=recipe.model.name,
        points=dataset.points,
        components=template.shape.components,
        measurements={
            name: Output(unit="cm", definition=tape.definition, interval=intervals[name])
            for name, tape in template.tapes.measurements.items()
        },
        framing=dataset.summary.framing,
        outlier_limit=max(LEAST_OUTLIER_LIMIT, round(2 * highest_score, 1)),
        knows_sex=sample.metadata.given().sex,
        training=state.record,
        familiar=familiar_from(doubts_of(sample.contours[:CHECKED_ROWS]), sample.metadata.height),
        validation_errors_cm=validation.errors_cm(),
        **dataset.capture_keys,
    )
    return draft.finish(own_entries | summary.to_json())
