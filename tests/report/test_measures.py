import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from invarix.report.cohort_figures import (
    PCA_FEATURES,
    PERCENTILES,
    principal_components,
    sample_percentiles,
)
from invarix.report.figures import mean_roc


@pytest.mark.parametrize("decimals", [0, 6])
def test_the_area_under_the_drawn_curve_is_the_mean_auc(decimals):
    random = np.random.default_rng(1)
    positive = np.arange(53) < 20
    scores = (random.normal(size=(4, 53)) + positive).round(decimals)
    x, y = mean_roc(positive, scores)
    expected = np.mean([roc_auc_score(positive, repeat) for repeat in scores])
    assert np.trapezoid(y, x) == pytest.approx(expected, abs=0.002)


def test_percentiles_leave_out_missing_values():
    X = np.random.default_rng(2).normal(size=(6, 101))
    X[X > 1] = np.nan
    assert sample_percentiles(X) == pytest.approx(np.nanpercentile(X, PERCENTILES, axis=1).T)


def test_components_match_scikit_learns(golub_train):
    X, _ = golub_train
    chosen = X[:, np.argsort(-X.var(axis=0))[:PCA_FEATURES]]
    peer = PCA(2, svd_solver="full").fit(chosen)
    coordinates, shares = principal_components(X)
    assert np.abs(coordinates) == pytest.approx(np.abs(peer.transform(chosen)))
    assert shares == pytest.approx(peer.explained_variance_ratio_)
