"""The folders that earlier releases stored."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest


def unpack(number, folder):
    """Extracts a format's folders. Returns what its release answered, with the settings that made them."""
    with tarfile.open(Path(__file__).parent / f"formats/format-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    answers = json.loads((folder / "answers.json").read_text())
    answers["settings"] |= {"bodies.source": folder / "people.npz"}
    return answers


def folders_of(registry):
    """Of a registry that holds one artifact of each kind."""
    folders = {kind: next((registry / f"{kind}s").iterdir()) for kind in ("space", "dataset", "model")}
    return folders | {"registry": registry}


def assert_same_but_wider(found, stored):
    """An interval now takes in the doubt about the capture, and the gap from simulation to real people."""
    assert found.keys() - {"mesh_cm"} == stored.keys() and found.get("interval_from") == stored.get("interval_from")
    assert found["cm"] == pytest.approx(stored["cm"], abs=0.02)
    widths = [own.get("high_cm", 0) - own.get("low_cm", 0) for own in (stored, found)]
    assert widths[0] - 0.04 <= widths[1] <= np.hypot(1.35 * widths[0], 0.32 * abs(stored["cm"])) + 0.04
