"""The `train` and `finetune` stages: from a dataset to a saved model."""

from raybody.bodies.template import TEMPLATE_FILE
from raybody.dataset.reading import Dataset
from raybody.models.registry import open_model
from raybody.models.rough import RoughFit
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact, Draft, Plan, encode_arrays, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.storage import Location
from raybody.training.curves import CURVE_FILE, EVENTS_FILE, as_events
from raybody.training.needs import require_trainable
from raybody.training.order import Order

ROUGH_FIT_ROWS = 4096


def train_model(recipe: Recipe, data: Artifact, out: Location, cluster: Cluster) -> Artifact:
    """With `model.base`, fine-tunes it. The network is then the base's, whatever else `model` says."""
    dataset, inputs = Dataset(data), {"dataset": data.fingerprint}
    base = open_model(recipe.model.base) if recipe.model.base else None
    if base:
        recipe = recipe.model_copy(update={"model": Recipe.model_validate(base.plan.recipe).model})
        inputs["base model"] = base.fingerprint
    draft = Draft(out, Plan("model", recipe.read_by("model"), inputs))
    if finished := draft.finished(dispensable=[CURVE_FILE, EVENTS_FILE]):
        return finished
    rows = dataset.layout.rows["train"]
    require_trainable(recipe, rows, dataset.recipe.capture.points, base, cluster)
    cluster.require_visible(data.location)
    cluster.require_shared(out)
    sample = dataset.read("train", 0, ROUGH_FIT_ROWS)

    # Imported here: a finished model needs neither torch nor Ray.
    import safetensors.torch

    from raybody.models.saved import ROUGH_FILE, WEIGHTS_FILE
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.launch import launch
    from raybody.training.loop import Job

    draft.begin()
    steps = Order.of(recipe, rows).steps
    while (state := Checkpoint.read(draft.work)).step < steps:
        if twins := Artifact.read(out, draft.plan):  # the same command, run at the same time, has finished
            return twins
        launch(Job(recipe, data.location, out, base.location if base else None), cluster, steps)
    draft.add(WEIGHTS_FILE, safetensors.torch.save(state.best))
    draft.add(TEMPLATE_FILE, data.file(TEMPLATE_FILE))
    draft.add(ROUGH_FILE, encode_arrays(vars(RoughFit.fit(sample))))
    draft.add(CURVE_FILE, encode_json(state.curve))
    draft.add(EVENTS_FILE, as_events(state.curve))
    return draft.finish(
        {
            "name": recipe.model.name,
            "points": dataset.recipe.capture.points,
            "components": dataset.template.shape.components,
            "measurements": {
                name: {"unit": "cm", "definition": own.definition}
                for name, own in dataset.template.tapes.measurements.items()
            },
            "oddness_limit": _oddness_limit(dataset),
            "knows_sex": bool(sample.facts[:, 2].any()),
            "capture": data.plan.recipe["capture"],
            "training": {"rows": rows, "steps": steps, **state.record},
        }
    )


def _oddness_limit(dataset: Dataset) -> float:
    """Past this, a predicted body is no person's. Strangers look odder to a space of few people, so they set it."""
    strangers = dataset.read("validation", 0, ROUGH_FIT_ROWS).coefficients
    return max(3.0, round(2 * float(dataset.template.shape.oddness(strangers).max()), 1))
