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
from invarix.report.wording import median_or_counts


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


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "unknown", "999"])
@pytest.mark.parametrize("unit", ["", " years"])
def test_ages_as_people_save_them_give_a_median(gap, unit):
    ages = [f"{age}{unit}" for age in range(20, 65, 5)]
    assert median_or_counts([gap, *ages]) == "median 40 (20 to 60), 1 unknown"


def test_other_fields_are_counted():
    assert median_or_counts(["f", "NA", "f", ""]) == "f (n = 2) and unknown (n = 2)"
    mixed_units = [*(f"{age} years" for age in range(1, 9)), "6 months"]
    assert "median" not in median_or_counts(mixed_units)


def test_components_of_more_samples_than_features_are_scikit_learns():
    X = np.random.default_rng(0).normal(size=(300, 12)) * np.arange(1, 13)
    peer = PCA(2, svd_solver="full").fit(X)
    coordinates, shares = principal_components(X)
    np.testing.assert_allclose(np.abs(coordinates), np.abs(peer.transform(X)), atol=1e-9)
    np.testing.assert_allclose(shares, peer.explained_variance_ratio_)
