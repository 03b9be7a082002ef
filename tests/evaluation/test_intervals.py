import numpy as np
import pytest
from scipy import stats

from invarix.evaluation import intervals


@pytest.mark.parametrize(("right", "size"), [(0, 10), (20, 40), (31, 40), (40, 40)])
def test_a_shares_interval_is_wilsons_however_often_a_subject_is_measured(right, size):
    expected = stats.binomtest(right, size).proportion_ci(method="wilson")
    hits, subjects = np.arange(size) < right, np.arange(size)
    assert intervals.share(hits, subjects)[1:] == pytest.approx(expected, abs=1e-6)
    assert intervals.share(hits.repeat(3), subjects.repeat(3))[1:] == pytest.approx(expected, 1e-6)


def test_joined_margins_give_newcombes_interval_for_a_difference():
    # Newcombe 1998, Statistics in Medicine 17:873, table II, method 10: 56/70 less 48/80.
    first, second = intervals.wilson(56 / 70, 70), intervals.wilson(48 / 80, 80)
    expected = pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert intervals.function_of(np.subtract, first, second) == expected
    assert 2 * np.array(intervals.mean_of([first, intervals.wilson(32 / 80, 80)])) - 1 == expected


def test_a_faultless_auc_of_few_samples_is_not_certain():
    few, many = intervals.area(1.0, 5, 5), intervals.area(1.0, 50, 50)
    assert 0.5 < few.low < 0.75 < 0.95 < many.low < many.high == 1
