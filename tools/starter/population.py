"""A fitted body for each of some people."""

from collections.abc import Iterator

import numpy as np

from raybody.bodies.sexes import SEXES
from raybody.runtime.progress import note, progress
from tools.starter.anny_bodies import AnnyBodies, standing
from tools.starter.fitting import Fitter
from tools.starter.simplifier import Simplifier
from tools.starter.survey import Survey

BATCH = 130
TRIAL_PEOPLE = 500
TRIALS = 3


def fit_population(people: Survey, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bodies of unit height, their faces, and what the callipers find on them."""
    anny = AnnyBodies()
    simplify = Simplifier(anny.neutral(), anny.faces)
    batches = np.array_split(np.arange(len(people)), 1 + len(people) // BATCH)
    bodies = np.concatenate([standing(simplify(anny.like(people[rows], random))) for rows in batches])

    # Landmarks are found on the mean body, which the fit itself changes. So it is tried on a few people first.
    few, mean = people[:TRIAL_PEOPLE], bodies.mean(axis=0)
    for _ in range(TRIALS):
        fitter = Fitter(mean, simplify.faces)
        mean = np.mean([fitter(bodies[rows], few[rows], random).mean(axis=0) for rows in _alike(few)], axis=0)

    fitter = Fitter(mean, simplify.faces)
    with progress("Fitting", len(people)) as bar:
        for rows in _alike(people):
            bodies[rows] = fitter(bodies[rows], people[rows], random)
            bar.advance(len(rows))
    found = fitter.callipers(bodies)
    misses = 100 * np.abs(found - fitter.callipers.wanted(people)) * people.heights[:, None]
    note(f"Fitted through {misses.shape[1]} measurements, to within {misses[:, :-1].mean():.2f} cm on average.")
    return bodies, simplify.faces, found


def _alike(people: Survey) -> Iterator[np.ndarray]:
    """Batches of one sex and about one bulk."""
    order = np.argsort(people.weights / people.heights**3)
    for sex in SEXES:
        own = order[people.sexes[order] == sex]
        yield from np.array_split(own, 1 + len(own) // BATCH)
