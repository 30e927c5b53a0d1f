"""Notes and progress bars. They go to standard error, so that standard output holds only data."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm.auto import tqdm

log = logging.getLogger("ordinate")
"""Raise this logger's level to WARNING to silence the notes and the bars."""

_BAR = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed} so far, {remaining} left"
_COUNTER = "{desc}: {n:,} rows in {elapsed}"

_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class _AboveTheBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write = tqdm.write if sys.stderr.isatty() else print  # a log file needs no bar redrawn
        write(self.format(record), file=sys.stderr)


log.addHandler(_AboveTheBars())
log.setLevel(log.level or logging.INFO)
log.propagate = False


def note(message: str) -> None:
    """Tell the user something about the data that also belongs in the report."""
    notes = _collected.get()
    if notes is not None:
        if message in notes:
            return
        notes.append(message)
    log.info(message)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


@contextmanager
def quiet() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def progress(what: str, total: float | None = None) -> Iterator[Callable[[float], object]]:
    """Show a bar with the time left, once work has lasted a while. Yields its advance function."""
    if not log.isEnabledFor(logging.INFO):
        yield lambda _: None
        return
    seconds_between = 0.2 if sys.stderr.isatty() else 20  # a log file keeps every redraw
    with tqdm(
        desc=what,
        total=total,
        bar_format=_COUNTER if total is None else _BAR,
        delay=max(1, seconds_between),
        mininterval=seconds_between,
        maxinterval=60,
        smoothing=0.05,
        leave=False,
    ) as bar:
        yield bar.update


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def stopwatch() -> Callable[[], float]:
    """Start a clock, and return the function that reads it in seconds."""
    start = time.monotonic()
    return lambda: time.monotonic() - start
