import json

import numpy as np
import pytest
from scipy import stats

import raybody
from raybody.evaluation.errors import Errors
from raybody.evaluation.paired import difference
from tests.support import run_command


def errors(misses, photos=1):
    subjects = np.arange(len(misses)).astype(str).repeat(photos)
    return Errors(subjects, {"chest": np.repeat(misses, photos)}, np.zeros(len(subjects)), np.zeros(len(subjects)))


def between(first, second):
    return difference(first, second, ["chest"], set(first.subjects))


@pytest.mark.parametrize("people", [3, 7, 200])
def test_the_interval_is_that_of_a_paired_t_test_and_more_photos_do_not_narrow_it(people):
    first, second = np.random.default_rng(people).normal(0, 3, (2, people))
    expected = stats.ttest_rel(np.abs(second), np.abs(first)).confidence_interval()
    for photos in (1, 10):
        found = between(errors(first, photos), errors(second, photos))
        assert found.difference_cm == pytest.approx(np.mean(expected))
        assert found.high_cm - found.low_cm == pytest.approx(expected.high - expected.low, rel=0.06)


def test_people_without_the_label_do_not_count_and_one_person_gives_no_interval():
    found = between(errors([1, np.nan, np.nan]), errors([-3, np.nan, np.nan]))
    assert (tuple(found), found.better) == ((1, 1, 3, 2, None, None), None)


def test_two_models_on_a_dataset(model, phone_model, dataset):
    found, alone = raybody.compare(phone_model, model, dataset), raybody.evaluate(model, dataset)
    assert (found["people"], found["samples"]) == (alone["people"], alone["samples"])
    for name, own in found["measurements"].items():
        assert own["second_cm"] == pytest.approx(alone["measurements"][name]["mae_cm"], rel=1e-5)
    head = found["measurements"]["head"]  # the phone capture's hair hides it, and the studio's shows it
    assert head["better"] == "second" and json.dumps(found, allow_nan=False)
    assert raybody.compare(model, model, dataset)["overall"]["better"] is None

    lines = run_command("compare", model, phone_model, "--data", dataset).stdout.splitlines()
    assert lines[-1].startswith("all together")
    assert next(line for line in lines if line.startswith("head ")).endswith("first")
    assert f"{-found['overall']['high_cm']:+.2f} to {-found['overall']['low_cm']:+.2f}" in lines[-1]
    with pytest.raises(raybody.InputError, match="either --data or --people"):
        raybody.compare(model, model)
