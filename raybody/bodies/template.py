"""All that a model needs to know of bodies. It holds no one's body."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.bodies.augment import Bodies
from raybody.bodies.labels import LabelRegression
from raybody.bodies.sections import Path
from raybody.bodies.shape import Shape
from raybody.bodies.tape import DENSITY, Tapes, volumes
from raybody.runtime.artifact import Artifact, encode_arrays

TEMPLATE_FILE = "template.safetensors"


@dataclass(frozen=True)
class Template:
    shape: Shape
    tapes: Tapes
    regression: LabelRegression  # the tapes' lengths, then the volume

    @property
    def measurements(self) -> list[str]:
        return list(self.tapes.paths)

    def label(self, bodies: Bodies) -> tuple[np.ndarray, np.ndarray]:
        """Measurements in metres and weights in kilograms, by the regression."""
        return at_height(self.regression(bodies.coefficients), bodies.heights)

    def encode(self) -> bytes:
        arrays = {**vars(self.shape), **{f"regression.{name}": part for name, part in vars(self.regression).items()}}
        for index, (name, path) in enumerate(self.tapes.paths.items()):
            arrays |= {f"tape.{index:03d}.{name}.{part}": array for part, array in vars(path).items()}
        return encode_arrays(arrays)

    @classmethod
    def read(cls, artifact: Artifact) -> Self:
        arrays = artifact.arrays(TEMPLATE_FILE)

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        shape = Shape(arrays["basis"], arrays["deviations"], arrays["faces"])
        numbered = sorted({name.rpartition(".")[0] for name in under("tape.")})
        tapes = Tapes({name.partition(".")[2]: Path(**under(f"tape.{name}.")) for name in numbered})
        return cls(shape, tapes, LabelRegression(**under("regression.")))


def exact_labels(tapes: Tapes, faces: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    return np.column_stack([tapes.measure(bodies), volumes(bodies, faces)]).astype(np.float32)


def at_height(labels: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels of unit-height bodies as measurements and weights."""
    return labels[:, :-1] * heights[:, None], labels[:, -1] * heights**3 * DENSITY
