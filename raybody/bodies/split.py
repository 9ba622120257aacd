"""Who is trained on and who is held out. A person's id decides, so the split holds as scans come and go."""

from collections.abc import Sequence

import numpy as np

from raybody.recipe.settings import BodySettings
from raybody.runtime.artifact import digest
from raybody.runtime.errors import InputError

PARTS = ("train", "validation", "test")
HELD_OUT = PARTS[1:]
FEWEST = {"train": 3, "validation": 1, "test": 1}
HASH_DIGITS = 12


def split_people(ids: Sequence[str], settings: BodySettings) -> np.ndarray:
    """Each person's part, by name."""
    if len(ids) < sum(FEWEST.values()):
        raise InputError(f"bodies.source has too few meshes: {len(ids)}. Give at least {sum(FEWEST.values())}.")
    place = places_of(ids)
    bounds = np.array([0, 1 - settings.test - settings.validation, 1 - settings.test, 1])
    parts = np.array(PARTS)[np.searchsorted(bounds, place, side="right") - 1]

    # In a very small set, a part that is short borrows whoever lies nearest to it.
    for part, low, high in zip(PARTS, bounds[:-1], bounds[1:], strict=True):
        while (parts == part).sum() < FEWEST[part]:
            can_spare = [other for other in PARTS if (parts == other).sum() > FEWEST[other]]
            distance = np.where(np.isin(parts, can_spare), np.maximum(low - place, place - high), np.inf)
            parts[distance.argmin()] = part
    return parts


def hold_out(ids: Sequence[str], share: float) -> np.ndarray:
    """Who is in the validation part, of two parts. Each has at least one person."""
    place = places_of(ids)
    return (place >= min(1 - share, place.max())) & (place > place.min())


def hashes_of(ids: Sequence[str]) -> np.ndarray:
    """Whole numbers that are the same on every machine."""
    return np.array([int(digest(person.encode())[:HASH_DIGITS], 16) for person in ids])


def places_of(ids: Sequence[str]) -> np.ndarray:
    """From 0 to 1. Those who are held out lie at the end."""
    return hashes_of(ids) / 16**HASH_DIGITS
