import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict

from invarix import AutoClassifier, InvariantSVC, cross_predict
from invarix.models.registry import INVARIANCES, NORMS
from invarix.models.top_pairs import TopScoringPairs

SVMS = [InvariantSVC(norm, invariance) for norm in NORMS for invariance in INVARIANCES]
MODELS = [*SVMS, TopScoringPairs(3), AutoClassifier()]


def folds(y, count=5, repeats=1):
    splitter = RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=0)
    return list(splitter.split(y, y))


def awkward_cohort(seed):
    """Few or many genes, on several scales, with ties, twins and sometimes no signal."""
    random = np.random.default_rng(seed)
    samples, genes = random.choice([20, 50]), random.choice([3, 40, 300])
    y = np.arange(samples) % random.choice([2, 3, 4]) % random.choice([2, 3])
    X = random.normal(size=(samples, genes))
    X += random.choice([0, 1]) * np.outer(y, random.normal(size=genes))
    X = [X + 7, np.round(X), np.round(np.exp(X + random.uniform(0, 11, genes)))][seed % 3]
    X[:, -1], X[-1] = X[:, 0], X[-7]
    return X, y


def assert_as_if_alone(model, X, y, splits):
    for scores, (train, test) in zip(cross_predict(model, X, y, splits), splits, strict=True):
        alone = clone(model).fit(X[train], y[train]).decision_function(X[test])
        np.testing.assert_allclose(scores, alone, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_real_folds_are_as_if_fitted_alone(model, golub_train):
    assert_as_if_alone(model, *golub_train, folds(golub_train[1]))


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("model", SVMS, ids=repr)
def test_awkward_folds_are_as_if_fitted_alone(model, seed):
    X, y = awkward_cohort(seed)
    weighted = clone(model).set_params(class_weight="balanced" if seed % 2 else None)
    assert_as_if_alone(weighted, X, y, folds(y, 4))


@pytest.mark.parametrize("invariance", ["none", "affine"])
def test_large_cohorts_are_as_if_fitted_alone(invariance):
    random = np.random.default_rng(0)
    y = np.arange(300) % 2
    assert_as_if_alone(InvariantSVC("l2", invariance), random.normal(5, 1, (300, 900)), y, folds(y))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_held_out_labels_change_no_score(model, seed):
    X, y = awkward_cohort(seed)
    splits = folds(y, 5)
    test = splits[0][1]
    changed = y.copy()
    changed[test] = (y[test] + 1) % (y.max() + 1)
    before, after = (cross_predict(model, X, labels, splits)[0] for labels in (y, changed))
    np.testing.assert_allclose(after, before, rtol=1e-9, atol=1e-9)


def test_missing_values_are_filled_from_the_training_rows():
    X, y = awkward_cohort(0)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    splits = folds(y)
    for scores, (train, test) in zip(
        cross_predict(InvariantSVC(), X, y, splits), splits, strict=True
    ):
        filled = np.where(np.isnan(X), np.nanmean(X[train], axis=0), X)
        alone = InvariantSVC().fit(filled[train], y[train]).decision_function(filled[test])
        np.testing.assert_allclose(scores, alone, atol=1e-8)


def test_other_estimators_are_fitted_fold_by_fold(golub_train):
    X, y = golub_train
    splits = folds(y)
    expected = cross_val_predict(RidgeClassifier(), X, y, cv=splits, method="decision_function")
    for scores, (_, test) in zip(
        cross_predict(RidgeClassifier(), X, y, splits), splits, strict=True
    ):
        np.testing.assert_allclose(scores, expected[test])


def test_a_training_set_without_a_class_is_refused():
    with pytest.raises(ValueError, match="no sample of class 'b'"):
        cross_predict(InvariantSVC(), np.eye(4), list("aabb"), [([0, 1], [2, 3])])
