"""The `generate` stage: from a space to Parquet shards, each made once."""

import contextlib
from dataclasses import asdict, replace

from raybody.bodies.augment import refine
from raybody.bodies.space import SpaceSummary, read_training_people
from raybody.bodies.split import HELD_OUT
from raybody.capture.settings import capture_of
from raybody.dataset import receipts
from raybody.dataset.layout import LAYOUT_FILE, SHARD_NAME, Layout
from raybody.dataset.pool import make_shards, size_pool
from raybody.dataset.reading import DatasetSummary
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact, Destination, Draft, Plan, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.progress import note, progress
from raybody.silhouette.choice import FASTEST
from raybody.silhouette.contour import SCALE


def lay_out(recipe: Recipe, space: Artifact) -> Layout:
    rows = {"train": recipe.dataset.samples or len(refine(read_training_people(space), recipe.augment))}
    rows |= {part: SpaceSummary.of(space).people[part] * recipe.dataset.held_out_views for part in HELD_OUT}
    return Layout(rows, recipe.dataset.shard_rows)


def generate_dataset(recipe: Recipe, space: Artifact, destination: Destination, cluster: Cluster) -> Artifact:
    renderer = FASTEST if recipe.dataset.renderer == "auto" else recipe.dataset.renderer
    plan = Plan("dataset", recipe.read_by("dataset"), {"space": space.fingerprint}, {"renderer": renderer})
    draft = Draft(destination, plan, may_grow=["dataset.samples"])
    if finished := draft.finished():
        return finished

    out = draft.location
    for warning in SpaceSummary.of(space).warnings:
        note(f"Warning about {space.location}: {warning}")
    if draft.previous:  # it stays finished until nothing stands in the way
        cluster.connect().require_shared(out)
        size_pool(recipe.dataset, cluster, 1)
        receipts.write(out, "earlier", draft.previous.files)
    draft.begin()
    for name in space.files:  # a dataset works alone
        draft.add(name, space.file(name))
    own_space = replace(space, location=out)
    layout = lay_out(recipe, space)
    (draft.work / LAYOUT_FILE).publish(encode_json(asdict(layout)))

    done = receipts.read_all(out, layout)
    missing = [shard for shard in layout.all_shards() if shard.name not in done]
    with progress("Generating", sum(layout.rows.values())) as bar:
        bar.advance(sum(receipt["rows"] for receipt in done.values()))
        if missing:
            cluster.connect().require_shared(out)
            made = make_shards(recipe, own_space, out, draft.plan.resolved["renderer"], missing, cluster)
            with contextlib.closing(made):  # on an interrupt too, the pool ends before Ray does
                for name, receipt in made:
                    done[name] = receipt
                    bar.advance(receipt["rows"])

    for name in (out / "train").children():  # of a growth that was taken back
        if SHARD_NAME.fullmatch(name) and f"train/{name}" not in done:
            (out / "train" / name).delete()
    draft.files |= done
    summary = DatasetSummary(
        rows=layout.rows,
        shards=len(done),
        bytes=sum(receipt["size"] for receipt in done.values()),
        redrawn=sum(receipt["redrawn"] for receipt in done.values()),
        renderer=draft.plan.resolved["renderer"],
        devices=sorted({receipt["device"] for receipt in done.values()}),
        contour_scale=SCALE,
        framing=capture_of(recipe).framing(),
    )
    return draft.finish(summary.to_json())
