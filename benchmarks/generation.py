"""The whole `generate` command, beside one pyrender loop on each core."""

import multiprocessing
import os
import tempfile

import typer

from benchmarks.baselines import pyrender_pairs_per_second
from benchmarks.commands import timed


def main(
    space: str, rows: list[int], renderer: str = "auto", recipe: str = "phone", gpu: bool = False, loops: int = 0
) -> None:
    """`loops` is the number of baseline processes: by default, the cores."""
    loops = loops or len(os.sched_getaffinity(0))
    with multiprocessing.get_context("spawn").Pool(loops) as pool:
        baseline = sum(pool.starmap(pyrender_pairs_per_second, [(space, 400, gpu)] * loops, chunksize=1))
    print(f"{loops} pyrender loops: {baseline:,.0f} pairs/s, not counting their start\n")
    print("| Rows | Seconds | Rows/s | Times the baseline | Bytes a row | Driver GB | Actor GB | Device |")
    print("|---|---|---|---|---|---|---|---|")
    for count in rows:
        settings = {"dataset.samples": count, "dataset.renderer": renderer} | ({} if gpu else {"dataset.gpus": 0})
        with tempfile.TemporaryDirectory() as folder:
            made = timed("generate", "--space", space, "--out", folder, "--recipe", recipe, settings=settings)
        rate, size = count / made.seconds, made.result["bytes"] / sum(made.result["rows"].values())
        print(
            f"| {count:,} | {made.seconds:.1f} | {rate:,.0f} | {rate / baseline:.1f} | {size:,.0f} "
            f"| {made.driver_gb:.2f} | {made.worker_gb:.2f} | {', '.join(made.result['devices'])} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
