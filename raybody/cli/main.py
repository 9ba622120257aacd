"""The `raybody` command. Each subcommand is one call of a public function."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

import raybody
from raybody.cli import printing
from raybody.cli.options import (
    Address,
    AsJson,
    Data,
    MaybeData,
    Model,
    Out,
    Overrides,
    People,
    Recipe,
    RecipeArgument,
    Registry,
)
from raybody.cli.printing import show
from raybody.operations import STAGES
from raybody.recipe import DEFAULT_RECIPE
from raybody.runtime.errors import InputError, RaybodyError

REJECTED = 3

app = typer.Typer(help=raybody.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def run(
    recipe: RecipeArgument,
    out: Out,
    stage: Annotated[str | None, Option(help=f"Run only one of: {', '.join(STAGES)}.")] = None,
    overrides: Overrides = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Run every stage: space, generate, train and evaluate."""
    show(raybody.run(recipe, out=out, overrides=overrides or (), address=address, stage=stage), as_json, printing.run)


@app.command()
def space(
    out: Out,
    meshes: Annotated[
        list[str] | None, Argument(help="A folder, a glob, files or an .npz. Else the starter bodies.")
    ] = None,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    address: Annotated[str | None, Option("--address", help="Taken as by every stage; this one needs no Ray.")] = None,
    as_json: AsJson = False,
) -> None:
    """Build a shape space from registered meshes."""
    show(raybody.space(meshes, out=out, recipe=recipe, overrides=overrides or ()), as_json)


@app.command()
def generate(
    space: Annotated[str, Option("--space", metavar="SPACE", help="A space that `space` made.")],
    out: Out,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Render bodies into Parquet shards of contour points."""
    show(raybody.generate(space, out=out, recipe=recipe, overrides=overrides or (), address=address), as_json)


@app.command()
def train(
    data: Data,
    out: Out,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a dataset."""
    show(raybody.train(data, out=out, recipe=recipe, overrides=overrides or (), address=address), as_json)


@app.command()
def finetune(
    model: Model,
    out: Out,
    data: MaybeData = None,
    people: People = None,
    recipe: Annotated[str | None, Option("--recipe", metavar="RECIPE", help="Else transfer, or people.")] = None,
    overrides: Overrides = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Carry a model over to other scans, or to real people's tape measurements."""
    how = {"out": out, "recipe": recipe, "overrides": overrides or (), "address": address}
    show(raybody.finetune(model, data, people=people, **how), as_json)


@app.command()
def evaluate(
    model: Model,
    data: MaybeData = None,
    people: People = None,
    inputs: Annotated[str | None, Option(help="What the model is told, of height,weight,sex.")] = None,
    report: Annotated[str | None, Option(metavar="DIR", help="Also write a report to this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model's errors on a dataset's test people, or on a people table."""
    show(raybody.evaluate(model, data, people=people, inputs=inputs, report=report), as_json, printing.evaluation)


@app.command()
def predict(
    model: Model,
    front: Annotated[str | None, Argument(help="The mask from the front.")] = None,
    side: Annotated[str | None, Argument(help="The mask from the side.")] = None,
    height: Annotated[str | None, Option(help="As 172, 172cm, 1.72m or 5'8\".")] = None,
    weight: Annotated[str | None, Option(help="As 70, 70kg or 154lb.")] = None,
    sex: Annotated[str | None, Option(help="f or m.")] = None,
    mesh: Annotated[str | None, Option(metavar="FILE", help="Write the body: .glb, .obj, .ply, .stl or .off.")] = None,
    people: People = None,
    out: Annotated[str | None, Option(metavar="CSV", help="Where the results of --people go.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure one person from two masks, or everyone in a table."""
    if people and out and not any([front, height, weight, sex, mesh]):
        return show(raybody.predict_people(model, people, out=out), as_json)
    if people or out or not (side and height):
        raise InputError("Give either FRONT, SIDE and --height, or --people and --out.")
    body = raybody.predict(model, front, side, height=height, weight=weight, sex=sex)
    if mesh:
        body.save_mesh(mesh)
    show(body.to_json(), as_json, printing.body)


@app.command()
def measure(
    mesh: Annotated[str, Argument(help="One standing body: .obj, .ply, .off, .glb or .mat.")],
    space: Annotated[str | None, Option("--space", metavar="SPACE", help="Use the tapes of this space.")] = None,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Take a tailor's measurements of a mesh."""
    show(raybody.measure(mesh, space=space, recipe=recipe, overrides=overrides or ()), as_json, printing.body)


@app.command()
def inspect(
    artifact: Annotated[str, Argument(help="A space, dataset, model or registry.")],
    verify: Annotated[
        bool, Option("--verify", help="Hash every file. Exit with 1 if any is missing or damaged.")
    ] = False,
    preview: Annotated[str | None, Option(metavar="PNG", help="Draw a contact sheet of a dataset.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what an artifact holds, or how far it has come."""
    result = raybody.inspect(artifact, verify=verify, preview=preview)
    show(result, as_json)
    raise typer.Exit(1 if result.get("faults") else 0)


@app.command()
def submit(
    recipe: RecipeArgument,
    address: Annotated[str, Option(metavar="URL", help="The head's dashboard, such as http://127.0.0.1:8265.")],
    out: Out,
    stage: Annotated[
        str | None, Option(help=f"Only one of: {', '.join(STAGES)}. Or retrain, into the registry at --out.")
    ] = None,
    overrides: Overrides = None,
    wait: Annotated[bool, Option(help="Follow the job's log, and exit with its status.")] = True,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and submit nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a recipe on a cluster, as a Ray job."""
    result = raybody.submit(
        recipe, address=address, out=out, overrides=overrides or (), stage=stage, wait=wait, dry_run=dry_run
    )
    show(result, as_json)
    raise typer.Exit(result.get("exit_code", 0))


@app.command()
def retrain(
    recipe: RecipeArgument,
    registry: Annotated[str, Option(metavar="URI", help="Where the versions are kept.")],
    people: People = None,
    overrides: Overrides = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version if anything has changed, and promote it unless it is worse. Exit with 3 if it is."""
    result = raybody.retrain(recipe, registry=registry, people=people, overrides=overrides or (), address=address)
    show(result, as_json)
    raise typer.Exit(REJECTED if result["status"] == "rejected" else 0)


@app.command()
def versions(registry: Registry, as_json: AsJson = False) -> None:
    """List a registry's versions."""
    show(raybody.versions(registry), as_json, printing.versions)


@app.command()
def rollback(
    registry: Registry,
    version: Annotated[int | None, Argument(help="Else the promoted one before the current one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make an earlier version current again."""
    show(raybody.rollback(registry, version), as_json, printing.versions)


@app.command()
def doctor(
    address: Address = None,
    storage: Annotated[
        str | None, Option(metavar="URI", help="Also check that every node can use this folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check Ray, EGL, CUDA and the storage, here or on every node."""
    result = raybody.doctor(address=address, storage=storage)
    show(result, as_json, printing.checks)
    raise typer.Exit(0 if result["ok"] else 1)


def main() -> None:
    try:
        app(prog_name="raybody")
    except RaybodyError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
