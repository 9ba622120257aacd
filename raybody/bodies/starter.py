"""The starter bodies: a synthetic adult population that ships with the package."""

import io
from importlib import resources

import numpy as np

from raybody.bodies.scans import Scans
from raybody.bodies.sexes import SEXES
from raybody.bodies.shape import blend, blend_weights
from raybody.runtime.artifact import digest

FILE = resources.files("raybody.bodies") / "starter.npz"
STEP = 1e-5  # of the height: the components are stored as whole numbers of it


def fingerprint() -> str:
    return digest(FILE.read_bytes())


def read_scans() -> Scans:
    with np.load(io.BytesIO(FILE.read_bytes())) as packed:
        basis = np.concatenate([packed["mean"][None], packed["components"] * np.float32(STEP)])
        vertices = blend(blend_weights(packed["coefficients"], packed["heights"]), basis)
        ids = [f"starter-{index:04d}" for index in range(len(vertices))]
        return Scans(ids, vertices, packed["faces"], np.array([SEXES[sex] for sex in packed["sexes"]], np.float32))
