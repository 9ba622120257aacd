"""Progress and notes, on standard error: a bar on a terminal, an occasional line in a log."""

import contextlib
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_SECONDS = 15

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(message: str) -> None:
    console.print(message)


class Bar:
    def __init__(self, display: Progress, title: str, total: int) -> None:
        self._display, self._title, self._total = display, title, total
        self._task = display.add_task(title, total=total, remark="")
        self._done = 0
        self._logged_at = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.show(self._done + count)

    def show(self, done: int, remark: str = "") -> None:
        self._done = done
        self._display.update(self._task, completed=done, remark=remark)
        if not console.is_terminal and time.monotonic() - self._logged_at > LOG_SECONDS:
            self._logged_at = time.monotonic()
            note(f"{self._title} {done}/{self._total} {remark}")


@contextlib.contextmanager
def progress(title: str, total: int) -> Iterator[Bar]:
    columns = (
        TextColumn("{task.description:<11}", markup=False),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[remark]}", markup=False),
    )
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as display:
        yield Bar(display, title, total)
