"""`predict` on a table of real people: its speed, how often it answers, and its errors."""

import csv
import time
from pathlib import Path

import numpy as np
import typer

import raybody
from benchmarks.commands import timed

GIRTHS = "chest", "waist", "hip"


def main(model: str, table: Path) -> None:
    """`table` is a CSV with `front`, `side`, `height_cm`, and each girth as `<name>_cm`."""
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    pairs = [(table.parent / row["front"], table.parent / row["side"]) for row in rows]
    print(f"The command, from a cold start: {timed('predict', model, *pairs[0], '--height', 172).seconds:.1f} s")

    loaded, misses, warned, started = raybody.load_model(model), [], 0, time.perf_counter()
    for row, pair in zip(rows, pairs, strict=True):
        try:
            body = raybody.predict(loaded, *pair, height=row["height_cm"])
        except raybody.InputError:
            continue
        misses.append([body.measurements[name] - float(row[f"{name}_cm"]) for name in GIRTHS])
        warned += bool(body.warnings)
    print(f"The function, with a loaded model: {1000 * (time.perf_counter() - started) / len(rows):.0f} ms a pair")
    print(f"Answered {len(misses):,} of {len(rows):,}; {warned:,} with a warning")
    print("Mean absolute error in cm:", dict(zip(GIRTHS, np.abs(misses).mean(axis=0).round(1).tolist(), strict=True)))


if __name__ == "__main__":
    typer.run(main)
