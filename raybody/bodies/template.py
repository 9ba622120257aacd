"""All that a model needs to know of bodies. It holds no one's body."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.anatomy.landmarks import Anatomy
from raybody.anatomy.rig import Rig
from raybody.anatomy.surface import Surface
from raybody.anatomy.tape import Tapes, under
from raybody.bodies.augment import Bodies
from raybody.bodies.labels import LabelRegression
from raybody.bodies.shape import Shape
from raybody.meshes.geometry import DENSITY, volumes
from raybody.runtime.artifact import Artifact, encode_arrays
from raybody.runtime.migration import upgraded_template

TEMPLATE_FILE = "template.safetensors"


@dataclass(frozen=True)
class Template:
    shape: Shape
    tapes: Tapes
    regression: LabelRegression  # the tapes' lengths, then the volume
    given_rig: Rig | None = None

    @functools.cached_property
    def rig(self) -> Rig:
        """Unless one is given, as a linear model's own is, it is found on the mean body."""
        return self.given_rig or Rig.find(Anatomy(Surface(self.shape.mean, self.shape.faces)))

    @property
    def measurements(self) -> list[str]:
        return list(self.tapes.measurements)

    def label(self, bodies: Bodies) -> tuple[np.ndarray, np.ndarray]:
        """Measurements in metres and weights in kilograms, by the regression."""
        return at_height(self.regression(bodies.coefficients), bodies.heights)

    def rough_figures(self, bodies: Bodies) -> np.ndarray:
        """Each measurement, and the body mass index, by the regression's linear part alone."""
        lengths, weights = at_height(
            self.regression.constant + bodies.coefficients @ self.regression.linear, bodies.heights
        )
        return np.column_stack([lengths, weights / bodies.heights**2])

    def encode(self) -> bytes:
        groups = {"regression": vars(self.regression), "rig": vars(self.rig), "measurement": self.tapes.to_arrays()}
        parts = {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}
        return encode_arrays(vars(self.shape) | parts)

    @classmethod
    def read(cls, artifact: Artifact) -> Self:
        arrays = upgraded_template(artifact.arrays(TEMPLATE_FILE))
        shape, rig = Shape(arrays["basis"], arrays["deviations"], arrays["faces"]), under("rig.", arrays)
        tapes, regression = Tapes.from_arrays(under("measurement.", arrays)), under("regression.", arrays)
        return cls(shape, tapes, LabelRegression(**regression), Rig(**rig) if rig else None)


def exact_labels(tapes: Tapes, faces: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    return np.column_stack([tapes.measure(bodies), volumes(bodies, faces)]).astype(np.float32)


def at_height(labels: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels of unit-height bodies as measurements and weights."""
    return labels[:, :-1] * heights[:, None], labels[:, -1] * heights**3 * DENSITY
