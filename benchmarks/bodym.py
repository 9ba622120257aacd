"""The table of errors on BodyM's test A. Nothing is chosen on those people.

`out` keeps every stage, so a run that is cut short goes on. Its models are trained on BodyM, under BodyM's licence.
"""

from pathlib import Path
from typing import Any

import numpy as np
import typer

import raybody
from benchmarks.commands import timed
from benchmarks.few_tapes import GIRTHS, some_subjects
from raybody.evaluation.on_people import people_errors
from raybody.models.saved import Model
from raybody.people.metadata import HEIGHT_ONLY, WITH_WEIGHT, Inputs
from raybody.people.table import People
from raybody.prediction.labelled import Labelled, Reading
from raybody.prediction.pairs import PairReader

FEW = 200
# A network that has seen next to no simulation, and is then given longer on the real people.
UNTRAINED = {"dataset.samples": 4096, "train.epochs": 1, "train.learning_rate": 1e-9}
FROM_SCRATCH = {"train.epochs": 25, "train.learning_rate": 2e-3}


def main(bodym: Path, out: Path, model: Path | None = None) -> None:
    """`bodym` holds train.csv and testA.csv. `model` is one that `run phone` made elsewhere, as on a GPU."""
    made = timed("run", "phone", "--out", out / "phone", *(["--stage", "space"] if model else []))
    model = model or out / "phone/model"
    print(f"`run phone` took {made.seconds:.0f} s, less any stages that were finished", flush=True)
    timed("generate", "--space", out / "phone/space", "--out", out / "few-rows", settings=UNTRAINED)
    timed("train", "--data", out / "few-rows", "--out", out / "untrained", settings=UNTRAINED)
    few = some_subjects(bodym / "train.csv", out / "few.csv", FEW, seed=0)
    for name, (start, table, settings) in {
        "few": (model, few, {}),
        "scratch": (out / "untrained", few, FROM_SCRATCH),
        "all": (model, bodym / "train.csv", {}),
    }.items():
        done = timed("finetune", start, "--people", table, "--out", out / name, settings=settings)
        print(f"Fine-tuning `{name}` took {done.seconds:.0f} s", flush=True)

    simulated = raybody.load_model(model)
    training, test = (People.read(bodym / name, labelled=True) for name in ("train.csv", "testA.csv"))
    (known, _), (rows, refused) = (
        Reading(table, PairReader.of(simulated)).answered_by(simulated) for table in (training, test)
    )
    print(f"Answered {len(rows):,} of {len(rows) + refused:,} pairs\n")
    print("| Training | Inputs | Chest | Waist | Hip | Coverage |\n|---|---|---|---|---|---|")
    full: dict[str, Any] = {}
    for inputs, given in {"height": HEIGHT_ONLY, "height, weight": WITH_WEIGHT}.items():
        offsets = people_errors(simulated, training, known, given).measurements
        misses = people_errors(simulated, test, rows, given).measurements
        raw = _without_offsets(simulated, rows, test.labels, given)
        print(f"| Simulation, `abdomen` as the waist | {inputs} | {' | '.join(f'{figure:.2f}' for figure in raw)} | |")
        figures = (np.abs(misses[name] - np.median(offsets[name])).mean() for name in GIRTHS)
        print(f"| Simulation, less offsets | {inputs} | {' | '.join(f'{figure:.2f}' for figure in figures)} | |")
        print(f"| Those offsets | {inputs} | {' | '.join(f'{np.median(offsets[name]):.1f}' for name in GIRTHS)} | |")
        for name in ("scratch", "few", "all"):
            full[inputs] = errors = people_errors(raybody.load_model(out / name), test, rows, given).summary()[
                "measurements"
            ]
            coverage = np.mean([own["coverage"] for own in errors.values()])
            print(
                f"| {name} | {inputs} | "
                + " | ".join(f"{errors[n]['mae_cm']:.2f}" for n in GIRTHS)
                + f" | {coverage:.0%} |"
            )

    print("\n| Measurement | Height | With weight | Spread | With weight | Coverage | With weight |")
    print("|---" * 7 + "|")
    for name in test.labels:
        formats = {"mae_cm": ".2f", "spread_cm": ".2f", "coverage": ".0%"}
        cells = (f"{errors[name][key]:{form}}" for key, form in formats.items() for errors in full.values())
        print(f"| {name} | {' | '.join(cells)} |")


def _without_offsets(model: Model, rows: Labelled, labels: list[str], inputs: Inputs) -> np.ndarray:
    """BodyM's waist lies at the navel."""
    found = np.array([own.centimetres for own in rows.answers(model, inputs)])
    ours = found[:, [model.measurements.index(name) for name in ("chest", "abdomen", "hip")]]
    return np.abs(ours - 100 * rows.labels[:, [labels.index(name) for name in GIRTHS]]).mean(axis=0)


if __name__ == "__main__":
    typer.run(main)
