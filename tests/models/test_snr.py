import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from invarix.classifiers.wrapper import ForwardWrapper
from invarix.evaluation.cross_validation import cross_predict, fit_folds
from invarix.evaluation.splits import make_splits
from invarix.models.filters import (
    OnSNRPairs,
    SNRSelector,
    moments_of_folds,
    signed_snr,
    snr_pairs,
)
from invarix.models.fisher import FisherDiscriminant
from invarix.models.learner import Task
from invarix.models.predictors import predicted_codes
from invarix.models.registry import FAMILIES, SVMS, build_classifier
from invarix.models.voting import InnovativeVoting, WeightedVoting

XI_MODELS = [
    {"model": "weighted-voting"},
    {"model": "fisher"},
    {"model": "iwv"},
    {"model": "wrapper"},
    {"model": "weighted-voting", "pairs": 10},
    {"model": "fisher", "pairs": 10},
    {"model": "svm-l2-shift", "pairs": 10},
]


def cohort(classes=2, samples=36, genes=60, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    effects = random.normal(size=(classes, genes)) * (np.arange(genes) < 20)
    return random.normal(8, 1, (samples, genes)) + 1.5 * effects[y], y


@parametrize_with_checks(
    [
        SNRSelector(1),
        WeightedVoting(),
        FisherDiscriminant(),
        FisherDiscriminant(shrinkage=0),
        InnovativeVoting(),
        ForwardWrapper(),
        OnSNRPairs(WeightedVoting(), 1),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_snr_follows_its_formula(offset):
    X, y = cohort()
    first, second = X[y == 1], X[y == 0]
    expected = (first.mean(0) - second.mean(0)) / (first.std(0, ddof=1) + second.std(0, ddof=1))
    np.testing.assert_allclose(signed_snr(X + offset, y), expected, atol=1e-12 + offset * 1e-15)


def test_snr_of_folds_is_exactly_that_of_each_fold():
    X, y = cohort()
    trains = [train for train, _ in make_splits(y, None, 6, 4, 0)]
    alone = [signed_snr(X[train], y[train]) for train in trains]
    together = [moments.snr for moments in moments_of_folds(X, y, trains)]
    np.testing.assert_array_equal(together, alone)


def test_constant_gene_is_last_and_perfect_gene_first():
    X, y = cohort()
    X[:, 30], X[:, 31] = 0.1, 0.1 + 0.2 * y
    snr = signed_snr(X, y)
    assert snr[30] == 0
    assert np.isfinite(snr[31])
    assert snr.argmax() == 31


def test_pairs_alternate_break_ties_by_position_and_never_repeat():
    assert snr_pairs(np.array([1.0, -2, 3, 3, -2, 0]), 2).tolist() == [2, 1, 3, 4]
    assert snr_pairs(np.zeros(5), 2).tolist() == [0, 1, 2, 3]
    assert snr_pairs(np.array([1.0, 2, 3]), 9).tolist() == [2, 0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_fewer_pairs_are_a_prefix_of_more(seed):
    snr = np.random.default_rng(seed).integers(-2, 3, 21).astype(float)
    for pairs in range(1, 12):
        assert snr_pairs(snr, pairs).tolist() == snr_pairs(snr, 12)[: 2 * pairs].tolist()


@pytest.mark.parametrize("pairs", [0, -1, 2.5, "3"])
def test_impossible_counts_are_refused(pairs):
    with pytest.raises(ValueError, match="pairs must be a whole number"):
        SNRSelector(pairs).fit(*cohort())


def test_selection_inside_the_fold_equals_a_pipeline():
    X, y = cohort()
    splits = make_splits(y, None, 4, 1, 0)
    ours = cross_predict(OnSNRPairs(FisherDiscriminant(), 4), X, y, splits)
    piped = cross_predict(make_pipeline(SNRSelector(4), FisherDiscriminant()), X, y, splits)
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(piped), atol=1e-9)


def test_each_class_gets_its_own_genes():
    X, y = cohort(classes=3)
    scores = OnSNRPairs(WeightedVoting(), 2).fit(X, y).decision_function(X)
    for label in range(3):
        alone = make_pipeline(SNRSelector(2), WeightedVoting()).fit(X, y == label)
        np.testing.assert_allclose(scores[:, label], alone.decision_function(X), atol=1e-9)


def test_a_foreign_classifier_is_sent_to_the_selector():
    with pytest.raises(TypeError, match="SNRSelector"):
        OnSNRPairs(LogisticRegression()).fit(*cohort())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", [family.examples[0] for family in FAMILIES])
def test_every_model_takes_pairs(model, classes):
    X, y = cohort(classes)
    named = {"estimator": "sklearn.svm.SVC"} if model == "sklearn" else {}
    fitted = build_classifier({"model": model, "pairs": 3, **named}).fit(X, y)
    assert set(fitted.predictor_.columns) <= set(SNRSelector(3).fit(X, y).selected_)
    assert model == "majority" or fitted.score(X, y) > 0.8


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("invariance", ["scale", "shift", "affine", "monotone"])
def test_selection_keeps_invariance(invariance, norm, classes):
    fitted = build_classifier({"model": f"svm-{norm}-{invariance}", "pairs": 4})
    fitted.fit(*cohort(classes))
    random = np.random.default_rng(1)
    X = random.normal(8, 2, (200, 60))
    a, c = random.uniform(0.05, 20, (200, 1)), random.uniform(-50, 50, (200, 1))
    changed = {"scale": a * X, "shift": X + c, "affine": a * X + c, "monotone": np.exp(a * X / 9)}
    assert len(set(fitted.predict(X))) == classes
    np.testing.assert_array_equal(fitted.predict(changed[invariance]), fitted.predict(X))


@pytest.mark.parametrize("model", XI_MODELS, ids=str)
def test_held_out_samples_change_no_model(model):
    X, y = cohort()
    train, test = make_splits(y, None, 4, 1, 0)[0]
    other_X, other_y = X.copy(), y.copy()
    other_X[test], other_y[test] = -100 * X[test], 1 - y[test]
    first, second = (
        next(fit_folds(build_classifier(model), Task.from_labels(*data), [train])).scores(X)
        for data in ((X, y), (other_X, other_y))
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "model", XI_MODELS + [{"model": name} for name in (*SVMS, "knn-3", "forest-10")], ids=str
)
def test_shuffled_labels_score_at_chance(model, golub_train):
    X, labels = golub_train[0][:, ::6], golub_train[1]
    random, balanced = np.random.default_rng(0), []
    for repeat in range(20):
        y = random.permutation(labels == labels[0]).astype(int)
        splits = make_splits(y, None, 5, 1, repeat)
        called = predicted_codes(
            np.concatenate(cross_predict(build_classifier(model), X, y, splits))
        )
        truth = y[np.concatenate([test for _, test in splits])]
        balanced += [np.mean(called[truth == label] == label) for label in (0, 1)]
    assert np.mean(balanced) == pytest.approx(0.5, abs=0.06)  # three standard errors


@pytest.mark.parametrize("model", XI_MODELS[:-1], ids=str)
def test_awkward_genes_and_tiny_classes_are_safe(model):
    X, y = cohort()
    X[:, 25:30], X[:, 30:35] = 7.3, X[:, :5]
    with np.errstate(all="raise"):
        for rows in (2, 4, 36):
            assert build_classifier(model).fit(X[:rows], y[:rows]).score(X[:rows], y[:rows]) > 0.9
        constant = build_classifier(model).fit(np.ones_like(X), y)
    assert not constant.decision_function(X).any()
