"""Each SVM's objective against an independent solver's."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import svm_oracles
from invarix import InvariantSVC, cross_predict
from invarix.errors import CertificateError, InputError
from invarix.models.registry import INVARIANCES, NORMS, ModelSpec
from invarix.models.svm import l1, l2

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
LINEAR = INVARIANCES[:4]


def generated(kind, genes):
    random = np.random.default_rng(sum(kind.encode()))
    samples = 90 if kind in ("more samples than genes", "not separable") else 30
    genes = 6 if samples == 90 else genes
    y = np.arange(samples) % 3 == 0
    signal = 0.3 if kind == "not separable" else 1.0
    X = random.normal(size=(samples, genes)) + signal * np.outer(y, random.normal(size=genes))
    X = 0.5 * X + random.uniform(3, 12, genes)
    if kind == "raw intensities":
        X = 2**X - 100
    if kind == "counts":
        X = random.poisson(np.exp((X - 3) * 1.5)).clip(max=1e6).astype(float)
    if kind == "duplicate samples":
        X[3], X[2], X[7] = X[0], X[1], X[6]  # the last two have opposite labels
    if kind == "constant genes":
        X[:, ::3], X[:, 1] = 5.0, 0.0
    return X, y


KINDS = [
    "log arrays",
    "raw intensities",
    "counts",
    "more samples than genes",
    "duplicate samples",
    "constant genes",
    "not separable",
]


def assert_optimal(X, y, norm, invariance, C=1.0, class_weight=None, solver="auto"):
    model = InvariantSVC(norm, invariance, C, class_weight, solver).fit(X, y)
    signs = np.where(y == model.classes_[1], 1.0, -1.0)
    costs = np.full(len(y), C)
    if class_weight:
        costs *= len(y) / (2 * np.where(signs > 0, (signs > 0).sum(), (signs < 0).sum()))
    found = svm_oracles.objective(model, X, signs, costs)
    best = svm_oracles.optimum(X, signs, costs, norm, invariance)
    assert found == pytest.approx(best, rel=1e-6, abs=0)
    assert model.objective_[0] == pytest.approx(found, rel=1e-7, abs=0)
    weights = model.coef_[0]
    if invariance in ("scale", "affine", "monotone"):
        assert model.intercept_[0] == 0
    if invariance in ("shift", "affine", "monotone"):
        assert abs(weights.sum()) <= 1e-9 * np.abs(weights).sum()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("invariance", INVARIANCES)
@pytest.mark.parametrize("norm", NORMS)
def test_the_objective_is_the_optimum(norm, invariance, kind):
    assert_optimal(*generated(kind, 25 if invariance == "monotone" else 1100), norm, invariance)


@pytest.mark.parametrize("C", [1e-4, 0.05, 100.0])
@pytest.mark.parametrize("invariance", INVARIANCES)
@pytest.mark.parametrize("norm", NORMS)
def test_class_weights_and_other_costs(norm, invariance, C):
    X, y = generated("log arrays", 25 if invariance == "monotone" else 80)
    assert_optimal(X, y, norm, invariance, C, "balanced")


@pytest.mark.parametrize("invariance", LINEAR)
@pytest.mark.parametrize("norm", NORMS)
def test_real_log_arrays(golub_train, norm, invariance):
    assert_optimal(*golub_train, norm, invariance)


@pytest.mark.parametrize("invariance", LINEAR)
@pytest.mark.parametrize("norm", NORMS)
def test_real_raw_intensities(shared_cohort, norm, invariance):
    X, y = shared_cohort("shipp")
    assert_optimal(X[:, ::3], y, norm, invariance)


@pytest.mark.parametrize("signal", [0.0, 1.0])
@pytest.mark.parametrize("norm", NORMS)
def test_the_pair_is_the_brute_force_pair_across_tiles(norm, signal):
    random = np.random.default_rng(3)
    y = np.arange(21) % 2
    X = np.round(random.normal(size=(21, 140)) + signal * np.outer(y, random.normal(size=140)), 1)
    X[:, 130:] = X[:, :10]
    model = InvariantSVC(norm, "monotone").fit(X, y)
    _, pair = svm_oracles.brute_force(X, 2.0 * y - 1, np.ones(21), norm)
    assert tuple(model.predictor_.columns) == pair


def test_where_no_slope_pays_the_widest_pair_still_decides():
    X = 1e-3 * np.array([[1.0, 2, 0], [1, 3, 0], [1, 0, 2], [1, 0, 4]])
    model = InvariantSVC("l1", "monotone").fit(X, [1, 1, 0, 0])
    assert tuple(model.predictor_.columns) == (1, 2)
    assert model.objective_[0] == 4
    assert model.predict(X).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("invariance", LINEAR)
def test_osqp_alone_reaches_the_optimum(monkeypatch, invariance, kind):
    monkeypatch.delattr(l2, "block_steps")
    monkeypatch.delattr(l2, "single_steps")
    assert_optimal(*generated(kind, 200), "l2", invariance, solver="osqp")


def test_osqp_gives_the_same_folds(golub_train):
    X, y = golub_train
    splits = list(StratifiedKFold(5).split(X, y))
    ours, osqp = (
        np.concatenate(cross_predict(InvariantSVC("l2", "shift", solver=solver), X, y, splits))
        for solver in ("auto", "osqp")
    )
    np.testing.assert_allclose(osqp, ours, atol=1e-6)


def test_an_unproven_osqp_fit_is_an_error(monkeypatch):
    monkeypatch.setattr(l2, "_OSQP_ITERATIONS", 1)
    with pytest.raises(CertificateError, match="leave out `solver`"):
        InvariantSVC(solver="osqp").fit(*generated("log arrays", 80))


@pytest.mark.parametrize("model", ["svm-l1-none", "svm-l2-monotone"])
def test_osqp_is_refused_where_it_does_not_apply(model):
    with pytest.raises(InputError, match=f"Leave it out for {model}"):
        ModelSpec.of({"model": model, "solver": "osqp"})
    with pytest.raises(ValueError, match="fits only svm-l2-none"):
        InvariantSVC(*model.split("-")[1:], solver="osqp").fit(*generated("log arrays", 80))


def test_single_steps_take_over_when_block_steps_fail(monkeypatch):
    monkeypatch.setattr(l2, "block_steps", lambda *_: False)
    assert_optimal(*generated("log arrays", 80), "l2", "shift")


def test_an_unproven_l2_fit_is_an_error(monkeypatch):
    monkeypatch.setattr(l2, "block_steps", lambda *_: False)
    monkeypatch.setattr(l2, "single_steps", lambda X, *_: (X[0], np.zeros(len(X))))
    with pytest.raises(CertificateError, match="duality gap"):
        InvariantSVC().fit(*generated("log arrays", 80))


def test_an_unproven_l1_fit_is_an_error(monkeypatch):
    monkeypatch.setattr(l1, "pivot_to_optimum", lambda *_: 0)
    with pytest.raises(CertificateError, match="duality gap"):
        InvariantSVC("l1").fit(*generated("log arrays", 80))


@pytest.mark.parametrize("C", [10.0, 1000.0])
@pytest.mark.parametrize("invariance", LINEAR)
def test_l1_fits_raw_counts_of_few_genes(invariance, C):
    random = np.random.default_rng(1)
    X = random.poisson(np.exp(random.uniform(2, 14, 30) + random.normal(0, 2, (120, 30))))
    assert_optimal(X.astype(float), np.arange(120) % 2, "l1", invariance, C)


@pytest.mark.parametrize("invariance", LINEAR)
def test_l1_fits_many_samples_at_a_huge_cost(invariance):
    X = np.random.default_rng(4).normal(size=(3000, 5)) + np.array([6, 9, 12, 8, 10])
    assert_optimal(X, np.arange(3000) % 2, "l1", invariance, 1e5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("invariance", LINEAR)
def test_l1_loses_nothing_by_setting_samples_aside(monkeypatch, invariance, kind):
    for name, value in (("_MANY_SAMPLES", 0), ("_NEW_SAMPLES", 2), ("_SAMPLES_PER_GENE", 0)):
        monkeypatch.setattr(l1, name, value)
    monkeypatch.delattr(l1.L1Solver, "_from_zero")
    assert_optimal(*generated(kind, 40), "l1", invariance, class_weight="balanced")


@pytest.mark.parametrize("invariance", ["none", "affine"])
def test_l1_folds_of_many_samples_are_those_of_the_whole_programme(monkeypatch, invariance):
    random, y = np.random.default_rng(0), np.arange(800) % 8 == 0
    X = random.normal(size=(800, 60)) + np.outer(y, random.normal(0, 0.6, 60))
    X[random.random(X.shape) < 0.02] = np.nan
    splits = list(StratifiedKFold(5).split(X, y))
    quick = cross_predict(InvariantSVC("l1", invariance), X, y, splits)
    monkeypatch.setattr(l1, "_MANY_SAMPLES", len(y))
    whole = cross_predict(InvariantSVC("l1", invariance), X, y, splits)
    np.testing.assert_allclose(quick, whole, atol=1e-7)


@pytest.mark.parametrize("twins", [0, 20])
@pytest.mark.parametrize("invariance", LINEAR)
def test_block_steps_settle_hundreds_of_free_samples(monkeypatch, invariance, twins):
    monkeypatch.delattr(l2, "single_steps")
    X, y = np.random.default_rng(0).normal(8, 1, (420, 2000)), np.arange(420) % 2
    X[:twins] = X[100 : 100 + twins]
    model = InvariantSVC("l2", invariance).fit(X, y)
    margins = (2 * y - 1) * model.decision_function(X)
    assert np.isclose(margins, 1).sum() > 300
    if invariance == "none":
        libsvm = SVC(kernel="linear", tol=1e-7).fit(X - 8, y)
        np.testing.assert_allclose(model.coef_, libsvm.coef_, atol=1e-6)
