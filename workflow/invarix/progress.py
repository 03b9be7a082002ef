"""Progress as whole lines, which stay readable when several jobs share a terminal or a log."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


def with_progress(
    items: Iterable[Item], total: int, unit: str, every_seconds: float = 5.0
) -> Iterator[Item]:
    start = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - reported >= every_seconds and done < total:
            reported = now
            left = (now - start) / done * (total - done)
            logging.getLogger(__name__).info(f"{done} of {total} {unit}, about {left:.0f} s left")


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
