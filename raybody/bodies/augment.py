"""New bodies from the training people."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.recipe.settings import AugmentSettings
from raybody.runtime.errors import InputError

MAX_REFINED = 200_000
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 11, 100
UNSEEN = 10
HEIGHT_MARGIN = 0.05  # metres past the shortest and the tallest person


@dataclass(frozen=True)
class Bodies:
    coefficients: np.ndarray  # (bodies, components)
    heights: np.ndarray  # (bodies,), in metres
    sexes: np.ndarray  # (bodies,): above 0 female, below 0 male, 0 unknown

    def __len__(self) -> int:
        return len(self.heights)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.coefficients[rows], self.heights[rows], self.sexes[rows])

    def table(self) -> np.ndarray:
        """The coefficients with the height and the sex as last columns, to be mixed alike."""
        return np.column_stack([self.coefficients, self.heights, self.sexes])

    @classmethod
    def from_table(cls, table: np.ndarray) -> Self:
        return cls(table[:, :-2], table[:, -2], table[:, -1])


type Figures = Callable[[Bodies], np.ndarray]  # (bodies, figures), about linear in the coefficients


def nearest_others(people: Bodies, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to each person's nearest others, and who they are: both (people, neighbours)."""
    points = people.coefficients.astype(np.float64)
    count, squares = min(count, len(points) - 1), np.square(points).sum(axis=1)
    found = []
    for rows in np.array_split(np.arange(len(points)), 1 + len(points) // 256):  # trees lose in so many dimensions
        ranking = squares - 2 * points[rows] @ points.T
        ranking[np.arange(len(rows)), rows] = np.inf
        found.append(np.sort(ranking.argpartition(count - 1, axis=1)[:, :count], axis=1))
    others = np.concatenate(found)
    return np.stack([np.linalg.norm(points[column] - points, axis=1) for column in others.T], axis=1), others


def refine(people: Bodies, settings: AugmentSettings) -> Bodies:
    """Liu et al.'s refinement: the people, then evenly spaced bodies between neighbours that lie far apart."""
    bodies = people
    for _ in range(settings.rounds):
        distances, neighbours = nearest_others(bodies, settings.neighbours or FEWEST_NEIGHBOURS)
        first, rank = np.nonzero(distances > settings.gap * distances.mean(axis=1).min())
        pairs = np.unique(np.sort(np.column_stack([first, neighbours[first, rank]]), axis=1), axis=0)
        if len(bodies) + len(pairs) * settings.between > MAX_REFINED:
            raise InputError(f"Refinement would pass {MAX_REFINED:,} bodies. Use augment.method=neighbours.")
        table = bodies.table()
        shares = np.arange(1, settings.between + 1) / (settings.between + 1)
        added = [(1 - share) * table[pairs[:, 0]] + share * table[pairs[:, 1]] for share in shares]
        bodies = Bodies.from_table(np.concatenate([table, *added]).astype(table.dtype))
    return bodies


class NeighbourSampler:
    """Any number of distinct bodies, each near a real person.

    A body starts at a person, moves part of the way to the middle of their neighbours, and then moves on
    along the directions in which those neighbours differ. Unlike an average of people, that keeps the
    population's spread and reaches past its edge; unlike noise per component, it stays human.
    """

    def __init__(self, people: Bodies, settings: AugmentSettings, figures: Figures | None = None) -> None:
        """A new body's `figures` stay within the range of the people's."""
        self._table = people.table().astype(np.float32)
        count = settings.neighbours or min(max(len(people) // 20, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)
        self._groups = np.column_stack([np.arange(len(people)), nearest_others(people, count)[1]])
        self._spread = settings.spread
        self._height_range = people.heights.min() - HEIGHT_MARGIN, people.heights.max() + HEIGHT_MARGIN
        self._figures = figures or (lambda bodies: np.zeros((len(bodies), 1)))
        known = self._figures(people)
        margin = np.ptp(known, axis=0) * UNSEEN / len(people)  # a few people show less of what there is
        self._least, self._most = known.min(axis=0) - margin, known.max(axis=0) + margin

    def draw(self, count: int, random: np.random.Generator) -> Bodies:
        size = self._groups.shape[1]
        groups = self._groups[random.integers(len(self._groups), size=count)]
        weights = random.uniform(-1, 1, (count, size)) * self._spread * np.sqrt(3 / size)
        weights -= weights.mean(axis=1, keepdims=True)
        pull = random.uniform(0, 0.5, count)
        weights += pull[:, None] / size
        weights[:, 0] += 1 - pull
        table = (weights.astype(np.float32)[:, None] @ self._table[groups])[:, 0]
        table[:, -2] = table[:, -2].clip(*self._height_range)
        return Bodies.from_table(self._within_limits(table, self._table[groups[:, 0]]))

    def _within_limits(self, table: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """A body that has gone too far is taken back toward its person."""
        figures = self._figures(Bodies.from_table(table))
        excess = figures - figures.clip(self._least, self._most)
        rows = np.flatnonzero(excess.any(axis=1))
        moves = figures[rows] - self._figures(Bodies.from_table(starts[rows]))
        back = np.divide(excess[rows], moves, out=np.zeros_like(moves), where=moves != 0).max(axis=1, keepdims=True)
        table[rows] += back.clip(0, 1) * (starts[rows] - table[rows])
        return table
