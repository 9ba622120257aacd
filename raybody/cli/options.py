"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

Out = Annotated[str, Option("--out", metavar="URI", help="Where to write: a local folder or s3://.")]
Data = Annotated[str | None, Option("--data", metavar="DATASET", help="A dataset that `generate` made.")]
People = Annotated[str | None, Option("--people", metavar="CSV", help="A table of real people.")]
Segmenter = Annotated[
    str | None,
    Option(help="For photos: a U-Net's folder, or DETECTOR,SAM. Else the one that the model was tuned with."),
]
Inputs = Annotated[str | None, Option("--inputs", help="What a model is told, of height,weight,sex.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A model's folder, or a registry for its current model.")]
Registry = Annotated[str, Argument(metavar="REGISTRY", help="A registry that `retrain` keeps.")]
RECIPE_HELP = "A built-in recipe (such as quickstart, phone, studio or paper) or a YAML file."
RecipeArgument = Annotated[str, Argument(metavar="RECIPE", help=RECIPE_HELP)]
Recipe = Annotated[str, Option("--recipe", metavar="RECIPE", help=RECIPE_HELP)]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe key. Repeatable.")]
Address = Annotated[
    str | None,
    Option("--address", metavar="HOST:PORT", help="A running Ray cluster. Else RAY_ADDRESS, else a private Ray."),
]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="FILE_OR_MODULE", help="Load your own models and captures. Repeatable."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
