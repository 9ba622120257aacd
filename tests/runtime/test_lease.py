import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from raybody import RaybodyError
from raybody.runtime.lease import Lease


def test_of_many_at_once_one_holds_it_and_then_frees_it(folder):
    for _ in range(3):
        with contextlib.ExitStack() as holding, ThreadPoolExecutor(6) as pool:
            assert sum(pool.map(holding.enter_context, [Lease(folder, 60).held() for _ in range(6)])) == 1


def test_a_living_holder_keeps_it_past_its_term(folder):
    with Lease(folder, 2).held():
        time.sleep(3)
        with Lease(folder, 2).held() as is_ours:
            assert not is_ours


def test_a_holder_that_stalled_finds_out_before_it_writes(folder):
    stalled = Lease(folder, 0.2)
    assert stalled._acquire()
    time.sleep(0.3)
    with Lease(folder, 60).held() as is_ours:
        assert is_ours
        with pytest.raises(RaybodyError, match="taken over"):
            stalled.confirm()
