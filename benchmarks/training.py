"""`raybody train` on Parquet shards, beside the plain loop."""

import multiprocessing
import tempfile
from typing import Annotated

import typer

from benchmarks.baselines import plain_loop_samples_per_second
from benchmarks.commands import errors_row, parse_settings, timed


def main(
    dataset: str,
    runs: Annotated[list[str], typer.Argument(help="Each is recipe keys, as model.name=fusion,train.epochs=2.")],
    gpu: bool = False,
) -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:  # so that it leaves the GPU before the runs
        baseline = pool.apply(plain_loop_samples_per_second, ["cuda" if gpu else "cpu"])
    print(f"The plain loop: {baseline:,.0f} samples/s\n")
    print(
        "| Run | Seconds | Samples/s | Times the baseline | Waiting | Worker GB | Vertex | Max | Chest | Waist | Hip |"
    )
    print("|---|---|---|---|---|---|---|---|---|---|---|")
    for run in runs:
        settings = {"train.gpus": int(gpu)} | parse_settings(run)
        with tempfile.TemporaryDirectory() as model:
            trained = timed("train", "--data", dataset, "--out", model, "--recipe", "studio", settings=settings)
            evaluation = timed("evaluate", model, "--data", dataset).result
        record = trained.result["training"]
        rate, waiting = record["samples_per_second"], record["share_waiting_for_data"]
        print(
            f"| {run} | {trained.seconds:.0f} | {rate:,.0f} | {rate / baseline:.1f} | {waiting:.1%} "
            f"| {trained.worker_gb:.1f} | {errors_row(evaluation)} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
