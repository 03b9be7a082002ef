import numpy as np
import pytest

from invarix.evaluation import panels
from invarix.evaluation.metrics import Target
from invarix.evaluation.performance import Performance


def calling(wrong, size=200):
    """Of alternating classes, with the first `wrong` samples miscalled."""
    codes = np.arange(size) % 2
    scores = (2.0 * codes - 1) * np.where(np.arange(size) < wrong, -1, 1)
    return Performance(codes, scores[None], None, Target(1, np.array([0.5, 0.5])))


def tables(within, abroad=None):
    def results(at):
        cohorts = {name: calling(abroad[at], 30) for name in "xyz"} if abroad else {}
        return panels.Tested(calling(within[at]), cohorts)

    sized = [({"genes": size}, results(at)) for at, size in enumerate((5, 10, 20))]
    return panels.panel_tables(sized, results(3))


def test_the_smallest_panel_that_is_not_shown_to_be_worse():
    rows, elsewhere = tables(within=[50, 12, 10, 10])
    assert [(row["worse"], row["smallest"]) for row in rows] == [
        ("yes", "no"),
        ("no", "yes"),
        ("no", "no"),
    ]
    assert [row["difference"] for row in rows] == pytest.approx([-0.2, -0.01, 0])
    assert not elsewhere


def test_small_cohorts_together_can_show_a_panel_to_be_worse():
    rows, elsewhere = tables(within=[10] * 4, abroad=[4, 4, 2, 2])
    assert [row["worse"] for row in elsewhere[:4]] == ["no", "no", "no", "yes"]
    assert elsewhere[3]["samples"] == 90
    assert [row["smallest"] for row in rows] == ["no", "no", "yes"]


def test_no_panel_may_be_good_enough():
    rows, _ = tables(within=[60, 50, 40, 10])
    assert {row["smallest"] for row in rows} == {"no"}
