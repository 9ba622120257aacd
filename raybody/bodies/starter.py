"""The starter bodies: a synthetic adult population that ships with the package."""

import io
from dataclasses import dataclass
from importlib import resources
from typing import Self

import numpy as np

from raybody.bodies.scans import Scans
from raybody.bodies.sexes import SEXES
from raybody.bodies.shape import blend, blend_weights
from raybody.bodies.split import split_people
from raybody.meshes.sections import is_same_surface
from raybody.recipe.settings import BodySettings
from raybody.runtime.artifact import digest

FILE = resources.files("raybody.bodies") / "starter.npz"
STEP = 1e-5  # of the height: the components are stored as whole numbers of it


def fingerprint() -> str:
    return digest(FILE.read_bytes())


def read_scans() -> Scans:
    return Population.read().scans()


@dataclass(frozen=True)
class Population:
    basis: np.ndarray  # (1 + components, vertices, 3)
    coefficients: np.ndarray
    heights: np.ndarray
    faces: np.ndarray
    sexes: np.ndarray

    @classmethod
    def read(cls) -> Self:
        with np.load(io.BytesIO(FILE.read_bytes())) as packed:
            basis = np.concatenate([packed["mean"][None], packed["components"] * np.float32(STEP)])
            return cls(basis, *(packed[name] for name in ("coefficients", "heights", "faces", "sexes")))

    @property
    def ids(self) -> list[str]:
        return [f"starter-{index:04d}" for index in range(len(self.heights))]

    def scans(self) -> Scans:
        vertices = blend(blend_weights(self.coefficients, self.heights), self.basis)
        return Scans(self.ids, vertices, self.faces, np.array([SEXES[sex] for sex in self.sexes], np.float32))

    def has_topology_of(self, body: np.ndarray, faces: np.ndarray) -> bool:
        return len(body) == self.basis.shape[1] and is_same_surface(faces, self.faces)

    def mean_body(self, settings: BodySettings) -> np.ndarray:
        """Of the training people, at unit height. A space of the starter bodies lays its tapes on it."""
        training = self.coefficients[split_people(self.ids, settings) == "train"]
        body = blend(blend_weights(training.mean(axis=0, keepdims=True, dtype=float), np.ones(1)), self.basis)[0]
        return (body - [0, body[:, 1].min(), 0]).astype(np.float32) / np.ptp(body[:, 1])
