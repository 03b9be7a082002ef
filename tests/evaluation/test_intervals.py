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


@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_the_effective_size_is_the_one_that_a_mean_of_like_samples_has(correlation):
    random, subjects = np.random.default_rng(0), np.arange(600).repeat(1 + np.arange(600) % 3)
    values = np.sqrt(correlation) * random.normal(size=(2000, 600))[:, subjects]
    values += np.sqrt(1 - correlation) * random.normal(size=values.shape)
    alike = np.mean([intervals.likeness_within(cohort, subjects) for cohort in values[:20]])
    assert alike == pytest.approx(correlation, abs=0.04)
    size = intervals.effective_size(subjects, alike=alike)
    assert size == pytest.approx(1 / values.mean(axis=1).var(), rel=0.1)


def test_joined_margins_give_newcombes_interval_for_a_difference():
    # Newcombe 1998, Statistics in Medicine 17:873, table II, method 10: 56/70 less 48/80.
    first, second = intervals.wilson(56 / 70, 70), intervals.wilson(48 / 80, 80)
    expected = pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert intervals.function_of(np.subtract, first, second) == expected
    assert 2 * np.array(intervals.mean_of([first, intervals.wilson(32 / 80, 80)])) - 1 == expected


def test_a_faultless_auc_of_few_samples_is_not_certain():
    few, many = intervals.area(1.0, 5, 5), intervals.area(1.0, 50, 50)
    assert 0.5 < few.low < 0.75 < 0.95 < many.low < many.high == 1
