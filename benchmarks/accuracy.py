"""Whole runs on a set of meshes: how long each takes, and its errors on the test people."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.baselines import plain_loop_samples_per_second
from benchmarks.commands import errors_row, parse_settings, timed

PAPER_EPOCHS = 500


def main(
    meshes: Path,
    runs: Annotated[list[str], typer.Argument(help="Each is keys of `studio`, as dataset.samples=9000,seed=1.")],
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"bodies.source": meshes, "space.components": 22, "dataset.renderer": "kernel"}
        for stage in ("space", "generate"):
            paper = timed("run", "paper", "--stage", stage, "--out", folder, settings=settings).result
    rate = plain_loop_samples_per_second("cpu", seconds=15)
    baseline = PAPER_EPOCHS * paper["dataset"]["rows"]["train"] / rate
    print(f"The plain loop, at {rate:.0f} samples/s, would take {baseline / 3600:.1f} hours over the paper's recipe\n")
    print(
        "| Run | Seconds | Of the baseline's | Vertex | Max | Chest | Waist | Hip |\n|---|---|---|---|---|---|---|---|"
    )
    for run in runs:
        with tempfile.TemporaryDirectory() as folder:
            done = timed("run", "studio", "--out", folder, settings={"bodies.source": meshes} | parse_settings(run))
        share = f"1/{baseline / done.seconds:.0f}"
        print(f"| {run} | {done.seconds:.0f} | {share} | {errors_row(done.result['evaluation'])} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
