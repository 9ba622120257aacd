"""What adults of a height and a weight measure. A result far from that points to a misplaced tape.

`tools/bake_starter.py` fits the norms to ANSUR II, and to the starter bodies for what that survey did not measure.
"""

import json
from collections.abc import Mapping
from importlib import resources

import numpy as np

from raybody.anatomy.tape import Tapes
from raybody.recipe.measurements import DEFINITIONS

FILE = resources.files("raybody.anatomy") / "norms.json"
# How many standard deviations are allowed: for one person, and for the mean of many.
FOR_ONE, FOR_MANY = 4, 2.5
PLACING_CM = 0.5  # what a well-laid tape may be off by, on top of that


def terms(heights: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A girth grows as the root of the weight for each unit of height."""
    return np.column_stack([np.ones(len(heights)), heights, np.sqrt(weights / heights)])


def usual_cm(name: str) -> float:
    """A standard measurement of an average adult."""
    return 100 * float((terms(np.array([1.7]), np.array([75])) @ json.loads(FILE.read_bytes())[name]["line"])[0])


def out_of_range(tapes: Tapes, lengths: np.ndarray, heights: np.ndarray, weights: np.ndarray) -> list[str]:
    """A sentence for each standard tape whose mean over these people, of (people, measurements), is unlikely."""
    norms: Mapping[str, dict] = json.loads(FILE.read_bytes())
    allowed, sentences = FOR_ONE if len(heights) == 1 else FOR_MANY, []
    for (name, measurement), found in zip(tapes.measurements.items(), 100 * lengths.mean(axis=0), strict=True):
        if name not in DEFINITIONS or measurement.is_own:
            continue
        usual = 100 * np.mean(terms(heights, weights) @ norms[name]["line"])
        margin = allowed * norms[name]["deviation"] * usual + PLACING_CM
        if not abs(found - usual) <= margin:
            sentences.append(
                f"{name} is {found:.1f} cm{' on average' * (len(heights) > 1)}, where adults of this height and weight "
                f"have {max(usual - margin, 0):.1f} to {usual + margin:.1f}. Check its tape, and see bodies.landmarks."
            )
    return sentences
