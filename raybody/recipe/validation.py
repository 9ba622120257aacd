"""From dotted keys to a checked recipe, with a message that names each key at fault."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pydantic

from raybody.recipe import DEFAULT_CHOICES, choices
from raybody.recipe.recipe import Recipe, keys_of
from raybody.recipe.section import Section
from raybody.runtime.errors import InputError


class Given(NamedTuple):
    value: Any
    origin: str  # a file's name, or "the overrides"


def build_recipe(given: Mapping[str, Given]) -> Recipe:
    """The keys of a model or a capture that is not chosen are allowed, and have no effect."""
    values = DEFAULT_CHOICES | {key: own.value for key, own in given.items()}
    sections = _fixed_sections()
    for name, base in choices.SECTIONS.items():
        key = f"{name}.{base.name_field}"
        sections[name] = chosen = choices.choose(name, values[key])
        values[key] = chosen.registered_name()
    _refuse_unknown(given)
    checked = {name: validated(section, values, keys_of(name, section)) for name, section in sections.items()}
    return validated(Recipe, values | checked, {field: field for field in Recipe.model_fields})


def all_keys() -> dict[str, Any]:
    """The dotted keys that a recipe may give, with their defaults."""
    sections = [*_fixed_sections().items()]
    sections += [(name, choice) for name in choices.SECTIONS for choice in choices.registered(name).values()]
    defaults = {
        key: section.model_fields[field].default
        for name, section in sections
        for field, key in keys_of(name, section).items()
    }
    return {"seed": Recipe.model_fields["seed"].default} | defaults | DEFAULT_CHOICES


def _fixed_sections() -> dict[str, type[Section]]:
    defaults = {name: field.default for name, field in Recipe.model_fields.items()}
    return {name: type(default) for name, default in defaults.items() if isinstance(default, Section)}


def _refuse_unknown(given: Mapping[str, Given]) -> None:
    known = all_keys()
    sections = {key.partition(".")[0]: key for key in reversed(known) if "." in key}
    for key, (value, origin) in given.items():
        if key in sections and value is not None:
            raise InputError(f"{key} in {origin} is a section. Set a key inside it, such as {sections[key]}.")
        if key not in known and key not in sections:
            raise InputError(f"Unknown recipe key {key} in {origin}. Did you mean {_nearest(key, known, sections)}?")


def _nearest(key: str, known: Collection[str], sections: Collection[str]) -> str:
    same_name = [other for other in known if other.rpartition(".")[2] == key.rpartition(".")[2].lower()]
    return difflib.get_close_matches(key.lower(), same_name or [*known, *sections, "extends"], 1, 0)[0]


def validated[S: Section](section: type[S], values: Mapping[str, Any], keys: Mapping[str, str]) -> S:
    """`keys` gives the dotted key of each field."""
    try:
        return section.model_validate({field: values[key] for field, key in keys.items() if key in values})
    except pydantic.ValidationError as error:
        raise InputError(" ".join(_describe(fault, keys) for fault in error.errors())) from None


def _describe(fault: Any, keys: Mapping[str, str]) -> str:
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    field, *inner = fault["loc"]
    value = fault["input"] if isinstance(fault["input"], str | int | float | None) else "[...]"
    return f"{'.'.join([keys[field], *map(str, inner)])}={value}: {fault['msg'].lower()}."
