"""Timing the `raybody` command as a user runs it."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

import psutil


class Timed(NamedTuple):
    result: dict[str, Any]
    seconds: float
    driver_gb: float  # peak resident memory
    worker_gb: float  # the same, of the largest Ray worker


def timed(*words: object, settings: dict[str, object] | None = None) -> Timed:
    overrides = [word for key, value in (settings or {}).items() for word in ("--set", f"{key}={value}")]
    peaks = [0, 0]
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen([sys.executable, "-m", "raybody", *map(str, words), *overrides, "--json"], stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                workers = [child for child in process.children(recursive=True) if child.name().startswith("ray::")]
                peaks[0] = max(peaks[0], process.memory_info().rss)
                peaks[1] = max([peaks[1], *(worker.memory_info().rss for worker in workers)])
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Timed(json.load(output), seconds, peaks[0] / 1e9, peaks[1] / 1e9)


def parse_settings(text: str) -> dict[str, object]:
    return dict(setting.split("=") for setting in text.split(","))


def errors_row(evaluation: dict[str, Any]) -> str:
    """Vertex mean, vertex maximum, chest, waist and hip, as cells of a Markdown table."""
    figures = [evaluation["vertex_mean_cm"], evaluation["vertex_max_cm"]]
    figures += [evaluation["measurements"][name]["mae_cm"] for name in ("chest", "waist", "hip")]
    return " | ".join(f"{figure:.3f}" for figure in figures)
