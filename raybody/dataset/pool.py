"""Running shard actors on Ray Data."""

import json
import logging
import math
import warnings
from collections.abc import Iterator
from typing import Any

from raybody.dataset.actor import ShardActor
from raybody.dataset.layout import Shard
from raybody.recipe.settings import DatasetSettings, Recipe
from raybody.runtime.artifact import Artifact, Json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError, RaybodyError
from raybody.runtime.storage import Location

MAX_BLOCKS = 2048  # Ray Data's bookkeeping grows with the blocks, so a larger set gets longer ones
MAX_RESTARTS = 8  # of one actor. A limit on retries would be used up while Ray finds out that a node is dead
ACTORS_PER_GPU = 16
ACTORS_FROM_ZERO = 16  # on a cluster that is scaled to zero, where there are no CPUs to count


def size_pool(settings: DatasetSettings, cluster: Cluster, shards: int) -> tuple[int, float]:
    """How many actors, and each one's share of a GPU."""
    gpus = settings.gpus
    if gpus is None:
        per_gpu = cluster.cpus_beside_each_gpu()
        if settings.workers and per_gpu:
            per_gpu = math.ceil(settings.workers / cluster.total("GPU"))
        gpus = math.floor(1000 / min(per_gpu, ACTORS_PER_GPU)) / 1000 if per_gpu else 0
    actor = {"CPU": 1, "GPU": gpus}
    cluster.require(1, actor, "dataset.gpus")
    # The number of actors changes no row, so more than can ever fit is not worth a refusal.
    most = cluster.room_for(actor, after_scaling=True)
    return int(min(settings.workers or cluster.room_for(actor) or ACTORS_FROM_ZERO, most, shards)), gpus


def make_shards(
    recipe: Recipe, space: Artifact, out: Location, renderer: str, shards: list[Shard], cluster: Cluster
) -> Iterator[tuple[str, Json]]:
    """Each shard's name and receipt, as it is published."""
    import ray.data
    from ray.exceptions import RayError

    workers, gpus = size_pool(recipe.dataset, cluster, len(shards))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    blocks = min(len(shards), max(MAX_BLOCKS, 4 * workers))
    work = ray.data.from_items([{"shard": json.dumps(shard)} for shard in shards], override_num_blocks=blocks)
    work.context.enable_progress_bars = False
    work.context.enable_operator_progress_bars = False
    work.context.wait_for_min_actors_s = -1  # start with the actors that there is room for now
    options: dict[str, Any] = {"num_cpus": 1, "num_gpus": gpus, "max_restarts": MAX_RESTARTS, "max_task_retries": -1}
    with warnings.catch_warnings(action="ignore"):  # the limit on deaths is deprecated, and has no successor yet
        answers = work.map_batches(
            ShardActor,
            fn_constructor_args=(recipe, space, out, renderer, gpus > 0),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
            **options,
        )
    try:
        for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
            for answer in map(json.loads, batch["answer"]):
                if "error" in answer:
                    raise InputError(answer["error"])
                yield answer["name"], answer["receipt"]
    except RayError as error:
        raise RaybodyError(f"The rendering actors keep failing. Finished shards are kept. Ray says: {error}") from None
