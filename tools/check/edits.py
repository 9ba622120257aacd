"""What things, floors, frames and segmenters do to a mask. Each edit takes one that is cropped to its body."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

type Edit = Callable[[np.ndarray, Generator], np.ndarray]

ROOM = 0.25  # of the height, around a body that is drawn on


def cropped(mask: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask))
    return mask[top : top + height, left : left + width]


class Sheet:
    """A mask with room around it. Levels and sizes are in body heights, from the floor."""

    def __init__(self, mask: np.ndarray) -> None:
        self.height, self._room = len(mask), int(ROOM * len(mask))
        self.pixels = np.pad(mask, self._room)
        self.middle = np.flatnonzero(self.pixels[self.row(0.7)]).mean()

    def row(self, level: float) -> int:
        return self._room + int((1 - level) * (self.height - 1))

    def edges(self, level: float, *, of_trunk: bool = False) -> tuple[int, int]:
        """The first and the last column of the body, or of its stretch that is nearest to the middle."""
        covered = np.flatnonzero(self.pixels[self.row(level)])
        stretches = np.split(covered, np.flatnonzero(np.diff(covered) > 0.02 * self.height) + 1)
        if not len(covered):
            return int(self.middle), int(self.middle)
        if of_trunk:
            covered = min(stretches, key=lambda stretch: abs(stretch.mean() - self.middle))
        return covered[0], covered[-1]

    def fill(self, corners: np.ndarray, value: int = 255) -> None:
        cv2.fillPoly(self.pixels, [corners.round().astype(np.int32)], (value,))

    def lump(self, column: float, level: float, radii: np.ndarray, random: Generator, value: int = 255) -> None:
        """Anything from a ball to a box, lopsided and a little askew."""
        angles, power = np.linspace(0, 2 * np.pi, 40), random.uniform(2, 6)
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        waves = sum(random.normal(0, 0.06) * np.cos(n * angles + random.uniform(0, 7)) for n in (1, 2, 3))
        ring *= ((1 + waves) / np.linalg.norm(ring, power, axis=1))[:, None] * radii * self.height
        slant = random.normal(0, 0.15)
        self.fill(ring @ [[1, slant], [-slant, 1]] + [column, self.row(level)], value)


def hanging_cloth(hem: float, flare: float) -> Edit:
    """A coat's tails or a dress: straight from the waist over the hips, and on down to the hem."""

    def edit(mask: np.ndarray, random: Generator) -> np.ndarray:
        sheet = Sheet(mask)
        levels = random.uniform(0.56, 0.68), 0.53
        reach = sheet.middle + sheet.height * random.uniform(0.11, 0.15) * np.array([-1, 1])  # arms may touch it
        top, hips = (np.clip(sheet.edges(level, of_trunk=True), *reach) for level in levels)
        spread = np.array([-1, 1]) * sheet.height * flare * random.uniform(0.5, 1.5, 2)
        rings = (top, levels[0]), (hips + 0.25 * spread, levels[1]), (hips + spread, hem)
        left, right = ([(columns[side], sheet.row(level)) for columns, level in rings] for side in range(2))
        sheet.fill(np.array(left + right[::-1], float))
        return sheet.pixels

    return edit


def backpack(mask: np.ndarray, random: Generator) -> np.ndarray:
    """Behind someone who faces right, or else on their chest."""
    sheet, level, radii = Sheet(mask), random.uniform(0.58, 0.76), random.uniform([0.03, 0.06], [0.09, 0.16])
    side = int(random.random() < 0.2)
    outward = (2 * side - 1) * radii[0] * random.uniform(0, 0.8) * sheet.height
    sheet.lump(sheet.edges(level, of_trunk=True)[side] + outward, level, radii, random)
    return sheet.pixels


def thing(mask: np.ndarray, random: Generator) -> np.ndarray:
    """A bag, a pouch, a pet or a piece of furniture that touches the body. Most are near the hips."""
    sheet, side = Sheet(mask), random.integers(2)
    level = random.uniform(0.42, 0.66) if random.random() < 0.6 else random.uniform(0.06, 0.84)
    radii = np.exp(random.uniform(np.log([0.03, 0.035]), np.log([0.1, 0.13])))
    outward = (2 * side - 1) * radii[0] * random.uniform(0, 0.8) * sheet.height
    sheet.lump(
        sheet.edges(level, of_trunk=level > 0.48 and random.random() < 0.7)[side] + outward, level, radii, random
    )
    return sheet.pixels


