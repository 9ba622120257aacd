"""When a run pauses, and how fast it goes."""

import time

from raybody.training.feed import Feed

PAUSE_SECONDS = 2  # between looks at the loss and the time, each of which stalls a GPU


class Clock:
    """Times a run from the end of its first step, which pays for starting up."""

    def __init__(self, feed: Feed, batch: int, first_step: int) -> None:
        self._feed, self._batch, self._first_step = feed, batch, first_step + 1
        self._started = self._checkpointed = self._reported = self._waited_before = 0.0

    def since_checkpoint(self) -> float:
        if not self._started:
            self._started = self._checkpointed = time.monotonic()
            self._waited_before = self._feed.waited_seconds
        return time.monotonic() - self._checkpointed

    def steps_in(self, seconds: float, step: int) -> int:
        taken = step - self._first_step
        # At most doubling, since a rate from the first few steps is a poor guess.
        return max(1, min(int(seconds * taken / self._elapsed()), taken))

    def is_time_for_status(self) -> bool:
        is_time = time.monotonic() - self._reported > PAUSE_SECONDS / 2
        self._reported = time.monotonic() if is_time else self._reported
        return is_time

    def restart_checkpoint_timer(self, step: int) -> dict[str, float]:
        """Returns the speed so far."""
        self._checkpointed = time.monotonic()
        return {
            "samples_per_second": (step - self._first_step) * self._batch / self._elapsed(),
            "share_waiting_for_data": (self._feed.waited_seconds - self._waited_before) / self._elapsed(),
        }

    def _elapsed(self) -> float:
        return max(time.monotonic() - self._started, 1e-9)
