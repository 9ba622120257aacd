"""The people whom the starter bodies are fitted to: soldiers of ANSUR II (US Army, 2012), and civilians like them."""

import csv
import lzma
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from raybody.anatomy import norms
from raybody.bodies.sexes import SEXES

FITTED_OF_EACH_SEX = 1200  # the other soldiers are left to judge the result
CIVILIAN_AGES = 18, 26, 78  # the youngest, the likeliest and the oldest
CIVILIAN_HEIGHTS = {"m": (1.755, 0.085), "f": (1.62, 0.078)}  # a little more varied than real adults'
HEIGHT_RANGE = 1.44, 2.06
BMI_RANGE = 16, 55
USUAL_BELLY = 0.53  # its girth, in heights
MORE_VARIED = 1.1  # than soldiers, who must keep to a standard of fitness
OLDEST_EFFECT = 65  # the soldiers are at most 58, so the lines of age are not drawn far past that
# A soldier's extra weight is largely muscle, and a civilian's is fat. Each unit of body mass index counts as years.
SOFTER_WHEN_HEAVY, USUAL_BMI = 2.2, 29

# Girths that the survey lacks. Any weight that the others leave over would gather there. Each is a share of a column
# for women and for men, after the means of ANSUR I and NHANES, and how that share grows with the belly.
ESTIMATED = {
    "waist": ("waistcircumference", 0.92, 0.975, 0.2),
    "mid_thigh": ("thighcircumference", 0.84, 0.86, -0.15),
    "knee": ("lowerthighcircumference", 0.92, 0.94, -0.15),
}


@dataclass(frozen=True)
class Survey:
    """`sizes` has the survey's columns, in metres."""

    sexes: np.ndarray  # "f" or "m"
    ages: np.ndarray
    weights: np.ndarray  # in kilograms
    sizes: dict[str, np.ndarray]

    @classmethod
    def read(cls, file: Path) -> Self:
        """The table of all 93 measurements, as a `.csv.xz`."""
        with lzma.open(file, "rt", newline="") as text:
            rows = list(csv.DictReader(text))
        sexes = np.array([row.pop("Gender")[0].lower() for row in rows])
        columns = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
        ages, weights = columns.pop("Age"), columns.pop("weightkg") / 10
        sizes = {name: values / 1000 for name, values in columns.items()}
        fullness = sizes["waistcircumference"] / sizes["stature"] - USUAL_BELLY
        for name, (column, women, men, slope) in ESTIMATED.items():
            shares = np.where(sexes == "f", women, men) + slope * fullness
            sizes[name] = shares * sizes[column]
        # From the side, a man's trunk runs straight from the belly to the chest. A woman's does so below the bust.
        straight = (sizes["waistdepth"] + sizes["chestdepth"]) / 2
        sizes["underbustdepth"] = np.where(sexes == "f", 0.97 * sizes["waistdepth"], straight)
        return cls(sexes, ages, weights, sizes)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        sizes = {name: np.concatenate([part.sizes[name] for part in parts]) for name in parts[0].sizes}
        sexes, ages, weights = (
            np.concatenate([vars(part)[name] for part in parts]) for name in ("sexes", "ages", "weights")
        )
        return cls(sexes, ages, weights, sizes)

    def __len__(self) -> int:
        return len(self.sexes)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        sizes = {name: values[rows] for name, values in self.sizes.items()}
        return type(self)(self.sexes[rows], self.ages[rows], self.weights[rows], sizes)

    @property
    def heights(self) -> np.ndarray:
        return self.sizes["stature"]

    def split(self) -> tuple[Self, Self]:
        """The soldiers who are fitted, and those who are left out."""
        random, is_fitted = np.random.default_rng(0), np.zeros(len(self), bool)
        for sex in SEXES:
            is_fitted[random.choice(np.flatnonzero(self.sexes == sex), FITTED_OF_EACH_SEX, replace=False)] = True
        return self[is_fitted], self[~is_fitted]

    def civilians(self, sex: str, count: int, random: np.random.Generator) -> Self:
        """Each is a soldier at another height, weight and age, who keeps what set them apart from their like."""
        soldiers = self[self.sexes == sex]
        terms, table = _terms(soldiers.heights, soldiers.weights, soldiers.ages), np.array([*soldiers.sizes.values()]).T
        lines = np.linalg.lstsq(terms, table)[0]
        heights = random.normal(*CIVILIAN_HEIGHTS[sex], count).clip(*HEIGHT_RANGE)
        bmi = 12 + random.lognormal(np.log(15), 0.55, 3 * count)
        bmi = bmi[(BMI_RANGE[0] < bmi) & (bmi < BMI_RANGE[1])][:count]
        heights[0] = HEIGHT_RANGE[sex == "m"]  # chance alone would leave the ends empty
        ages = random.triangular(*CIVILIAN_AGES, count)
        seeming_ages = ages.clip(0, OLDEST_EFFECT) + SOFTER_WHEN_HEAVY * (bmi - USUAL_BMI).clip(-8, 12)
        own = (table / (terms @ lines) - 1)[random.integers(len(soldiers), size=count)]
        usual = _terms(heights, bmi * heights**2, seeming_ages.clip(min=CIVILIAN_AGES[0])) @ lines
        sizes = usual * (1 + MORE_VARIED * own)
        return type(self)(np.full(count, sex), ages, bmi * heights**2, dict(zip(self.sizes, sizes.T, strict=True)))


def _terms(heights: np.ndarray, weights: np.ndarray, ages: np.ndarray) -> np.ndarray:
    return np.column_stack([norms.terms(heights, weights), ages])
