"""Reading a height, a weight and a sex as people write them."""

import functools
import re

import numpy as np

from raybody.bodies.sexes import read_sex
from raybody.people.metadata import Metadata
from raybody.runtime.errors import InputError
from raybody.runtime.tables import NUMBER, plain, read_number

HEIGHTS_CM = 100, 250
WEIGHTS_KG = 20, 350
LENGTH_UNITS = {"cm": 1, "m": 100, "mm": 0.1, "in": 2.54, "inches": 2.54}
WEIGHT_UNITS = {"kg": 1, "lb": 0.45359237, "lbs": 0.45359237}
SPELLINGS = {
    "cm": r"cms|centimet(er|re)s?", "mm": r"millimet(er|re)s?", "m": r"met(er|re)s?", "in": r"inch|ins",
    "kg": r"kgs|kilos?|kilogram(me)?s?", "lb": r"pounds?",
}  # fmt: skip


def read_metadata(height: float | str, weight: float | str | None = None, sex: str | None = None) -> Metadata:
    """Of one person, as one row."""
    kilograms = 0 if weight is None else _weight_kg(weight)
    return Metadata.of(_height_cm(height) / 100, kilograms, read_sex(sex or ""))


def _height_cm(height: float | str) -> float:
    feet = re.fullmatch(rf"(\d) ?(?:'|\u2019|ft) ?(?:({NUMBER}) ?(?:\"|\u201d|''|in)?)?", plain(str(height)))
    value = 30.48 * int(feet[1]) + 2.54 * read_number(feet[2] or "0") if feet else quantity(height, LENGTH_UNITS)
    if not HEIGHTS_CM[0] <= value <= HEIGHTS_CM[1]:
        raise InputError(
            f"A height of {height} is not {HEIGHTS_CM[0]} to {HEIGHTS_CM[1]} cm. Write it as 172, 1.72m or 5'8\"."
        )
    return value


def _weight_kg(weight: float | str) -> float:
    value = quantity(weight, WEIGHT_UNITS)
    if not WEIGHTS_KG[0] <= value <= WEIGHTS_KG[1]:
        raise InputError(
            f"A weight of {weight} is not {WEIGHTS_KG[0]} to {WEIGHTS_KG[1]} kg. Write it as 70, 70kg or 154lb."
        )
    return value


def quantity(stated: float | str, units: dict[str, float]) -> float:
    """NaN if it is not understood. A bare number is in the first unit."""
    match = re.fullmatch(rf"({NUMBER})\s?([a-z]*)", plain(str(stated)))
    return read_number(match[1]) * units.get(symbol(match[2]) or next(iter(units)), np.nan) if match else np.nan


@functools.lru_cache
def symbol(unit: str) -> str:
    """As `lb` for `pounds`. Any other word stays as it is."""
    return next((short for short, spellings in SPELLINGS.items() if re.fullmatch(spellings, unit)), unit)
