"""The `train` and `finetune` stages: from a dataset to a saved model."""

from raybody.bodies.tape import DEFINITIONS
from raybody.bodies.template import TEMPLATE_FILE
from raybody.dataset.reading import Dataset
from raybody.models.registry import open_model
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact, Draft, Plan, encode_arrays, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location

ROUGH_FIT_ROWS = 4096


def train_model(recipe: Recipe, data: Artifact, out: Location, cluster: Cluster) -> Artifact:
    """With `model.base`, fine-tunes it. The network is then the base's, whatever else `model` says."""
    dataset, inputs = Dataset(data), {"dataset": data.fingerprint}
    base = open_model(recipe.model.base) if recipe.model.base else None
    if base:
        recipe = recipe.model_copy(update={"model": Recipe.model_validate(base.plan.recipe).model})
        inputs["base model"] = base.fingerprint
    draft = Draft(out, Plan("model", recipe.read_by("model"), inputs))
    if finished := draft.finished():
        return finished
    steps = _count_steps(recipe, dataset, base)

    # Imported here: a finished model needs neither torch nor Ray.
    import safetensors.torch

    from raybody.models.rough import RoughFit
    from raybody.models.saved import ROUGH_FILE, WEIGHTS_FILE
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.curves import CURVE_FILE, EVENTS_FILE, as_events
    from raybody.training.launch import launch, size_workers
    from raybody.training.loop import Job

    worker = size_workers(recipe.train, cluster.connect())
    for artifact in filter(None, (data, base)):
        cluster.require_visible(artifact.location)
    cluster.require_shared(out)
    sample = dataset.read("train", 0, ROUGH_FIT_ROWS)
    draft.begin()
    launch(Job(recipe, data.location, out, base.location if base else None), worker, steps)

    state = Checkpoint.read(draft.work)
    if state.step != steps:
        return Artifact.open(out, "model")  # a twin run has finished, and cleared the checkpoint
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
                name: {"unit": "cm", "definition": DEFINITIONS[name]} for name in dataset.template.measurements
            },
            "knows_sex": bool(sample.facts[:, 2].any()),
            "capture": data.plan.recipe["capture"],
            "training": {"rows": dataset.layout.rows["train"], "steps": steps, **state.record},
        }
    )


def _count_steps(recipe: Recipe, dataset: Dataset, base: Artifact | None) -> int:
    """Refuses, before any work, what could not be trained."""
    rows, points = dataset.layout.rows["train"], dataset.recipe.capture.points
    batch = min(recipe.train.batch, rows)
    if batch < 2 * recipe.train.workers:
        raise InputError(
            f"A batch of {batch} rows is too small for train.workers={recipe.train.workers}: each needs two. "
            "Raise train.batch and dataset.samples."
        )
    if base and base.summary["points"] != points:
        raise InputError(
            f"{base.location} takes {base.summary['points']} contour points and {dataset.artifact.location} has "
            f"{points}. Generate the dataset with capture.points={base.summary['points']}."
        )
    return recipe.train.epochs * (rows // batch)
