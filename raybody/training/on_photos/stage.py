"""`train --photos`: from a table of photos and masks to a U-Net. No photo is copied."""

import functools
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from raybody.bodies.split import hold_out
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import WEIGHTS_FILE, Artifact, Draft, Plan, digest, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra
from raybody.runtime.storage import Location
from raybody.runtime.tables import read_table
from raybody.segmentation.summary import SegmenterSummary
from raybody.training.driver import DISPENSABLE, begin_resolved, fit
from raybody.training.needs import require_trainable
from raybody.training.tracking import tracked

VALIDATION = 0.1


def train_segmenter(recipe: Recipe, table: Location, out: Location, cluster: Cluster) -> Artifact:
    require_extra("photos", "A U-Net comes from a library.")
    rows = read_table(table, ["photo", "mask"], {}).rows()
    cells = [row.cells for row in rows if {"photo", "mask"} <= set(row.cells)]
    if len(cells) < 5:
        raise InputError(f"{table} has {len(cells)} rows with a photo and a mask. Give at least 5.")
    examples = [(table.beside(row["photo"]), table.beside(row["mask"])) for row in cells]
    with ThreadPoolExecutor(8) as pool:
        hashes = list(pool.map(lambda example: [digest(file.read()) for file in example], examples))
    draft = Draft(out, Plan("segmenter", recipe.read_by("segmenter"), {"table": digest(encode_json(hashes))}))
    with tracked(recipe.train.mlflow, out, draft.plan):
        return draft.finished(DISPENSABLE) or _train(recipe, examples, [photo for photo, _ in hashes], draft, cluster)


def _train(
    recipe: Recipe, examples: list[tuple[Location, Location]], photo_hashes: list[str], draft: Draft, cluster: Cluster
) -> Artifact:
    from raybody.models.saved import encode_weights
    from raybody.training.on_photos.task import CROPS, PhotoTask, read_example

    is_held_out = hold_out(photo_hashes, VALIDATION)
    training, validation = (
        [e for e, held in zip(examples, is_held_out, strict=True) if held == part] for part in (False, True)
    )
    require_trainable(recipe, CROPS * len(training), 0, None, cluster)
    cluster.require_shared(draft.location)
    cluster.require_visible(examples[0][0])
    with ThreadPoolExecutor(8) as pool:  # a bad pair is named before anything is written
        deque(pool.map(lambda example: read_example(*example), examples), maxlen=0)
    size = begin_resolved(draft, recipe, recipe.segmenter, cluster)["image_size"]
    task = functools.partial(PhotoTask, recipe, training, validation, size)
    if isinstance(state := fit(draft, recipe, task, CROPS * len(training), cluster), Artifact):
        return state
    draft.add(WEIGHTS_FILE, encode_weights(state.best))
    counts = {"train": len(training), "validation": len(validation)}
    return draft.finish(SegmenterSummary(name="unet", image_size=size, photos=counts, training=state.record).to_json())
