import numpy as np
import pytest

from raybody.models.seen import Seen


def group(start, stop, seed=0):
    return np.array([f"p{n}" for n in range(start, stop)]), np.random.default_rng(seed).normal(1.7, 0.1, stop)[start:]


@pytest.mark.parametrize("size", [10, 60, 2000])
def test_it_knows_its_own_people_and_many_strangers_match_as_well(size):
    seen = Seen.of(*group(0, size))
    assert seen.count_among(*group(0, size)) == size and 0.1 < seen.bits.mean() < 0.25
    assert seen.count_among(*group(size, 2 * size)) == seen.count_among(*group(0, 1)) == 0


def test_it_estimates_an_overlap_and_the_same_ids_of_other_people_are_none():
    seen = Seen.of(*group(0, 200))
    assert seen.count_among(*group(150, 350)) == pytest.approx(50, abs=15)
    assert seen.count_among(*group(0, 60, seed=1)) == 0


@pytest.mark.parametrize(("first", "second"), [(20, 300), (300, 20)])
def test_a_model_that_is_tuned_again_knows_the_people_of_both(first, second):
    seen = Seen.of(*group(first, first + second), before=Seen.of(*group(0, first)))
    assert seen.count_among(*group(0, first + second)) == first + second
