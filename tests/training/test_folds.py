"""Who teaches which copy of a fine-tuning, on made-up people whose labels follow a known law."""

from dataclasses import replace

import numpy as np
import pytest

from raybody.people.metadata import Metadata
from raybody.people.table import People, Person
from raybody.prediction.labelled import Labelled
from raybody.recipe.settings import PeopleSettings
from raybody.ridge import fit_by_person
from raybody.training.on_people.folds import Folds
from raybody.training.on_people.stage import split_subjects
from raybody.training.on_people.start import Start, best_fit
from raybody.training.on_people.teacher import Teacher

PAIRS, NOISE = 4, 0.02


def made_up(measured, others, seed=0):
    """Each pair sees a person's girth with noise, and with half as much if it is told the weight."""
    random, subjects = np.random.default_rng(seed), np.arange(measured + others).repeat(PAIRS)
    girths = random.normal(0.9, 0.1, measured + others)[subjects]
    labels = np.where(subjects < measured, girths + 0.05, np.nan)[:, None].astype(np.float32)
    stated, nothing = Metadata(np.tile(np.float32([1.7, 70, 0]), (len(subjects), 1))), np.zeros((len(subjects), 1))
    start = Start.__new__(Start)
    start.found = (girths + random.normal(0, NOISE, (2, len(girths))) * [[1], [0.5]])[..., None]
    start.terms, start.sources = (start.found - 0.9) / 0.1, lambda _: {0: 0}
    start.head = lambda _: type("Head", (), {"state_dict": dict})
    return Labelled(subjects, nothing, stated, labels, nothing, subjects), start, girths + 0.05


def test_the_teacher_gains_from_the_weight_and_from_all_pairs():
    rows, start, truth = made_up(60, 300)
    taught = Teacher(rows, start).completed(rows.labels)[:, 0]
    assert np.array_equal(taught[rows.has_label], rows.labels[rows.has_label, 0])
    assert (taught - truth)[~rows.has_label].std() == pytest.approx(NOISE / 2 / PAIRS**0.5, rel=0.15)


def test_no_label_reaches_the_copy_that_is_scored_on_it():
    rows, start, _ = made_up(23, 40)
    folds = Folds.of(rows, start, seed=0)
    assert np.array_equal(folds.held_out.sum(axis=1), rows.has_label) and not folds.held_out[:, -1].any()
    changed = Folds.of(replace(rows, labels=rows.labels + folds.held_out[:, :1]), start, seed=0)
    assert np.allclose(changed.taught[:, 0], folds.taught[:, 0], equal_nan=True)
    assert not np.allclose(changed.taught[~rows.has_label, 1], folds.taught[~rows.has_label, 1])


@pytest.mark.parametrize(
    ("measured", "others", "copies", "share"), [(3, 0, 4, 1), (50, 150, 6, 0.5), (10, 900, 6, 0.25)]
)
def test_true_labels_are_never_drowned(measured, others, copies, share):
    folds = Folds.of(*made_up(measured, others)[:2], seed=0)
    assert folds.copies == copies and folds.training()[1][:measured].sum() == pytest.approx(share)


def test_a_label_starts_from_what_it_follows_whatever_its_name():
    random = np.random.default_rng(0)
    found = random.normal([0.8, 0.85, 1.0], 0.1, (100, 3))
    labels, names = found[:, 1] + random.normal(0.03, 0.02, 100), ["waist", "abdomen", "hip"]
    assert [best_fit(name, labels, found, names, np.arange(100)) for name in ("waist", "belt")] == [1, 1]
    found[:, 0] = found[:, 1] + random.normal(0, 0.001, 100)
    assert [best_fit(name, labels, found, names, np.arange(100)) for name in names[:2]] == [0, 1]


def test_a_few_people_do_not_tie_a_label_to_a_chance_measurement():
    found, names = np.array([[0.8, 0.78], [0.9, 0.93]]), ["waist", "inside_leg"]
    assert best_fit("waist", np.array([0.79, 0.94]), found, names, np.arange(2)) == 0


def test_a_thousand_photos_of_ten_people_are_ten_people():
    random, subjects = np.random.default_rng(0), np.arange(10).repeat(100)
    inputs, noise = random.normal(size=(10, 30))[subjects], random.normal(size=10)[subjects]
    assert np.abs(fit_by_person(inputs, noise, subjects)[:-1]).max() < 0.1
    inputs = random.normal(size=(200, 3))
    assert fit_by_person(inputs, inputs @ [1, 2, 0] + 5, np.arange(200)) == pytest.approx([1, 2, 0, 5], abs=0.03)


def test_whoever_will_judge_once_measured_is_not_taught_before():
    def parts(measured):
        rows = [Person(f"s{n}", n, [], Metadata.of(1.7, 0, 0), {"hip": 1} if n < measured else {}) for n in range(200)]
        return split_subjects(People("table.csv", ["hip"], rows), PeopleSettings())

    early, late = parts(40), parts(200)
    assert early["train"] == late["train"] and set(early["validation"]) < set(late["validation"])
