"""Rebuilds the starter bodies and the norms: `python -m tools.bake_starter ANSUR2.csv.xz`, with the `anny` extra."""

import json
from pathlib import Path

import numpy as np
import torch
import typer

from raybody.anatomy import norms
from raybody.anatomy.landmarks import Anatomy
from raybody.anatomy.surface import Surface
from raybody.anatomy.tailor import lay_tapes
from raybody.bodies import starter
from raybody.bodies.sexes import SEXES
from raybody.bodies.shape import Shape
from raybody.bodies.template import at_height, exact_labels
from raybody.recipe.settings import SpaceSettings
from tools.starter.callipers import TAPES
from tools.starter.population import fit_population
from tools.starter.survey import Survey

CIVILIANS_OF_EACH_SEX = 600
COMPONENTS = 128
MEASUREMENTS_WEIGHT = 0.03  # of a measurement's deviation in the PCA, which would else overlook a wrist
CREDIT = (
    "Made with Anny 0.6.2 (NAVER Corp., Apache-2.0), from MakeHuman and MPFB2 assets (CC0). "
    "Fitted to the measurements of ANSUR II (US Army, 2012)."
)


def bake(ansur: Path) -> None:
    random, (soldiers, _) = np.random.default_rng(0), Survey.read(ansur).split()
    people = Survey.concatenate([soldiers, *(soldiers.civilians(sex, CIVILIANS_OF_EACH_SEX, random) for sex in SEXES)])
    people = people[random.permutation(len(people))]
    with torch.no_grad():
        bodies, faces, measured = fit_population(people, random)
    _save_bodies(bodies, faces, measured, people)
    _save_norms(bodies, faces, people, soldiers)


def _save_bodies(bodies: np.ndarray, faces: np.ndarray, measured: np.ndarray, people: Survey) -> None:
    scores = MEASUREMENTS_WEIGHT * (measured / measured.std(axis=0))[..., None] * np.array([1, 0, 0])
    both = np.concatenate([bodies, scores], axis=1, dtype=np.float32)
    shape, _ = Shape.fit(both, faces, SpaceSettings(components=COMPONENTS))
    basis, deviations = shape.basis[:, : bodies.shape[1]], shape.deviations
    np.savez_compressed(
        str(starter.FILE),
        mean=basis[0],
        components=(basis[1:] * deviations[:, None, None] / starter.STEP).round().astype(np.int16),
        faces=faces,
        coefficients=(shape.project(both) / deviations).astype(np.float16),
        heights=people.heights.astype(np.float32),
        sexes=people.sexes,
        credit=CREDIT,
    )


def _save_norms(bodies: np.ndarray, faces: np.ndarray, people: Survey, soldiers: Survey) -> None:
    tapes, found = lay_tapes(Anatomy(Surface(bodies.mean(axis=0), faces))), {}
    lengths, weights = at_height(exact_labels(tapes, faces, bodies), people.heights)
    for name, values in zip(tapes.measurements, lengths.T, strict=True):
        terms = norms.terms(people.heights, weights)
        if name in TAPES:
            column, share = TAPES[name]
            terms, values = norms.terms(soldiers.heights, soldiers.weights), share * soldiers.sizes[column]
        line = np.linalg.lstsq(terms, values)[0]
        found[name] = {"line": line.round(5).tolist(), "deviation": round(float(np.std(values / (terms @ line))), 4)}
    rows = ",\n".join(f' "{name}": {json.dumps(norm)}' for name, norm in found.items())
    Path(str(norms.FILE)).write_text(f"{{\n{rows}\n}}\n")


if __name__ == "__main__":
    typer.run(bake)
