from dataclasses import asdict

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.special import log_softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from invarix.classifiers import autoencoder as training
from invarix.classifiers.autoencoder import StackedAutoencoder, principal_basis
from invarix.classifiers.forest import RandomForest
from invarix.classifiers.majority import MajorityClass
from invarix.classifiers.neighbours import NearestNeighbours
from invarix.errors import InputError
from invarix.evaluation.cross_validation import cross_predict, fit_folds
from invarix.models.learner import Task
from invarix.models.predictors import predicted_codes
from invarix.models.reference_predictors import ForestPredictor

MODELS = [NearestNeighbours(3), RandomForest(8), StackedAutoencoder(64), MajorityClass()]


def blobs(classes, samples=45, genes=30, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    return random.normal(size=(samples, genes)) + random.normal(0, 0.5, (classes, genes))[y], y


def folds(y, count=5):
    return list(StratifiedKFold(count, shuffle=True, random_state=0).split(y, y))


def as_scores(shares):
    return shares[:, 1] - shares[:, 0] if shares.shape[1] == 2 else shares


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_is_a_scikit_learn_estimator(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fold_depends_on_its_training_rows_alone(model, classes):
    X, y = blobs(classes)
    splits = folds(y)
    train, test = splits[3]
    alone = model.fit(X[train], y[train])
    scores = cross_predict(model, X, y, splits)[3]
    np.testing.assert_array_equal(scores, alone.decision_function(X[test]))
    np.testing.assert_array_equal(scores[2:3], alone.decision_function(X[test[2:3]]))


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_neighbours_vote_as_scikit_learns(golub_train, k):
    for X, y in (golub_train, blobs(3)):
        splits = folds(y)
        ours = cross_predict(NearestNeighbours(k), X, y, splits)
        for scores, (train, test) in zip(ours, splits, strict=True):
            peer = KNeighborsClassifier(k).fit(X[train], y[train])
            np.testing.assert_allclose(scores, as_scores(peer.predict_proba(X[test])), atol=1e-12)
            assert list(peer.classes_[predicted_codes(scores)]) == list(peer.predict(X[test]))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_neighbours_are_exact_with_ties_and_cancellation(offset):
    random = np.random.default_rng(1)
    X, y = random.integers(0, 3, (60, 4)).astype(float), random.integers(0, 2, 60)
    train, test = np.arange(40), np.arange(40, 60)
    distances = ((X[test, None] - X[train]) ** 2).sum(axis=2)
    expected = 2 * y[np.argsort(distances, kind="stable")[:, :3]].mean(axis=1) - 1
    model = NearestNeighbours(3).fit(X[train] + offset, y[train])
    np.testing.assert_allclose(model.decision_function(X[test] + offset), expected)
    np.testing.assert_allclose(cross_predict(model, X + offset, y, [(train, test)])[0], expected)


def test_more_neighbours_than_samples_are_refused():
    with pytest.raises(InputError, match="1 to 45 neighbours"):
        NearestNeighbours(46).fit(*blobs(2))


def test_forest_is_scikit_learns(golub_train):
    conflicting = np.repeat(np.eye(4), 6, axis=0), np.arange(24) // 2 % 2
    for X, y in (golub_train, blobs(3), conflicting):
        train, test = folds(y, 2)[0]
        ours = RandomForest(20, random_state=7).fit(X[train], y[train])
        peer = RandomForestClassifier(20, random_state=7).fit(X[train], y[train])
        expected = as_scores(peer.predict_proba(X[test]))
        np.testing.assert_allclose(ours.decision_function(X[test]), expected, atol=1e-12)
        assert list(ours.predict(X[test])) == list(peer.predict(X[test]))


def test_joined_runs_of_trees_are_the_whole_forest():
    X, y = blobs(3)
    X[::7, ::2] = np.nan
    task, trains = Task.from_labels(X, y), [np.arange(30)]
    (whole,) = fit_folds(RandomForest(12), task, trains)
    runs = [RandomForest(5), RandomForest(12, first_tree=5)]
    joined = ForestPredictor.joined([next(fit_folds(run, task, trains)) for run in runs])
    np.testing.assert_equal(asdict(joined), asdict(whole))


def test_majority_has_an_auc_of_one_half(bcr_abl):
    X, y = bcr_abl
    splits = folds(y, 10)
    scores = np.concatenate(cross_predict(MajorityClass(), X, y, splits))
    assert roc_auc_score(y[np.concatenate([test for _, test in splits])], scores) == 0.5
    assert set(MajorityClass().fit(X, y).predict(X)) == {"NEG"}


@pytest.mark.parametrize("genes", [5, 200])
def test_principal_basis_keeps_all_distances(genes):
    X, _ = blobs(2, genes=genes)
    centred = X - X.mean(axis=0)
    basis, coordinates = principal_basis(centred)
    assert len(basis) == min(genes, len(X) - 1)
    np.testing.assert_allclose(centred @ basis.T, coordinates, atol=1e-9)
    assert np.ptp(pdist(coordinates) / pdist(X)) < 1e-9


def numerical_gradient(loss, array):
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        for sign in (1, -1):
            array[index] += sign * 1e-6
            gradient[index] += sign * loss() / 2e-6
            array[index] -= sign * 1e-6
    return gradient


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    inputs, offset = random.normal(size=(6, 4)), random.normal(size=4)
    targets = np.eye(2)[np.arange(6) % 2]
    shapes = [(4, 5), (5, 3), (3, 2)]
    a, b, c = layers = [training.Layer(random.normal(size=s), random.random(s[1])) for s in shapes]

    def squared_error():
        return ((a.encode(inputs) @ a.weights.T + offset - inputs) ** 2).sum() / 2

    def cross_entropy():
        logits = b.encode(a.encode(inputs)) @ c.weights + c.bias
        return -(targets * log_softmax(logits, axis=1)).sum()

    for loss, arrays, gradients in (
        (squared_error, [*a, offset], training.reconstruction_gradients(a, offset, inputs)),
        (cross_entropy, [*a, *b, *c], training.label_gradients(layers, inputs, targets)),
    ):
        for array, gradient in zip(arrays, gradients, strict=True):
            np.testing.assert_allclose(gradient, numerical_gradient(loss, array), atol=1e-5)


def test_pretraining_learns_to_rebuild_its_inputs(golub_train):
    X, _ = golub_train
    inputs = principal_basis(X - X.mean(axis=0))[1].astype(np.float32)
    layer = training.random_layer(inputs.shape[1], 100, np.random.default_rng(0))
    training.pretrain(layer, inputs, StackedAutoencoder().pretraining_epochs)
    assert np.mean((layer.encode(inputs) @ layer.weights.T - inputs) ** 2) < 0.1 * inputs.var()


def test_autoencoder_tells_leukaemias_apart_but_not_shuffled_labels(golub_train):
    X, y = golub_train

    def auc(labels):
        splits = folds(labels)
        scores = np.concatenate(cross_predict(StackedAutoencoder(100), X, labels, splits))
        return roc_auc_score(labels[np.concatenate([test for _, test in splits])], scores)

    random = np.random.default_rng(0)
    assert auc(y) > 0.95
    assert 0.3 < np.mean([auc(random.permutation(y)) for _ in range(5)]) < 0.65
