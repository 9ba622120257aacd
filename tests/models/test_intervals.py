"""On errors that are drawn from a known law, and on people who did not set the interval."""

import numpy as np
import pytest

from raybody.models.intervals import GAP, HalfWidths, Validation
from raybody.models.summary import Output

PEOPLE, PHOTOS = 2000, 4


def errors(random, doubts):
    own, of_photos = random.normal(0, 0.02, (PEOPLE, 1)), random.normal(0, 0.02, (PEOPLE, PHOTOS))
    return own + of_photos + random.normal(0, doubts / 1.645)


def half_widths(misses, doubts, origin="people", subjects=None):
    rows = misses.size
    subjects = np.arange(rows) // PHOTOS if subjects is None else subjects
    validation = Validation(["waist"], np.ones((2, rows, 1)), 1 + misses.reshape(-1, 1), subjects)
    return HalfWidths(
        {"waist": Output(unit="cm", definition="", interval=validation.intervals(origin, doubts.ravel())["waist"])}
    )


def test_good_and_doubtful_rows_are_each_covered():
    random = np.random.default_rng(0)
    doubts = 0.1 * (random.random((PEOPLE, PHOTOS)) < 0.2)
    widths, fresh = half_widths(errors(random, doubts), doubts), np.abs(errors(random, doubts))
    for doubt in 0, 0.1:
        assert np.mean(fresh[doubts == doubt] <= widths.for_people(doubt, is_weighed=False)) == pytest.approx(
            0.9, abs=0.02
        )


def test_the_mean_of_several_photos_is_covered_and_narrows_only_if_calibration_showed_that():
    random, doubts = np.random.default_rng(1), np.zeros((PEOPLE, PHOTOS))
    misses, fresh = errors(random, doubts), np.abs(errors(random, doubts).mean(axis=1))
    width = half_widths(misses, doubts).for_people(0, is_weighed=False, pairs=PHOTOS)
    assert np.mean(fresh <= width) == pytest.approx(0.9, abs=0.02)
    strangers = half_widths(misses, doubts, subjects=np.arange(misses.size))
    assert strangers.for_people(0, is_weighed=False, pairs=9) == strangers.for_people(0, is_weighed=False) > width


def test_an_interval_from_simulation_keeps_its_gap_to_people():
    doubts = np.zeros((PEOPLE, PHOTOS))
    widths = half_widths(errors(np.random.default_rng(2), doubts) / 100, doubts, "simulation")
    assert widths.calibrated(is_weighed=True) < 0.001
    assert widths.for_people(0, is_weighed=True, pairs=100) == pytest.approx(GAP, rel=0.01)
