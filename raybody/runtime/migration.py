"""Reading what earlier formats stored. Nothing on disk is changed."""

from typing import Any

import numpy as np

# The keys that format 2 added, at the values that describe a folder of format 1.
ADDED_KEYS: dict[str, dict[str, Any]] = {
    "space": {"measurements": []},
    "capture": {"kind": "studio"},
    "model": {"channels": 48, "noise": 0.4, "image_size": None},
}

FORMAT_1_GIRTHS = {
    "chest": "Girth of the torso along a path fixed where the mean body is fullest below the armpits.",
    "waist": "Girth of the torso along a path fixed where the mean body is narrowest between the chest and the hip.",
    "hip": "Girth along a path fixed where the mean body is fullest between the waist and the crotch.",
}


def upgraded_plan(plan: dict[str, Any]) -> dict[str, Any]:
    if plan["format"] > 1:
        return plan
    sections = {name: ADDED_KEYS[name] | keys for name, keys in plan["recipe"].items() if name in ADDED_KEYS}
    return plan | {"recipe": plan["recipe"] | sections}


def upgraded_template(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 has one fixed loop for each girth, and no bends. Later datasets and models copy its file as it is."""
    for key in [key for key in arrays if key.startswith("tape.")]:
        _, index, name, part = key.split(".")
        arrays[f"measurement.{index}.{name}.0.loop.{part}"] = arrays.pop(key)
        arrays[f"measurement.{index}.{name}.definition"] = np.frombuffer(FORMAT_1_GIRTHS[name].encode(), np.uint8)
    components, labels = arrays["regression.linear"].shape
    no_bends = {"regression.hinges": (1 + components, 0), "regression.bends": (0, labels)}
    return {name: np.zeros(shape, np.float32) for name, shape in no_bends.items()} | arrays
