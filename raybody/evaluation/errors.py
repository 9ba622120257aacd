"""Errors for each row, and the figures that sum them up."""

from dataclasses import dataclass, field

import numpy as np

from raybody.bodies.sexes import SEXES
from raybody.people.metadata import Inputs
from raybody.runtime.artifact import Json

BMI_BANDS = {
    "to 18.5": (0, 18.5),
    "18.5 to 25": (18.5, 25),
    "25 to 30": (25, 30),
    "30 to 35": (30, 35),
    "over 35": (35, np.inf),
}
TOLERANCE_CM = 1.5  # about what two people with a tape differ by, around a torso


@dataclass(frozen=True)
class Surfaces:
    """Vertex errors."""

    means: np.ndarray  # (rows,)
    maxima: np.ndarray  # (rows,)
    heat: np.ndarray  # (vertices,): the mean over the rows
    worst: np.ndarray  # (a few rows, vertices)


@dataclass(frozen=True)
class Errors:
    """In centimetres. There are no `surfaces` without the people's meshes in the model's topology."""

    subjects: np.ndarray  # (rows,)
    measurements: dict[str, np.ndarray]  # (rows,): predicted less true; NaN without a label
    bmi: np.ndarray  # (rows,): 0 where unknown
    sexes: np.ndarray  # (rows,)
    surfaces: Surfaces | None = None
    margins: dict[str, np.ndarray] = field(default_factory=dict)  # (rows,): half of each interval

    @property
    def given(self) -> Inputs:
        """What is known of at least one row."""
        return Inputs(weight=bool(self.bmi.any()), sex=bool(self.sexes.any()))

    def summary(self, rows: np.ndarray | None = None) -> Json:
        rows, surfaces = np.ones(len(self.subjects), bool) if rows is None else rows, self.surfaces
        labelled = {name: rows & np.isfinite(errors) for name, errors in self.measurements.items()}
        return {
            "samples": int(rows.sum()),
            "people": len(set(self.subjects[rows])),
            "vertex_mean_cm": surfaces and float(surfaces.means[rows].mean()),
            "vertex_max_cm": surfaces and float(surfaces.maxima[rows].mean()),
            "measurements": {name: self._figures(name, own) for name, own in labelled.items() if own.any()},
        }

    def by_group(self) -> Json:
        groups = {
            "by_bmi": {name: (low < self.bmi) & (self.bmi <= high) for name, (low, high) in BMI_BANDS.items()},
            "by_sex": {name: self.sexes == sign for name, sign in SEXES.items()},
        }
        return {
            key: {name: self.summary(rows) for name, rows in group.items() if rows.any()}
            for key, group in groups.items()
        }

    def _figures(self, name: str, rows: np.ndarray) -> Json:
        errors, margins = self.measurements[name][rows], self.margins.get(name, np.full(len(rows), np.nan))[rows]
        _, who, photos = np.unique(self.subjects[rows], return_inverse=True, return_counts=True)
        scatter = np.square(errors - (np.bincount(who, errors) / photos)[who]).sum()
        repeats = len(errors) - len(photos)
        return {
            "mae_cm": float(np.abs(errors).mean()),
            "bias_cm": float(errors.mean()),
            "p90_cm": float(np.quantile(np.abs(errors), 0.9)),
            "within_tolerance": float((np.abs(errors) <= TOLERANCE_CM).mean()),
            "spread_cm": float(np.sqrt(scatter / repeats)) if repeats else None,
            "coverage": float((np.abs(errors) <= margins).mean()) if np.isfinite(margins).all() else None,
        }
