"""What a training run needs, checked before any work."""

from raybody.recipe.settings import Recipe, TrainSettings
from raybody.runtime.artifact import Artifact
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError

MAX_CPUS = 8  # for a worker: more help neither its steps nor its reading


def require_trainable(recipe: Recipe, rows: int | None, points: int, base: Artifact | None, cluster: Cluster) -> None:
    """For a dataset of `rows`, if they are known, and `points`."""
    batch = min(recipe.train.batch, rows or recipe.train.batch)
    if batch < 2 * recipe.train.workers:
        raise InputError(
            f"A batch of {batch} rows is too small for train.workers={recipe.train.workers}: each needs two. "
            "Raise train.batch and dataset.samples."
        )
    if base and base.summary["points"] != points:
        raise InputError(
            f"{base.location} takes {base.summary['points']} contour points, not {points}. "
            f"Generate the dataset with capture.points={base.summary['points']}."
        )
    size_workers(recipe.train, cluster.connect())
    if base:
        cluster.require_visible(base.location)


def size_workers(settings: TrainSettings, cluster: Cluster) -> dict[str, float]:
    """Each worker's resources. Refuses what the cluster can never give."""
    gpus = int(cluster.room_for({"GPU": 1}, after_scaling=True) > 0) if settings.gpus is None else settings.gpus
    cluster.require(settings.workers, {"CPU": 1, "GPU": gpus}, "train.workers or train.gpus")
    choices = [{"CPU": float(cpus), "GPU": float(gpus)} for cpus in range(MAX_CPUS, 0, -1)]
    # Where nodes must be added first, the least leaves the autoscaler free to add its cheapest.
    return next((worker for worker in choices if cluster.room_for(worker) >= settings.workers), choices[-1])
