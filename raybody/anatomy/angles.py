"""The angles that patterns need. They follow from lengths, so no model has to learn them."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def angles_of(lengths: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """In degrees, from numbers or arrays by name. Spaces and models that lack the lengths have no angles."""
    if not {"shoulder_drop", "shoulder_length"} <= lengths.keys():
        return {}
    return {
        "shoulder_slope": np.degrees(np.arcsin(np.clip(lengths["shoulder_drop"] / lengths["shoulder_length"], -1, 1)))
    }


def as_json(lengths: Mapping[str, float]) -> dict[str, dict[str, float]]:
    return {name: {"degrees": round(float(angle), 1)} for name, angle in angles_of(lengths).items()}
