"""The `train` stage, and `finetune` on a dataset: from rows to a saved model."""

import functools

import numpy as np

from raybody.bodies.template import TEMPLATE_FILE
from raybody.dataset.reading import Dataset
from raybody.models.registry import open_model
from raybody.models.rough import RoughFit
from raybody.recipe.loading import load_recipe
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact, Draft, Plan, encode_arrays
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra
from raybody.runtime.storage import Location
from raybody.training.fitting import DISPENSABLE, begin_with_image_size, fit
from raybody.training.needs import require_trainable

SAMPLE_ROWS = 4096
CPU_IMAGE_SIZE = 64


def train_model(recipe: Recipe, data: Artifact, out: Location, cluster: Cluster) -> Artifact:
    """With `model.base`, fine-tunes it. The network is then the base's, whatever else `model` says."""
    dataset, inputs = Dataset(data), {"dataset": data.fingerprint}
    base = open_model(recipe.model.base) if recipe.model.base else None
    if base:
        recipe = recipe.with_network_of(base.plan.recipe)
        inputs["base model"] = base.fingerprint
    draft = Draft(out, Plan("model", recipe.read_by("model"), inputs))
    if finished := draft.finished(DISPENSABLE):
        return finished
    rows, points, template = dataset.layout.rows["train"], dataset.recipe.capture.points, dataset.template
    require_trainable(recipe, rows, points, base, cluster)
    cluster.require_visible(data.location)
    cluster.require_shared(out)
    sample, strangers = dataset.read("train", 0, SAMPLE_ROWS), dataset.read("validation", 0, SAMPLE_ROWS)

    # Imported here: a finished model needs no torch.
    from raybody.models.autoencoder import Autoencoder
    from raybody.models.body_model import BodyModel, build_network
    from raybody.models.intervals import calibrate
    from raybody.models.saved import ROUGH_FILE, add_weights
    from raybody.training.kernel_ridge import ReproducingTask, fit_regression
    from raybody.training.simulated import SimulatedTask

    if is_autoencoder := recipe.model.name == "autoencoder":
        _require_codes_of_no_one(dataset)
        asked = base.plan.resolved["image_size"] if base else recipe.model.image_size
        recipe = load_recipe(
            recipe, {"model.image_size": begin_with_image_size(draft, recipe, asked, CPU_IMAGE_SIZE, cluster)}
        )
    else:
        draft.begin()
    task = functools.partial(
        ReproducingTask if is_autoencoder else SimulatedTask, recipe, data.location, base.location if base else None
    )
    if isinstance(state := fit(draft, recipe, task, rows, cluster), Artifact):
        return state
    model = BodyModel(build_network(recipe.model, points, template), template).eval()
    model.network.load_state_dict(state.best)
    own = fit_regression(model.network, dataset) if isinstance(model.network, Autoencoder) else {}
    add_weights(draft, model)
    draft.add(TEMPLATE_FILE, data.file(TEMPLATE_FILE))
    draft.add(ROUGH_FILE, encode_arrays(vars(RoughFit.fit(sample))))
    who = np.arange(len(strangers)) // dataset.recipe.dataset.held_out_views
    intervals = calibrate(model, strangers.contours, strangers.facts, strangers.measurements, who, "simulation")
    return draft.finish(
        {
            "name": recipe.model.name,
            "points": points,
            "components": template.shape.components,
            "measurements": {
                name: {"unit": "cm", "definition": tape.definition, "interval": intervals[name]}
                for name, tape in template.tapes.measurements.items()
            },
            # Past this, a predicted body is no person's. Strangers look odder to a space of few people.
            "oddness_limit": max(3.0, round(2 * float(template.shape.oddness(strangers.coefficients).max()), 1)),
            "knows_sex": bool(sample.facts[:, 2].any()),
            "capture": data.plan.recipe["capture"],
            "phone": data.plan.recipe.get("phone"),
            **own,
            "training": state.record,
        }
    )


def _require_codes_of_no_one(dataset: Dataset) -> None:
    require_extra("autoencoder", "Kernel ridge regression comes from scikit-learn.")
    if dataset.recipe.augment.method == "refinement":
        raise InputError(
            f"A kernel model keeps its rows, and those of {dataset.artifact.location} include real people. "
            "Generate it with augment.method=neighbours."
        )
