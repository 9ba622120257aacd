import numpy as np
import pytest

from raybody.training.on_people.wrong_labels import expectations


def firm(people, seed, noise=0.035):
    """Its one label is 1.4 times the third of twenty measurements."""
    random = np.random.default_rng(seed)
    found = np.exp(random.normal(0, 0.1, (people, 1)) + random.normal(0, 0.08, (people, 20)))
    return 1.4 * found[:, 2:3] * np.exp(random.normal(0, noise, (people, 1))), found, np.arange(people)


@pytest.mark.parametrize("people", [1, 5, 20, 500])
@pytest.mark.parametrize("noise", [0, 0.035, 0.06])
def test_right_labels_are_kept(people, noise):
    assert not any(expectations(*firm(people, seed, noise))[1].any() for seed in range(10))


@pytest.mark.parametrize("factor", [1 / 2.54, 2.54, 0.5, 0.1])
@pytest.mark.parametrize(("people", "wrong"), [(10, 1), (60, 5), (60, 15)])
def test_wrong_labels_are_found_among_missing_ones(people, wrong, factor):
    for seed in range(5):
        labels, found, subjects = firm(people, seed)
        true = labels.copy()
        labels[:wrong] *= factor
        labels[-1] = np.nan
        expected, is_far = expectations(labels, found, subjects)
        assert np.flatnonzero(is_far).tolist() == list(range(wrong))
        assert expected[:wrong] == pytest.approx(true[:wrong], rel=0.25)
