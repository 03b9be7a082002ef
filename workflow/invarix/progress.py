"""Progress as whole lines, which stay readable when several jobs share a terminal or a log."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Reports how much of some work is done, and the time left at the pace since its first step.

    The first step is left out of the pace, since it often does work that all the others share.
    """

    def __init__(self, total: int, unit: str, every_seconds: float = 5.0) -> None:
        self._total, self._unit, self._every_seconds = total, unit, every_seconds
        self._done = self._first = 0
        self._start = self._reported = time.monotonic()

    def advance(self, steps: int = 1) -> None:
        self._done, now = self._done + steps, time.monotonic()
        if not self._first:
            self._first, self._start, self._reported = self._done, now, now
        elif now - self._reported >= self._every_seconds and self._done < self._total:
            self._reported = now
            left = (now - self._start) / (self._done - self._first) * (self._total - self._done)
            logging.getLogger(__name__).info(
                f"{self._done} of {self._total} {self._unit}, about {left:.0f} s left"
            )


def with_progress(
    items: Iterable[Item], total: int, unit: str, every_seconds: float = 5.0
) -> Iterator[Item]:
    progress = Progress(total, unit, every_seconds)
    for item in items:
        yield item
        progress.advance()


@contextmanager
def signs_of_life(every_seconds: float = 30.0) -> Iterator[None]:
    """Report the time spent, for work that has no steps to count."""
    start, ended = time.monotonic(), threading.Event()

    def report() -> None:
        while not ended.wait(every_seconds):
            logging.getLogger(__name__).info(f"working for {time.monotonic() - start:.0f} s")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
