"""The starter bodies beside the soldiers of ANSUR II who were left out of the fit, at equal height and weight."""

from pathlib import Path

import numpy as np
import typer

from raybody.anatomy.norms import terms
from raybody.bodies import starter
from raybody.bodies.sexes import SEXES
from raybody.meshes.geometry import DENSITY
from tools.starter.anny_bodies import standing
from tools.starter.callipers import TAPES, Callipers
from tools.starter.survey import Survey


def main(ansur: Path) -> None:
    """`ansur` is the table of all 93 measurements, as a `.csv.xz`."""
    scans, (_, left_out) = starter.read_scans(), Survey.read(ansur).split()
    heights, bodies = np.ptp(scans.vertices[..., 1], axis=1), standing(scans.vertices)
    callipers = Callipers(bodies.mean(axis=0), scans.faces)
    found = callipers(bodies)
    weights = DENSITY * found[:, -1] ** 2 * heights**3
    bmi, names = weights / heights**2, callipers.surveyed
    print(f"Heights {100 * heights.min():.0f} to {100 * heights.max():.0f} cm; BMI {bmi.min():.1f} to {bmi.max():.1f}")

    for sex, sign in SEXES.items():
        soldiers = left_out[left_out.sexes == sex]
        real = 100 * callipers.wanted(soldiers)[:, : len(names)] * soldiers.heights[:, None]
        low, high = np.percentile(soldiers.weights / soldiers.heights**2, [0.5, 99.5])
        alike = (scans.sexes == sign) & (low < bmi) & (bmi < high)
        ours = 100 * found[alike, : len(names)] * heights[alike, None]
        # What is left of each figure once the soldiers' own lines of height and weight are taken away.
        lines = np.linalg.lstsq(terms(soldiers.heights, soldiers.weights), real)[0]
        real -= terms(soldiers.heights, soldiers.weights) @ lines
        ours -= terms(heights[alike], weights[alike]) @ lines
        means, deviations = ours.mean(axis=0), ours.std(axis=0) / real.std(axis=0) - 1
        correlations = np.abs(np.corrcoef(ours.T) - np.corrcoef(real.T))

        print(f"\n{sex}: {len(soldiers):,} soldiers and {alike.sum():,} starter bodies")
        print("| Measurement | Mean, cm | Deviation | Worst correlation |\n|---|---|---|---|")
        for name, mean, deviation, worst in zip(names, means, deviations, correlations.max(axis=0), strict=True):
            print(f"| {name} | {mean:+.2f} | {deviation:+.0%} | {worst:.2f} |")
        for label, count in ("our tapes", len(TAPES)), ("all", len(names)):
            worst = (
                np.abs(figures).max() for figures in (means[:count], deviations[:count], correlations[:count, :count])
            )
            print("| The worst of {} | {:.2f} | {:.1%} | {:.3f} |".format(label, *worst))


if __name__ == "__main__":
    typer.run(main)
