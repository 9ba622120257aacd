import itertools

import numpy as np
import pytest
from scipy.spatial import KDTree

from raybody.bodies.augment import Bodies, NeighbourSampler, refine
from raybody.recipe.settings import AugmentSettings


def population(points):
    return Bodies(points, 1.7 + 0.05 * points[:, 0], np.zeros(len(points)))


@pytest.mark.parametrize(("seed", "gap", "between"), [(0, 1.8, 1), (1, 1.8, 1), (2, 1.2, 3)])
def test_refinement_is_the_papers(seed, gap, between):
    points = np.random.default_rng(seed).normal(size=(80, 4))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    nearest = distances.argsort(axis=1)[:, 1:12]
    least = min(distances[i, nearest[i]].mean() for i in range(80))
    pairs = [(i, j) for i, j in itertools.combinations(range(80), 2) if j in nearest[i] or i in nearest[j]]
    expected = [
        points[i] + (points[j] - points[i]) * step / (between + 1)
        for i, j in pairs
        if distances[i, j] > gap * least
        for step in range(1, between + 1)
    ]
    added = refine(population(points), AugmentSettings(gap=gap, between=between))[80:]
    assert len(added) == len(expected) > 0
    assert KDTree(added.coefficients).query(expected)[0].max() < 1e-9
    assert np.allclose(added.heights, 1.7 + 0.05 * added.coefficients[:, 0])


def test_sampled_bodies_are_distinct_as_varied_as_the_people_and_stay_among_them():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 400)  # a ring, whose middle Gaussian noise would fill
    people = population(np.column_stack([np.cos(angles), np.sin(angles), random.normal(0, 0.05, 400)]))
    drawn = NeighbourSampler(people, AugmentSettings(neighbours=11, spread=1)).draw(50_000, random).coefficients
    assert len(np.unique(drawn, axis=0)) == 50_000
    assert np.allclose(drawn.std(axis=0), people.coefficients.std(axis=0), rtol=0.15)
    assert np.abs(np.hypot(drawn[:, 0], drawn[:, 1]) - 1).max() < 0.1


def test_no_sampled_body_has_a_figure_past_the_peoples():
    def figures(bodies):
        return bodies.coefficients @ np.array([[1.0, 1], [1, -2], [0, 1]])

    people = population(np.random.default_rng(0).uniform(-1, 1, (2000, 3)))
    free, held = (
        figures(NeighbourSampler(people, AugmentSettings(spread=2), *limits).draw(20_000, np.random.default_rng(0)))
        for limits in ([], [figures])
    )
    most = np.abs(figures(people)).max(axis=0)
    assert (np.abs(free).max(axis=0) > 1.1 * most).all() and (np.abs(held).max(axis=0) < 1.02 * most).all()
    assert (free == held).all(axis=1).mean() > 0.9
