"""A model that has seen only the starter bodies, on real scans in the default capture; and those scans' arms."""

import tempfile
from pathlib import Path

import numpy as np
import typer

import raybody
from benchmarks.commands import timed
from raybody.bodies.space import HeldOut
from raybody.bodies.template import Template
from raybody.runtime.artifact import Artifact
from tools.starter.callipers import TAPES
from tools.starter.survey import Survey

GIRTHS = "chest", "waist", "hip", "abdomen"


def main(model: Path, meshes: Path, ansur: Path) -> None:
    """Only the scans' test people are used."""
    with tempfile.TemporaryDirectory() as folder:
        space, dataset = Path(folder) / "space", Path(folder) / "dataset"
        raybody.space(meshes, out=space)
        timed("generate", "--space", space, "--out", dataset, settings={"dataset.samples": 16})
        errors = raybody.evaluate(model, dataset)["measurements"]
        names, people = Template.read(Artifact.open(space)).measurements, HeldOut.read(Artifact.open(space), "test")
    print("| Measurement | Bias | Mean error |\n|---|---|---|")
    for name in (*GIRTHS, "thigh", "arm_length"):
        print(f"| {name} | {errors[name]['bias_cm']:+.2f} | {errors[name]['mae_cm']:.2f} |")

    soldiers, _ = Survey.read(ansur).split()  # as many women as men
    for name in ("arm_length", "wrist"):
        usual = np.polyval(np.polyfit(soldiers.heights, soldiers.sizes[TAPES[name][0]], 1), people.heights)
        found = people.measurements[:, names.index(name)]
        print(f"{name}: {100 * found.mean():.1f} cm, against {100 * usual.mean():.1f} in ANSUR II at equal height")


if __name__ == "__main__":
    typer.run(main)
