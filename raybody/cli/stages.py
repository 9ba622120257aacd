"""The commands that make spaces, datasets and models, and that score and describe them."""

from itertools import chain
from typing import Annotated

import typer
from typer import Argument, Option

import raybody
from raybody.cli import printing, summaries
from raybody.cli.next_step import NextStep
from raybody.cli.options import (
    Address,
    AsJson,
    Data,
    Inputs,
    Model,
    Out,
    Overrides,
    People,
    Plugins,
    Recipe,
    RecipeArgument,
    Segmenter,
)
from raybody.cli.printing import show
from raybody.operations import STAGES
from raybody.recipe import DEFAULT_RECIPE


def run(
    recipe: RecipeArgument,
    out: Out,
    stage: Annotated[str | None, Option(help=f"Run only one of: {', '.join(STAGES)}.")] = None,
    overrides: Overrides = None,
    address: Address = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the rows, bytes and hours, and make nothing.")] = False,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Run every stage: space, generate, train and evaluate."""
    result = raybody.run(recipe, out=out, overrides=overrides or (), address=address, stage=stage, dry_run=dry_run)
    step = NextStep(plugins, recipe, overrides, address)
    show(result, as_json, printing.outline(result) if dry_run else summaries.run(result, step, out))


def space(
    out: Out,
    meshes: Annotated[
        list[str] | None, Argument(help="A folder, a glob, files or an .npz. Else the starter bodies.")
    ] = None,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    address: Annotated[str | None, Option("--address", help="Taken as by every stage; this one needs no Ray.")] = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Build a shape space from registered meshes."""
    result = raybody.space(meshes, out=out, recipe=recipe, overrides=overrides or ())
    step = NextStep(plugins, recipe, overrides, address).stage("generate", "--space", out, beside=out, named="dataset")
    show(result, as_json, [*summaries.space(result), *step])


def generate(
    space: Annotated[str, Option("--space", metavar="SPACE", help="A space that `space` made.")],
    out: Out,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    address: Address = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Render bodies into Parquet shards of contour points."""
    result = raybody.generate(space, out=out, recipe=recipe, overrides=overrides or (), address=address)
    step = NextStep(plugins, recipe, overrides, address).stage("train", "--data", out, beside=out, named="model")
    show(result, as_json, [*summaries.dataset(result), *step])


def train(
    out: Out,
    data: Data = None,
    photos: Annotated[str | None, Option(metavar="CSV", help="A table of `photo` and `mask`, for a U-Net.")] = None,
    recipe: Annotated[str | None, Option("--recipe", metavar="RECIPE", help="Else phone, or unet.")] = None,
    overrides: Overrides = None,
    address: Address = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a dataset, or a segmenter on photos."""
    result = raybody.train(data, photos=photos, out=out, recipe=recipe, overrides=overrides or (), address=address)
    show(result, as_json, summaries.trained(result, NextStep(plugins), data=data, table=photos))


def finetune(
    model: Model,
    out: Out,
    data: Data = None,
    people: People = None,
    segmenter: Segmenter = None,
    recipe: Annotated[str | None, Option("--recipe", metavar="RECIPE", help="Else transfer, or people.")] = None,
    overrides: Overrides = None,
    address: Address = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Carry a model over to other scans, or to real people's tape measurements."""
    how = {"out": out, "recipe": recipe, "overrides": overrides or (), "address": address}
    result = raybody.finetune(model, data, people=people, segmenter=segmenter, **how)
    show(result, as_json, summaries.trained(result, NextStep(plugins), data=data, table=people))


def evaluate(
    model: Model,
    data: Data = None,
    people: People = None,
    inputs: Inputs = None,
    pairs: Annotated[int, Option(metavar="N", help="Combine this many rows of a subject into each answer.")] = 1,
    segmenter: Segmenter = None,
    report: Annotated[str | None, Option(metavar="DIR", help="Also write a report to this folder.")] = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model's errors on a dataset's test people, or on a people table."""
    result = raybody.evaluate(
        model, data, people=people, inputs=inputs, pairs=pairs, segmenter=segmenter, report=report
    )
    show(result, as_json, chain(printing.evaluation(result), summaries.evaluation(result, NextStep(plugins))))


def compare(
    model: Model,
    second: Annotated[str, Argument(metavar="MODEL2", help="The model to hold against it.")],
    data: Data = None,
    people: People = None,
    inputs: Inputs = None,
    segmenter: Segmenter = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Say which of two models is better on the same people, and how sure that is."""
    result = raybody.compare(model, second, data, people=people, inputs=inputs, segmenter=segmenter)
    show(result, as_json, printing.comparison(result))


def inspect(
    artifact: Annotated[str, Argument(help="A space, dataset, model, registry, or the folder of a `run`.")],
    verify: Annotated[
        bool, Option("--verify", help="Hash every file. Exit with 1 if any is missing or damaged.")
    ] = False,
    preview: Annotated[str | None, Option(metavar="PNG", help="Draw a contact sheet of a dataset.")] = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Say what an artifact holds, or how far it has come."""
    result = raybody.inspect(artifact, verify=verify, preview=preview)
    show(result, as_json, printing.outline(result))
    raise typer.Exit(1 if result.get("faults") else 0)


COMMANDS = run, space, generate, train, finetune, evaluate, compare, inspect
