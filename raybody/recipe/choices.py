"""The models and the captures that a recipe can choose by name."""

import functools
import importlib
import inspect
import re
from typing import ClassVar

from pydantic import Field

from raybody.recipe.section import Section
from raybody.runtime.errors import InputError
from raybody.runtime.plugins import defining, load_installed_plugins

BUILT_IN = (
    "raybody.capture.phone",
    "raybody.capture.studio",
    "raybody.models.profile",
    "raybody.models.mlp",
    "raybody.models.fusion",
    "raybody.models.autoencoder",
)
NAME_PATTERN = r"[a-z][a-z0-9_-]*"


class Choice(Section):
    """The settings of one model or capture. They are fields, and its hooks are methods."""

    section: ClassVar[str]
    name_field: ClassVar[str]

    @classmethod
    def registered_name(cls) -> str:
        return cls.model_fields[cls.name_field].default

    @classmethod
    def recipe_keys(cls) -> dict[str, str]:
        """The dotted key of each field."""
        return {field: f"{cls.section}.{field}" for field in cls.model_fields}


class CaptureSection(Choice):
    """The keys that every capture has."""

    section = "capture"
    name_field = "kind"
    has_own_section: ClassVar[bool] = False
    """Whether the keys that it adds stand under its own name, as `phone.hair_cm` does."""

    kind: str
    width: int = Field(default=420, ge=64, le=2048)
    """Image width in pixels."""
    height: int = Field(default=480, ge=64, le=2048)
    """Image height in pixels."""
    points: int = Field(default=648, ge=81, le=2048)
    """Contour points per view."""
    weight_error_kg: float = Field(default=1.5, ge=0, le=20)
    """Standard deviation of the error in the weight that a person states."""

    @classmethod
    def recipe_keys(cls) -> dict[str, str]:
        own = cls.model_fields.keys() - CaptureSection.model_fields.keys() if cls.has_own_section else ()
        return super().recipe_keys() | {field: f"{cls.registered_name()}.{field}" for field in own}


class ModelSection(Choice):
    """The keys that every model has."""

    section = "model"
    name_field = "name"

    name: str
    base: str | None = None
    """A model or registry that `train`, `run` and `retrain` fine-tune. The network is then that model's."""


SECTIONS: dict[str, type[Choice]] = {"capture": CaptureSection, "model": ModelSection}

_registered: dict[str, dict[str, type[Choice]]] = {section: {} for section in SECTIONS}


def register_plugin[ChoiceClass: type[Choice]](choice: ChoiceClass) -> ChoiceClass:
    """Decorates a subclass of `ModelSettings` or `CaptureSettings`, so that recipes can choose it by its name."""
    if not (isinstance(choice, type) and issubclass(choice, Choice)):
        raise TypeError("raybody.register_plugin takes a subclass of raybody.ModelSettings or raybody.CaptureSettings.")
    name = choice.registered_name()
    if not (isinstance(name, str) and re.fullmatch(NAME_PATTERN, name)):
        raise InputError(f'Give {_path_of(choice)} a name in lower case, as in `{choice.name_field}: str = "mine"`.')
    if inspect.isabstract(choice):
        raise InputError(f"{_path_of(choice)} has no method build.")
    earlier = registered(choice.section).get(name, choice)
    if _path_of(earlier) != _path_of(choice):  # a notebook may define one class many times
        raise InputError(f"{_path_of(earlier)} is the {choice.section} {name} already. Rename {_path_of(choice)}.")
    _registered[choice.section][name] = choice
    if "<locals>" not in choice.__qualname__:  # Ray sends a function's own class with its code
        defining.add(choice.__module__)
    return choice


def registered(section: str) -> dict[str, type[Choice]]:
    _import_built_in()
    return _registered[section]


def find(section: str, name: object) -> type[Choice] | None:
    """The name is only looked up, and never imported: it may come from a stranger's file."""
    name = str(name).lower()
    if name not in registered(section):
        load_installed_plugins()
    return registered(section).get(name)


def choose(section: str, name: object) -> type[Choice]:
    choice = find(section, name)
    if choice is None:
        raise InputError(
            f"{section}.{SECTIONS[section].name_field}={name} is unknown. "
            f"Choose one of {', '.join(sorted(registered(section)))}, or load its code with --plugin."
        )
    return choice


@functools.cache
def _import_built_in() -> None:
    for module in BUILT_IN:
        importlib.import_module(module)


def _path_of(choice: type[Choice]) -> str:
    return f"{choice.__module__}.{choice.__qualname__}"
