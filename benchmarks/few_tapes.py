"""Errors on BodyM's test A after fine-tuning on some of its training people. Nothing is chosen on test A.

`out` keeps every model, so a run that is cut short goes on. They are trained on BodyM, under BodyM's licence.
"""

import csv
from pathlib import Path

import numpy as np
import typer

import raybody
from benchmarks.commands import timed
from raybody.evaluation.on_people import people_errors
from raybody.people.metadata import HEIGHT_ONLY, WITH_WEIGHT
from raybody.people.table import People
from raybody.prediction.labelled import Reading
from raybody.prediction.pairs import PairReader

GIRTHS = "chest", "waist", "hip"
DRAWS = 3
TABLES = {"60": (60, False), "200": (200, False), "200-and-unlabelled": (200, True)}


def main(model: Path, bodym: Path, out: Path) -> None:
    """`model` is that of `raybody run phone`. `bodym` holds train.csv and testA.csv."""
    out.mkdir(parents=True, exist_ok=True)
    test = People.read(bodym / "testA.csv", labelled=True)
    reading = Reading(test, PairReader.of(raybody.load_model(model)))
    print("| People | Draw | From the height | With the weight | Seconds |\n|---|---|---|---|---|")
    for name, (count, keep_others) in TABLES.items():
        errors = []
        for draw in range(DRAWS):
            table = some_subjects(bodym / "train.csv", out / f"{name}-{draw}.csv", count, draw, keep_others=keep_others)
            done = timed("finetune", model, "--people", table, "--out", out / f"{name}-{draw}")
            errors.append(_errors(out / f"{name}-{draw}", test, reading))
            print(f"| {name} | {draw} | {_cells(errors[-1])} | {done.seconds:.0f} |", flush=True)
        print(f"| {name} | mean | {_cells(np.mean(errors, axis=0))} | |", flush=True)


def _errors(folder: Path, test: People, reading: Reading) -> np.ndarray:
    model, errors = raybody.load_model(folder), []
    for inputs in HEIGHT_ONLY, WITH_WEIGHT:
        misses = people_errors(model, test, reading.answered_by(model, inputs)[0], inputs).measurements
        errors.append([np.abs(misses[name]).mean() for name in GIRTHS])
    return np.array(errors)


def _cells(errors: np.ndarray) -> str:
    return " | ".join(" / ".join(f"{error:.2f}" for error in own) for own in errors)


def some_subjects(table: Path, out: Path, count: int, seed: int, *, keep_others: bool = False) -> Path:
    """The others, if they are kept, lose their labels."""
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    chosen = set(np.random.default_rng(seed).choice(sorted({row["subject"] for row in rows}), count, replace=False))
    no_labels = {column: "" for column in rows[0] if column.endswith("_cm") and column != "height_cm"}
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in (row for row in rows if keep_others or row["subject"] in chosen):
            images = {view: table.absolute().parent / row[view] for view in ("front", "side")}
            writer.writerow(row | images | ({} if row["subject"] in chosen else no_labels))
    return out


if __name__ == "__main__":
    typer.run(main)
