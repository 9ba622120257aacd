"""Reading a recipe: a built-in name or a YAML file, what it extends, and overrides."""

import functools
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from raybody.recipe import DEFAULT_RECIPE
from raybody.recipe.recipe import Recipe
from raybody.recipe.validation import Given, build_recipe
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

MAX_BYTES = 100_000
LANDMARKS = "bodies.landmarks"
PATH_KEYS = (
    *("bodies.source", "bodies.template", "bodies.table"),
    *("model.base", "people.table", "people.segmenter", "train.mlflow"),
)

type RecipeLike = Recipe | PathLike
type Overrides = Mapping[str, Any] | Iterable[str]

_BUILT_IN = {
    entry.name.removesuffix(".yaml"): entry for entry in resources.files("raybody.recipe").joinpath("builtin").iterdir()
}


def load_recipe(recipe: RecipeLike = DEFAULT_RECIPE, overrides: Overrides = ()) -> Recipe:
    """`overrides` is a mapping of dotted keys, or texts such as `train.epochs=3`."""
    given = _dotted(recipe.changes(), "the recipe") if isinstance(recipe, Recipe) else _read(os.fspath(recipe), ())
    changes = overrides if isinstance(overrides, Mapping) else dict(map(_parse_override, overrides))
    return build_recipe(_with_landmarks_gathered(given | _dotted(changes, "the overrides")))


def located(key: str, value: str, locate: Callable[[str], str]) -> str:
    """A path key's value, with its paths made whole. Each part of `DETECTOR,SAM` is a folder or a name on the hub."""
    if key == "train.mlflow" and "://" in value:
        return value
    if key != "people.segmenter" or not is_pair(value, locate):
        return locate(value)
    return ",".join(locate(part) if Path(locate(part)).is_dir() else part for part in value.split(","))


def is_pair(segmenter: str, locate: Callable[[str], str] = str) -> bool:
    """Whether it is `DETECTOR,SAM`, and not a U-Net's folder."""
    return "," in segmenter and "://" not in segmenter and not Path(locate(segmenter)).is_dir()


def _with_landmarks_gathered(given: dict[str, Given]) -> dict[str, Given]:
    """`bodies.landmarks.waist` is one entry of `bodies.landmarks`."""
    for key in [key for key in given if key.startswith(f"{LANDMARKS}.")]:
        (point, origin), others = given.pop(key), given[LANDMARKS].value if LANDMARKS in given else {}
        if isinstance(others, Mapping):  # anything else is refused later
            given[LANDMARKS] = Given({**others, key.removeprefix(f"{LANDMARKS}."): point}, origin)
    return given


def _read(name: str, extended_by: tuple[str, ...]) -> dict[str, Given]:
    """The dotted keys that a recipe sets, with those of its ancestors."""
    if name in extended_by or len(extended_by) > 20:
        raise InputError(f"Recipes extend each other in a circle: {' -> '.join((*extended_by, name))}.")
    document = _parse(_text_of(name), name)
    if not isinstance(document, dict) or document.get("extends", DEFAULT_RECIPE) is None:
        raise InputError(f"{name} is not a recipe: expected keys with values, such as `extends: phone`.")
    parent = document.pop("extends", None)
    values = _dotted(document, name)
    beside = functools.partial(_beside, name)
    for key in PATH_KEYS:
        if key in values and isinstance(path := values[key].value, str):
            values[key] = Given(located(key, path, beside), name)
    if parent is None:
        return values
    parent = str(parent) if str(parent).lower() in _BUILT_IN else _beside(name, str(parent))
    return _read(parent, (*extended_by, name)) | values


def _text_of(name: str) -> bytes:
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()].read_bytes()
    location = Location.at(name)
    details = location.details()
    if details is None or details["type"] != "file":
        raise InputError(f"No recipe {name}. Give a YAML file, or one of: {', '.join(sorted(_BUILT_IN))}.")
    return location.read(limit=MAX_BYTES)


def _beside(recipe_file: str, path: str) -> str:
    """Paths in a recipe file are relative to that file."""
    if "://" in path or path.startswith("~") or PurePosixPath(path).is_absolute():
        return path
    if "://" in recipe_file:
        return f"{recipe_file.rpartition('/')[0]}/{path}"
    return str((Path(recipe_file).expanduser().parent / path).resolve())


class _StrictLoader(yaml.SafeLoader):
    """YAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _parse(text: bytes | str, origin: str) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError, ValueError, RecursionError:
        raise InputError(f"{origin} is not valid YAML. Save it as UTF-8 text.") from None


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set {text} has no value. Write it as key.path=value.")
    is_path = key in PATH_KEYS and value not in ("", "null")
    return key, value if is_path else _parse(value, f"--set {text}")


def _dotted(document: Mapping[Any, Any], origin: str) -> dict[str, Given]:
    values: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, Mapping) and "." not in str(name):
            values |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            values[str(name)] = value
    return {key: Given(os.fspath(v) if isinstance(v, os.PathLike) else v, origin) for key, v in values.items()}
