"""`train --photos`: from a table of photos and masks to a U-Net. No photo is copied."""

import functools
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from raybody.bodies.split import hold_out
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import WEIGHTS_FILE, Artifact, Draft, Plan, digest, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra
from raybody.runtime.storage import Location
from raybody.runtime.tables import read_table
from raybody.training.fitting import DISPENSABLE, begin_with_image_size, fit
from raybody.training.needs import require_trainable

VALIDATION = 0.1
CPU_IMAGE_SIZE = 192


def train_segmenter(recipe: Recipe, table: Location, out: Location, cluster: Cluster) -> Artifact:
    require_extra("photos", "A U-Net comes from a library.")
    cells = [row.cells for row in read_table(table, ["photo", "mask"], {}).rows if {"photo", "mask"} <= set(row.cells)]
    if len(cells) < 5:
        raise InputError(f"{table} has {len(cells)} rows with a photo and a mask. Give at least 5.")
    examples = [(table.beside(row["photo"]), table.beside(row["mask"])) for row in cells]
    with ThreadPoolExecutor(8) as pool:
        hashes = list(pool.map(lambda example: [digest(file.read()) for file in example], examples))
    draft = Draft(out, Plan("segmenter", recipe.read_by("segmenter"), {"table": digest(encode_json(hashes))}))
    if finished := draft.finished(DISPENSABLE):
        return finished

    import safetensors.torch

    from raybody.training.photos import CROPS, PhotoTask, read_example

    is_held_out = hold_out([photo for photo, _ in hashes], VALIDATION)
    training, validation = (
        [e for e, held in zip(examples, is_held_out, strict=True) if held == part] for part in (False, True)
    )
    require_trainable(recipe, CROPS * len(training), 0, None, cluster)
    cluster.require_shared(out)
    cluster.require_visible(examples[0][0])
    with ThreadPoolExecutor(8) as pool:  # a bad pair is named before anything is written
        deque(pool.map(lambda example: read_example(*example), examples), maxlen=0)
    size = begin_with_image_size(draft, recipe, recipe.segmenter.image_size, CPU_IMAGE_SIZE, cluster)
    task = functools.partial(PhotoTask, recipe, training, validation, size)
    if isinstance(state := fit(draft, recipe, task, CROPS * len(training), cluster), Artifact):
        return state
    draft.add(WEIGHTS_FILE, safetensors.torch.save({name: value.contiguous() for name, value in state.best.items()}))
    counts = {"train": len(training), "validation": len(validation)}
    return draft.finish({"name": "unet", "image_size": size, "photos": counts, "training": state.record})
