"""Running shard actors on Ray Data."""

import json
import logging
import math
import warnings
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from raybody.dataset.actor import ShardActor
from raybody.dataset.layout import Shard
from raybody.recipe.recipe import Recipe
from raybody.recipe.settings import DatasetSettings
from raybody.runtime.artifact import Artifact, Json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError, RaybodyError
from raybody.runtime.placement import Workers, live_nodes, total
from raybody.runtime.storage import Location

MAX_BLOCKS = 2048  # Ray Data's bookkeeping grows with the blocks, so a larger set gets longer ones
MAX_RESTARTS = 8  # of one actor. A limit on retries would be used up while Ray finds out that a node is dead
ACTORS_PER_GPU = 16
# What to ask of an autoscaler when the recipe gives no number.
SHARDS_PER_NEW_ACTOR = 4
MOST_NEW_ACTORS = 256


def size_pool(settings: DatasetSettings, cluster: Cluster, shards: int) -> Workers:
    """The number of actors changes no row, so more than can ever fit is not worth a refusal."""
    actor = Workers("render", 1, gpus=_gpu_share(settings, cluster) if settings.gpus is None else settings.gpus)
    cluster.require(actor, "dataset.gpus")
    if cluster.autoscales:
        count = settings.workers or max(actor.room(), min(math.ceil(shards / SHARDS_PER_NEW_ACTOR), MOST_NEW_ACTORS))
    else:
        count = min(settings.workers or actor.room(), actor.room())
    return replace(actor, count=min(count, shards))


def _gpu_share(settings: DatasetSettings, cluster: Cluster) -> float:
    """Shares the GPUs that there are. On a cluster that is scaled to zero, the first node shows whether it has any."""
    if cluster.autoscales and not total("CPU", "render"):
        cluster.wait_for(Workers("render", 1))
    nodes = [node for node in live_nodes("render").values() if node.get("GPU")]
    per_gpu = max((int(node.get("CPU", 0) / node["GPU"]) for node in nodes), default=0)
    if settings.workers and per_gpu and not cluster.autoscales:
        per_gpu = math.ceil(settings.workers / total("GPU", "render"))
    return math.floor(1000 / min(per_gpu, ACTORS_PER_GPU)) / 1000 if per_gpu else 0


def make_shards(
    recipe: Recipe, space: Artifact, out: Location, renderer: str, shards: list[Shard], cluster: Cluster
) -> Generator[tuple[str, Json]]:
    """Each shard's name and receipt, as it is published."""
    import ray.data
    from ray.exceptions import RayError

    from raybody.dataset.growth import growing

    actors = size_pool(recipe.dataset, cluster, len(shards))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    blocks = min(len(shards), max(MAX_BLOCKS, 4 * actors.count))
    work = ray.data.from_items([{"shard": json.dumps(shard)} for shard in shards], override_num_blocks=blocks)
    work.context.enable_progress_bars = False
    work.context.enable_operator_progress_bars = False
    place: dict[str, Any] = {"num_cpus": actors.cpus, "num_gpus": actors.gpus, "label_selector": actors.labels}
    retries: dict[str, Any] = {"max_restarts": MAX_RESTARTS, "max_task_retries": -1}
    with warnings.catch_warnings(action="ignore"):  # the limit on deaths is deprecated, and has no successor yet
        answers = work.map_batches(
            ShardActor,
            fn_constructor_args=(recipe, space, out, renderer, actors.gpus > 0),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=actors.count, max_tasks_in_flight_per_actor=2),
            **place | retries,
        )
    try:
        with growing(answers.context, cluster.waiting(actors)):
            for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
                for answer in map(json.loads, batch["answer"]):
                    if "error" in answer:
                        raise InputError(answer["error"])
                    yield answer["name"], answer["receipt"]
    except RayError as error:
        raise RaybodyError(f"The rendering actors keep failing. Finished shards are kept. Ray says: {error}") from None
