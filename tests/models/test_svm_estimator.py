import numpy as np
import pytest
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from invarix import AutoClassifier, InvariantSVC
from invarix.models.registry import INVARIANCES, NORMS
from invarix.models.top_pairs import TopScoringPairs

SVMS = [InvariantSVC(norm, invariance) for norm in NORMS for invariance in INVARIANCES]


@parametrize_with_checks([*SVMS, TopScoringPairs(), AutoClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def cohort(seed, classes, samples=45, genes=30):
    random = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    return random.normal(5, 1, (samples, genes)) + random.normal(size=(classes, genes))[y], y


def distorted(X, invariance, random):
    factor, offset = random.uniform(0.01, 50, (len(X), 1)), random.uniform(-30, 30, (len(X), 1))
    return {
        "scale": factor * X,
        "shift": X + offset,
        "affine": factor * X + offset,
        "monotone": np.exp(factor * X / 50) + X**3 + offset,
    }[invariance]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("invariance", INVARIANCES[1:])
@pytest.mark.parametrize("norm", NORMS)
def test_each_class_keeps_its_predictions_under_its_change(norm, invariance, classes, seed):
    X, y = cohort(seed, classes)
    random = np.random.default_rng(seed)
    new = random.normal(5, 1.5, (200, X.shape[1]))
    model = InvariantSVC(norm, invariance).fit(X, y)
    assert len(set(model.predict(new))) > 1
    assert (model.predict(distorted(new, invariance, random)) == model.predict(new)).all()


@pytest.mark.parametrize("invariance", INVARIANCES[1:])
def test_the_standard_svm_does_not(invariance):
    X, y = cohort(0, 2)
    model = InvariantSVC().fit(X, y)
    changed = distorted(X, invariance, np.random.default_rng(0))
    assert (model.predict(changed) != model.predict(X)).any()


@pytest.mark.parametrize(
    ("C", "class_weight"), [(1.0, None), (1.0, "balanced"), (1.0, {0: 3.0}), (1e-4, None)]
)
def test_the_standard_svm_is_libsvms(C, class_weight):
    X, y = cohort(1, 2, genes=8)
    ours = InvariantSVC(C=C, class_weight=class_weight).fit(X, y)
    theirs = SVC(kernel="linear", C=C, class_weight=class_weight, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_an_intercept_that_no_sample_pins_lies_midway():
    model = InvariantSVC(C=1e-3).fit([[1.0], [2.0], [4.0], [5.0]], [0, 0, 1, 1])
    assert model.decision_function([[3.0]]) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("model", SVMS, ids=repr)
def test_more_classes_are_each_against_the_rest(model):
    X, y = cohort(2, 3)
    coefficients = model.fit(X, y).coef_
    for label, row in enumerate(coefficients):
        alone = model.fit(X, y == label)
        np.testing.assert_allclose(
            alone.decision_function(X), X @ alone.coef_[0] + alone.intercept_
        )
        np.testing.assert_allclose(row / row.max(), alone.coef_[0] / alone.coef_.max(), atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [{"norm": "l3"}, {"invariance": "Shift"}, {"C": 0}, {"class_weight": {"absent": 2.0}}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        InvariantSVC(**settings).fit(*cohort(0, 2))


@pytest.mark.parametrize("model", SVMS, ids=repr)
def test_a_sample_weight_counts_as_that_many_samples(model):
    X, y = cohort(3, 2)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = clone(model).set_params(C=0.05, class_weight="balanced")
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).decision_function(X)
    np.testing.assert_allclose(model.fit(X, y, weights).decision_function(X), repeated, atol=1e-6)


def test_sample_weights_are_libsvms():
    X, y = cohort(1, 2, genes=8)
    weights = np.random.default_rng(0).uniform(0.001, 0.2, len(y))
    ours, theirs = InvariantSVC().fit(X, y, weights), SVC(kernel="linear", tol=1e-9)
    expected = theirs.fit(X, y, weights).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=1e-3)
