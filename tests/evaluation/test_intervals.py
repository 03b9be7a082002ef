import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from invarix.evaluation.intervals import _areas, intervals


@pytest.mark.parametrize("right", [20, 31, 40])
def test_the_accuracys_interval_is_jeffreys(right):
    codes = np.arange(40) % 2
    scores = (2.0 * codes - 1) * np.where(np.arange(40) < right, 1, -1)
    expected = stats.beta(right + 0.5, 40 - right + 0.5).ppf([0.025, 0.975])
    assert intervals(codes, scores, None, 0)["accuracy"] == pytest.approx(expected, abs=0.015)
    tripled = intervals(np.tile(codes, 3), np.tile(scores, 3), np.tile(np.arange(40), 3), 0)
    assert tripled["accuracy"] == pytest.approx(expected, abs=0.015)


def test_intervals_cover_the_true_rates():
    random, codes = np.random.default_rng(0), (np.arange(34) >= 9).astype(np.intp)
    truth = {"balanced_accuracy": stats.norm.cdf(1), "auc": stats.norm.cdf(np.sqrt(2))}
    found = [intervals(codes, random.normal(2 * codes - 1), None, seed) for seed in range(100)]
    for name, rate in truth.items():
        assert np.mean([one[name][0] <= rate <= one[name][1] for one in found]) >= 0.9


def test_the_weighted_auc_is_scikit_learns():
    random = np.random.default_rng(0)
    positive, scores = random.random(50) < 0.4, random.integers(0, 6, 50).astype(float)
    weights = random.exponential(size=(3, 50))
    expected = [roc_auc_score(positive, scores, sample_weight=row) for row in weights]
    np.testing.assert_allclose(_areas(weights, positive, scores), expected)
