"""The stages, as users call them.

Each takes a recipe (a built-in name, a YAML file or a `Recipe`) and overrides such as `{"train.epochs": 3}`.
Those that need Ray take the `address` of a running cluster; without one they use `RAY_ADDRESS`, else a private Ray.
"""

from raybody.bodies.space import build_space
from raybody.dataset.generate import generate_dataset
from raybody.recipe import DEFAULT_RECIPE, FINETUNE_RECIPE
from raybody.recipe.loading import Overrides, RecipeLike, load_recipe
from raybody.runtime.artifact import Artifact, Json
from raybody.runtime.cluster import Cluster
from raybody.runtime.storage import Location, PathLike
from raybody.training.train import train_model


def space(
    meshes: PathLike | None = None,
    *,
    out: PathLike,
    recipe: RecipeLike = DEFAULT_RECIPE,
    overrides: Overrides = (),
) -> Json:
    """Builds a shape space from `meshes`, else from the recipe's `bodies.source`, else from the starter bodies."""
    settings = load_recipe(
        load_recipe(recipe, overrides), {} if meshes is None else {"bodies.source": meshes}
    )
    return build_space(settings, Location.at(out)).describe()


def generate(
    space: PathLike,
    *,
    out: PathLike,
    recipe: RecipeLike = DEFAULT_RECIPE,
    overrides: Overrides = (),
    address: str | None = None,
) -> Json:
    """Renders bodies of a space into Parquet shards."""
    settings = load_recipe(recipe, overrides)
    with Cluster(address) as cluster:
        return generate_dataset(settings, Artifact.open(space, "space"), Location.at(out), cluster).describe()


def train(
    data: PathLike,
    *,
    out: PathLike,
    recipe: RecipeLike = DEFAULT_RECIPE,
    overrides: Overrides = (),
    address: str | None = None,
) -> Json:
    """Trains a model on a dataset."""
    settings = load_recipe(recipe, overrides)
    with Cluster(address) as cluster:
        return train_model(settings, Artifact.open(data, "dataset"), Location.at(out), cluster).describe()


def finetune(
    model: PathLike,
    data: PathLike,
    *,
    out: PathLike,
    recipe: RecipeLike = FINETUNE_RECIPE,
    overrides: Overrides = (),
    address: str | None = None,
) -> Json:
    """Carries a model over to a dataset of another space."""
    settings, base = load_recipe(recipe, overrides), Artifact.open(model, "model")
    with Cluster(address) as cluster:
        return train_model(
            settings, Artifact.open(data, "dataset"), Location.at(out), cluster, base
        ).describe()


def run(
    recipe: RecipeLike = DEFAULT_RECIPE,
    *,
    out: PathLike,
    overrides: Overrides = (),
    address: str | None = None,
) -> Json:
    """Every stage, into `out`/space, dataset, model and report."""
    settings, folder = load_recipe(recipe, overrides), Location.at(out)
    with Cluster(address) as cluster:
        if cluster.address != "local":
            cluster.connect().require_shared(folder)
        shapes = build_space(settings, folder / "space")
        dataset = generate_dataset(settings, shapes, folder / "dataset", cluster)
        model = train_model(settings, dataset, folder / "model", cluster)

    from raybody.evaluation.evaluate import (
        evaluate,
    )  # brings in torch, which the other stages' drivers do without

    evaluation = evaluate(model.location, dataset.location, report=folder / "report")
    return {
        "space": shapes.describe(),
        "dataset": dataset.describe(),
        "model": model.describe(),
        "evaluation": evaluation,
    }
