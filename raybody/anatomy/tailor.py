"""Laying all the tapes on a body: the standard ones, and those that a recipe adds."""

from collections.abc import Sequence

import numpy as np

from raybody.anatomy.girths import FULLEST, MIDDLE, NARROWEST, Girths
from raybody.anatomy.landmarks import Anatomy
from raybody.anatomy.lengths import Lengths
from raybody.anatomy.tape import Drop, Line, Loop, Measurement, Tape, Tapes
from raybody.meshes.sections import Path
from raybody.recipe.measurements import DEFINITIONS, OwnMeasurement
from raybody.runtime.errors import InputError

HIGHEST_ON_ARM = 0.22


def lay_tapes(anatomy: Anatomy, own: Sequence[OwnMeasurement] = ()) -> Tapes:
    girths = Girths(anatomy)
    standard = dict(girths.standard()) | dict(Lengths(anatomy, girths.levels).standard())
    measurements = {name: Measurement(definition, standard[name]) for name, definition in DEFINITIONS.items()}
    for asked in own:
        tapes = _own_girth(asked, anatomy, girths) if asked.girth else _own_path(asked, anatomy)
        measurements[asked.name] = Measurement(asked.describe(), tapes)
    return Tapes(measurements)


def _own_girth(asked: OwnMeasurement, anatomy: Anatomy, girths: Girths) -> list[Tape]:
    low, high = asked.stretch()
    choice = {"fullest": FULLEST, "narrowest": NARROWEST, None: MIDDLE}[asked.take]
    if asked.girth == "arm" and low < HIGHEST_ON_ARM:
        raise InputError(f"space.measurements: {asked.name} lies in the shoulder. Start at {HIGHEST_ON_ARM}.")
    if asked.girth == "arm":
        return girths.arm(2 * low - 0.01, 2 * high + 0.01, choice)
    top = anatomy.fork_height - 0.005
    if asked.girth == "leg" and high > top:
        raise InputError(f"space.measurements: {asked.name} lies above the legs, which end at {top:.3f}.")
    return (girths.leg if asked.girth == "leg" else girths.trunk)(low, high, choice)


def _own_path(asked: OwnMeasurement, anatomy: Anatomy) -> list[Tape]:
    numbers, last = asked.along or asked.around or [asked.height_of or 0], len(anatomy.surface.vertices) - 1
    if max(numbers) > last:
        raise InputError(f"space.measurements: {asked.name} has a vertex past the last one, {last}.")
    path = Path(np.array(numbers, np.int32)[:, None], np.ones((len(numbers), 1), np.float32))
    return [(Line if asked.along else Loop if asked.around else Drop)(path)]
