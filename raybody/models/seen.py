"""Whether a group of people is among those whom a model was tuned on. It cannot tell that of any one person."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from raybody.bodies.split import hashes_of
from raybody.runtime.artifact import Artifact, encode_arrays

SEEN_FILE = "seen.safetensors"
PLACES_FOR_EACH = 4  # up to twice as many, so that about a sixth of all strangers match too
FEWEST_PLACES = 32
BY_CHANCE = 1e-3


@dataclass(frozen=True)
class Seen:
    """A Bloom filter of one hash, which is kept too small to identify anyone.

    The height is hashed with the id, since ids such as 1, 2 and 3 stand for other people in each table.
    """

    bits: np.ndarray  # a power of two of them, so that a stranger who matches one model matches the next too

    @classmethod
    def of(cls, subjects: np.ndarray, heights: np.ndarray, before: Self | None = None) -> Self:
        """`before` is the base model's, if that was tuned too."""
        hashes = np.unique(_hashes(subjects, heights))
        earlier = before.bits if before else np.zeros(FEWEST_PLACES, bool)
        bits = np.resize(earlier, max(1 << (PLACES_FOR_EACH * len(hashes) - 1).bit_length(), len(earlier)))
        bits[hashes % len(bits)] = True
        return cls(bits)

    @classmethod
    def read(cls, model: Artifact) -> Self | None:
        return cls(model.arrays(SEEN_FILE)["bits"]) if SEEN_FILE in model.files else None

    def encode(self) -> bytes:
        return encode_arrays({"bits": self.bits})

    def count_among(self, subjects: np.ndarray, heights: np.ndarray) -> int:
        """An estimate, or 0 if chance explains the matches."""
        people, firsts = np.unique(subjects, return_index=True)
        matches, chance = self.bits[_hashes(people, heights[firsts]) % len(self.bits)].sum(), self.bits.mean()
        if bdtrc(matches - 1, len(people), chance) > BY_CHANCE:
            return 0
        return round((matches - chance * len(people)) / (1 - chance))


def _hashes(subjects: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return hashes_of([f"{subject} {100 * height:.0f}" for subject, height in zip(subjects, heights, strict=True)])