def hat(mask: np.ndarray, random: Generator) -> np.ndarray:
    sheet = Sheet(mask)
    middle = float(np.mean(sheet.edges(0.96)))
    sheet.lump(middle, 0.99, random.uniform([0.045, 0.045], [0.065, 0.09]), random)
    sheet.lump(middle, 0.96, random.uniform([0.085, 0.006], [0.14, 0.02]), random)
    return sheet.pixels


def cut_below(mask: np.ndarray, random: Generator) -> np.ndarray:
    return mask[: int(random.uniform(0.62, 0.87) * len(mask))]


def cut_above(mask: np.ndarray, random: Generator) -> np.ndarray:
    return mask[int(random.uniform(0.06, 0.17) * len(mask)) :]


def lost_head(mask: np.ndarray, random: Generator) -> np.ndarray:
    """A segmenter has taken the hair for the wall, and left a part of the face or none."""
    sheet = Sheet(mask)
    column = np.mean(sheet.edges(0.95)) + random.normal(0, 0.025) * sheet.height
    sheet.lump(column, 1, random.uniform([0.07, 0.07], [0.12, 0.14]), random, 0)
    return sheet.pixels


def eaten_head(mask: np.ndarray, random: Generator) -> np.ndarray:
    """The same in several bites, which leave a ragged stump."""
    sheet = Sheet(mask)
    middle = float(np.mean(sheet.edges(0.93)))
    sheet.lump(middle, 1.02, random.uniform([0.09, 0.05], [0.12, 0.11]), random, 0)
    for side in -1, 1:
        column = middle + side * random.uniform(0.03, 0.08) * sheet.height
        sheet.lump(column, random.uniform(0.93, 0.98), random.uniform(0.035, 0.07, 2), random, 0)
    return sheet.pixels


def reflection(mask: np.ndarray, random: Generator) -> np.ndarray:
    """It fades with the distance from the soles, and is foreshortened."""
    soles = len(mask) - int(random.uniform(0, 0.02) * len(mask))
    below = np.ascontiguousarray(mask[soles - int(random.uniform(0.06, 0.4) * len(mask)) : soles][::-1])
    return np.vstack([mask[:soles], cv2.resize(below, (mask.shape[1], int(random.uniform(0.6, 1) * len(below))))])


def shadow(mask: np.ndarray, random: Generator) -> np.ndarray:
    sheet, radii = Sheet(mask), random.uniform([0.1, 0.02], [0.22, 0.06])
    column = np.mean(sheet.edges(0.02)) + random.uniform(-0.7, 0.7) * radii[0] * sheet.height
    sheet.lump(column, -0.4 * radii[1], radii, random)
    return sheet.pixels


def stretch(factor: float) -> Edit:
    return lambda mask, random: cv2.resize(np.ascontiguousarray(mask), None, fx=factor, fy=1)


def bite(mask: np.ndarray, random: Generator) -> np.ndarray:
    sheet, level, side = Sheet(mask), random.uniform(0.3, 0.8), random.integers(2)
    radii = random.uniform([0.025, 0.04], [0.06, 0.13])
    sheet.lump(sheet.edges(level, of_trunk=level > 0.5)[side], level, radii, random, 0)
    return sheet.pixels


def no_person(mask: np.ndarray, random: Generator, *, is_front: bool) -> np.ndarray:
    height, width = mask.shape
    way = random.choice(["top", "top", "bottom", "bottom", "middle", "upside down", "half", "two", "thing"])
    if way in ("top", "bottom", "middle"):
        first = 0 if way == "top" else random.uniform(0.22, 0.55 if way == "bottom" else 0.35)
        last = 1 if way == "bottom" else random.uniform(0.35 + first, 0.6 + first / 2)
        return mask[int(first * height) : int(last * height)]
    if way == "half" and is_front:
        return mask[:, : int(random.uniform(0.4, 0.55) * width)]
    if way == "two":
        shift = int(random.uniform(0.5, 0.95) * width)
        return np.pad(mask, ((0, 0), (0, shift))) | np.pad(mask, ((0, 0), (shift, 0)))
    if way == "thing":
        radii = random.uniform(10, 90) * random.uniform(1 - random.random(), 1, (2, random.integers(2, 12)))
        levels = np.linspace(0, height, radii.shape[1])
        corners = np.column_stack([100 + np.append(-radii[0], radii[1]), np.append(levels, levels[::-1])])
        return cv2.fillPoly(np.zeros((height, 200), np.uint8), [corners.astype(np.int32)], (255,))
    return mask[::-1]
