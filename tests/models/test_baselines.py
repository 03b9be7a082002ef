"""The elastic net, shrunken centroids and named estimators, against scikit-learn used directly."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from invarix import cross_predict
from invarix.classifiers import tuned
from invarix.classifiers.logistic_path import LogisticPath
from invarix.errors import InputError
from invarix.evaluation.splits import make_splits
from invarix.models.learner import Task
from invarix.models.registry import ModelSpec, build_classifier

TUNED = ["elastic-net", "shrunken-centroids"]


def cohort(seed, classes=2, samples=48, genes=60):
    """The first class holds half of the samples or more, and each class has three raised genes."""
    random = np.random.default_rng(seed)
    y = np.maximum(np.arange(samples) % (classes + 1) - 1, 0)
    X = random.normal(size=(samples, genes))
    X[:, :9] += 2 * (y[:, None] == np.arange(9) // 3)
    return X * np.linspace(1.3, 0.7, genes) + 7, y


def named(estimator, **params):
    return build_classifier({"model": "sklearn", "estimator": estimator, "params": params})


@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
def test_the_path_reaches_the_optimum_of_saga(l1_ratio):
    X, y = cohort(0)
    shares = 0.5 / np.bincount(y)[y]
    sds = np.sqrt(shares @ (X - shares @ X) ** 2)
    Z, penalties = (X - shares @ X) / sds, np.geomspace(0.3, 0.02, 8)
    *_, rule = LogisticPath(X, y, shares).rules(penalties, l1_ratio)
    saga = LogisticRegression(
        C=1 / (len(y) * penalties[-1]), l1_ratio=l1_ratio, solver="saga", tol=1e-7, max_iter=10**5
    ).fit(Z, y, len(y) * shares)
    assert rule.columns.tolist() == np.flatnonzero(saga.coef_[0]).tolist()
    np.testing.assert_allclose(rule.scores(X), saga.decision_function(Z), atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_centroids_are_those_that_scikit_learn_shrinks(classes):
    X, y = cohort(1, classes)
    theirs = NearestCentroid(shrink_threshold=1.2).fit(X, y)
    spreads = theirs.within_class_std_dev_ + np.median(theirs.within_class_std_dev_)
    expected = -(((X[:, None] - theirs.centroids_) / spreads) ** 2).sum(axis=2) / 2
    scores = tuned.Centroids(X, y).discriminants(1.2).scores(X)
    np.testing.assert_allclose(np.diff(scores), np.diff(expected), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", TUNED)
def test_tuning_finds_the_signal_in_every_class(model, classes):
    fitted = build_classifier(model).fit(*cohort(2, classes, genes=300))
    X, y = cohort(3, classes, samples=300, genes=300)
    assert (np.bincount(y, fitted.predict(X) == y) / np.bincount(y)).min() > 0.8
    assert len(fitted.predictor_.columns) < 150


@pytest.mark.parametrize("model", TUNED)
def test_tuning_sees_no_held_out_sample(model):
    X, y = cohort(4)
    train, test = make_splits(y, None, 4, 1, 0)[0]
    (scores,) = cross_predict(build_classifier(model), X, y, [(train, test)])
    alone = build_classifier(model).fit(X[train], y[train])
    np.testing.assert_array_equal(scores, alone.decision_function(X[test]))


def test_inner_folds_keep_a_group_together():
    X, y = cohort(5)
    groups = np.arange(len(y)) % 12
    for train, test in tuned._inner_splits(Task.from_labels(X, y, groups), 0):
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("model", TUNED)
def test_constant_genes_and_a_class_of_one_still_fit(model):
    X, y = np.c_[np.ones(4), [0.0, 0.1, 0.2, 5]], [0, 0, 0, 1]
    assert build_classifier(model).fit(X, y).predict(X).tolist() == y
    assert np.isfinite(build_classifier(model).fit(X[:, :1], y).decision_function(X[:, :1])).all()


def test_shrunken_centroids_follow_scikit_learns_conventions():
    check_estimator(tuned.ShrunkenCentroids())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "direct", [SVC(C=3.0), GaussianNB(), KNeighborsClassifier(2)], ids=lambda e: type(e).__name__
)
def test_a_named_estimator_calls_as_it_does_alone(direct, classes):
    (X, y), (new, _) = cohort(6, classes), cohort(7, classes)
    package = ".".join(type(direct).__module__.split(".")[:2])
    ours = named(f"{package}.{type(direct).__name__}", **direct.get_params())
    assert (ours.fit(X, y).predict(new) == direct.fit(X, y).predict(new)).all()


def test_a_named_estimator_is_seeded_and_weighs_classes_by_label():
    X, y = cohort(8)
    forest = named("sklearn.ensemble.RandomForestClassifier", n_estimators=3)
    assert (forest.fit(X, y).decision_function(X) == forest.fit(X, y).decision_function(X)).all()
    ours = named("sklearn.svm.SVC", class_weight={"b": 9}).fit(X, np.array(["a", "b"])[y])
    expected = SVC(class_weight={1: 9}).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), expected)


@pytest.mark.parametrize(
    "name", ["os.getcwd", "numpy.zeros", "sklearn.svm.SVR", "sklearn.svm.SVD", "numpy.__main__.A"]
)
def test_only_classifier_classes_are_accepted(name):
    with pytest.raises(InputError, match="is not a scikit-learn classifier"):
        named(name).fit(*cohort(0))


def test_mistakes_in_an_entry_are_named():
    with pytest.raises(InputError, match="needs an `estimator`"):
        ModelSpec.of("sklearn")
    with pytest.raises(InputError, match="No module named 'absent'"):
        named("absent.Classifier").fit(*cohort(0))
    with pytest.raises(InputError, match="kernal"):
        named("sklearn.svm.SVC", kernal="rbf").fit(*cohort(0))
