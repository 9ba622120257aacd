"""The commands that measure people and meshes, find masks, and export a model."""

from typing import Annotated

from typer import Argument, Option

import raybody
from raybody.cli import printing, summaries
from raybody.cli.next_step import NextStep
from raybody.cli.options import (
    AsJson,
    Model,
    Out,
    Overrides,
    People,
    Plugins,
    Recipe,
    Segmenter,
)
from raybody.cli.printing import show
from raybody.recipe import DEFAULT_RECIPE
from raybody.runtime.errors import InputError


def predict(
    model: Model,
    images: Annotated[
        list[str] | None, Argument(metavar="[FRONT SIDE]...", help="One person's masks or photos, in pairs.")
    ] = None,
    height: Annotated[str | None, Option(help="As 172, 172cm, 1.72m or 5'8\".")] = None,
    weight: Annotated[str | None, Option(help="As 70, 70kg or 154lb.")] = None,
    sex: Annotated[str | None, Option(help="f or m.")] = None,
    mesh: Annotated[str | None, Option(metavar="FILE", help="Write the body: .glb, .obj, .ply, .stl or .off.")] = None,
    picture: Annotated[str | None, Option(metavar="PNG", help="Draw the fitted body and the problems.")] = None,
    segmenter: Segmenter = None,
    save_masks: Annotated[str | None, Option(metavar="DIR", help="Save the masks, to check them.")] = None,
    people: People = None,
    out: Annotated[str | None, Option(metavar="CSV", help="Where the results of --people go.")] = None,
    per_subject: Annotated[bool, Option("--per-subject", help="Combine each subject's rows into one.")] = False,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Measure one person from pairs of masks or photos, or everyone in a table."""
    if people and out and not any([images, height, weight, sex, mesh, picture]):
        result = raybody.predict_people(
            model, people, out=out, per_subject=per_subject, segmenter=segmenter, save_masks=save_masks
        )
        return show(result, as_json, summaries.results(result))
    if people or out or per_subject or not (images and len(images) > 1 and height):
        raise InputError("Give either FRONT, SIDE and --height, or --people and --out.")
    files = {"segmenter": segmenter, "save_masks": save_masks, "mesh": mesh, "picture": picture}
    try:
        result = raybody.predict(model, *images, height=height, weight=weight, sex=sex, **files).to_json()
    except raybody.Refused as refusal:
        if as_json:
            show({"problems": [problem.to_json() for problem in refusal.problems]}, as_json, [])
        raise
    show(result, as_json, printing.body(result))


def measure(
    mesh: Annotated[str, Argument(help="One standing body: .obj, .ply, .off, .glb, .stl or .mat.")],
    space: Annotated[str | None, Option("--space", metavar="SPACE", help="Use the tapes of this space.")] = None,
    picture: Annotated[str | None, Option(metavar="PNG", help="Draw the body with its tapes.")] = None,
    recipe: Recipe = DEFAULT_RECIPE,
    overrides: Overrides = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Take a tailor's measurements of a mesh."""
    result = raybody.measure(mesh, space=space, recipe=recipe, overrides=overrides or (), picture=picture)
    show(result, as_json, printing.body(result))


def segment(
    photos: Annotated[str, Argument(help="A folder or a glob of photos.")],
    out: Out,
    segmenter: Segmenter = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Write the masks of photos, to check them or to train a U-Net on."""
    result = raybody.segment(photos, out=out, segmenter=segmenter)
    show(result, as_json, summaries.masks(result, NextStep(plugins)))


def export(
    model: Model,
    onnx: Annotated[str, Option(metavar="FILE", help="The file to write.")],
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Write a model as one ONNX file."""
    result = raybody.export(model, onnx=onnx)
    show(result, as_json, summaries.exported(result))


COMMANDS = predict, measure, segment, export
