import logging
import time
from types import SimpleNamespace

from invarix import progress
from invarix.progress import signs_of_life, with_progress


def test_steps_are_counted_and_quick_work_is_silent(caplog):
    caplog.set_level(logging.INFO)
    assert list(with_progress("abc", 3, "folds")) == list("abc")
    assert not caplog.messages
    list(with_progress("abc", 3, "folds", every_seconds=0))
    assert [line.split(",")[0] for line in caplog.messages] == ["2 of 3 folds"]


def test_a_slow_first_step_does_not_swell_the_time_left(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    clock = iter([0, 600, 610])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    steps = progress.Progress(10, "folds")
    steps.advance()
    steps.advance()
    assert caplog.messages == ["2 of 10 folds, about 80 s left"]


def test_work_without_steps_reports_that_it_goes_on(caplog):
    caplog.set_level(logging.INFO)
    with signs_of_life(0.01):
        for _ in range(1000):
            if not caplog.messages:
                time.sleep(0.01)
    assert caplog.messages[0].startswith("working for")
