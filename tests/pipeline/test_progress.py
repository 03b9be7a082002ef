import logging
import time

from invarix.progress import signs_of_life, with_progress


def test_steps_are_counted_and_quick_work_is_silent(caplog):
    caplog.set_level(logging.INFO)
    assert list(with_progress("abc", 3, "folds")) == list("abc")
    assert not caplog.messages
    list(with_progress("abc", 3, "folds", every_seconds=0))
    assert [line.split(",")[0] for line in caplog.messages] == ["1 of 3 folds", "2 of 3 folds"]


def test_work_without_steps_reports_that_it_goes_on(caplog):
    caplog.set_level(logging.INFO)
    with signs_of_life(0.01):
        for _ in range(1000):
            if not caplog.messages:
                time.sleep(0.01)
    assert caplog.messages[0].startswith("working for")
