import numpy as np
import pytest

from raybody import InputError
from raybody.evaluation.errors import Errors
from raybody.retraining.verdict import GIVEN_UP, Current, judge


def errors(*misses):
    return Errors(np.array(list("abcd")), {"chest": np.array(misses, float)}, np.zeros(4), np.zeros(4))


GUESS = errors(9, -9, 9, -9)


@pytest.mark.parametrize(("miss", "promoted"), [(0.5, True), (1.04, True), (1.06, False), (np.nan, False)])
def test_the_tolerance_is_a_share_of_the_current_error(miss, promoted):
    assert judge(errors(*[miss] * 4), GUESS, Current(errors(1, -1, 1, -1)), 0.05).promoted == promoted


def test_people_whom_the_current_model_saw_do_not_count():
    verdict = judge(errors(1, 1, 1, 1), GUESS, Current(errors(0, 0, 1, 1), seen=["a", "b"]), 0)
    assert verdict.promoted and verdict.figures["people"] == 2
    with pytest.raises(InputError, match="every validation person"):
        judge(errors(1, 1, 1, 1), GUESS, Current(errors(0, 0, 0, 0), seen=list("abcd")), 0)


def test_tapes_that_moved_with_the_topology_are_not_held_against_the_current_model():
    current = Current(errors(3.1, 2.9, 3.1, 2.9), tapes_moved=True)
    assert not judge(errors(1, -1, 1, -1), GUESS, current, 0.05).promoted


def promotions(*misses):
    current, outcomes = Current(errors(1, 1, 1, 1)), []
    for miss in misses:
        verdict = judge(errors(*[miss] * 4), GUESS, current, 0.05)
        outcomes.append(verdict.promoted)
        if verdict.promoted:
            current = Current(errors(*[miss] * 4), given_up=verdict.figures[GIVEN_UP])
    return outcomes


def test_small_losses_do_not_add_up():
    assert promotions(1.03, 1.06, 1.049, 1.06) == [True, False, True, False]
    assert promotions(0.5, 0.52, 0.54) == [True, True, False]


def test_after_a_forced_loss_a_candidate_need_only_be_no_worse():
    current = Current(errors(2, 2, 2, 2), given_up=1)
    assert [judge(errors(*[miss] * 4), GUESS, current, 0.05).promoted for miss in (2, 2.01)] == [True, False]


def test_the_reason_says_how_sure_it_is():
    unsure, sure = (judge(errors(*own), GUESS, Current(errors(1, 1, 1, 1)), 0) for own in ([0, 2, 0, 1], [0.5] * 4))
    assert "on 4 people, who cannot tell them apart" in unsure.reason and "cannot" not in sure.reason
    assert unsure.figures["difference_low_cm"] < 0 < unsure.figures["difference_high_cm"]


def test_a_first_model_must_beat_the_height_alone():
    assert [judge(errors(*[miss] * 4), GUESS, None, 0.05).promoted for miss in (8, 10)] == [True, False]
