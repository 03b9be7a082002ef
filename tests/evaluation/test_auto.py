import numpy as np
import pytest
from scipy.stats import rankdata

from invarix import cross_predict
from invarix.evaluation.metrics import balanced_accuracy
from invarix.evaluation.splits import make_splits
from invarix.models.auto import AutoClassifier
from invarix.models.top_pairs import TopScoringPairs
from invarix.preprocess.normalise import relative_ranks


def cohort(classes=2, samples=60, genes=600, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    effects = random.normal(size=(classes, genes)) * (random.random(genes) < 0.2)
    return random.normal(size=(samples, genes)) + random.uniform(4, 10, genes) + effects[y], y


def test_relative_ranks_are_scipys():
    X = np.random.default_rng(0).integers(0, 9, (7, 30)).astype(float)
    np.testing.assert_allclose(relative_ranks(X), rankdata(X, axis=1) / 31)
    np.testing.assert_allclose(relative_ranks(X.T), rankdata(X.T, axis=1) / 8)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", [AutoClassifier(), TopScoringPairs()], ids=repr)
def test_any_increasing_function_leaves_the_scores(model, classes):
    X, y = cohort(classes, samples=120)
    model.fit(X[:60], y[:60])
    bent = np.exp(np.random.default_rng(0).uniform(0.1, 2, (60, 1)) * X[60:]) - 40
    assert (model.decision_function(bent) == model.decision_function(X[60:])).all()
    assert model.score(bent, y[60:]) > 0.9


@pytest.mark.parametrize("model", [AutoClassifier(), TopScoringPairs()], ids=repr)
def test_shuffled_labels_score_at_chance(model, golub_train):
    X, labels = golub_train
    accuracies = []
    for seed in range(12):
        y = np.random.default_rng(seed).permutation(labels == "AML").astype(np.intp)
        splits = make_splits(y, None, 5, 1, seed)
        calls = np.concatenate(cross_predict(model, X, y, splits)) >= 0
        truth = np.concatenate([y[test] for _, test in splits])
        accuracies.append(balanced_accuracy(truth, calls.astype(np.intp)))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(("classes", "max_genes"), [(2, 2), (2, 15), (3, 20)])
def test_max_genes_bounds_the_signature(classes, max_genes):
    model = AutoClassifier(max_genes).fit(*cohort(classes))
    assert 0 < len(model.predictor_.columns) <= max_genes


def test_it_leaves_ranks_when_they_cannot_see_the_signal():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = random.normal(0, 0.1, (200, 4)) + np.array([0.0, 10, 20, 30]) + np.outer(y, [0, 2, 0, 0])
    model = AutoClassifier().fit(X[:100], y[:100])
    assert model.predictor_.details["invariance"] != "monotone"
    assert model.score(X[100:], y[100:]) == 1


def test_a_rare_class_is_not_given_up():
    random = np.random.default_rng(1)
    y = (np.arange(600) % 10 == 0).astype(np.intp)
    X = random.normal(size=(600, 40)) + 0.4 * np.outer(y, np.resize([1, -1], 40))
    calls = AutoClassifier().fit(X[:200], y[:200]).predict(X[200:])
    assert calls[y[200:] == 1].mean() > 0.6


def test_the_pairs_are_disjoint_and_the_first_is_the_planted_one():
    X, y = cohort()
    X[:, 7], X[:, 90] = 8 + 6 * (y - 0.5), 8 - 6 * (y - 0.5)
    columns = TopScoringPairs(5).fit(X, y).predictor_.columns
    assert columns[:2].tolist() == [7, 90]
    assert len(set(columns)) == 10


def test_it_travels_from_singh_to_welsh(shared_cohort):
    (X, y), (other_X, other_y) = shared_cohort("singh"), shared_cohort("welsh")
    model = AutoClassifier().fit(X, y)
    assert min((model.predict(other_X) == other_y)[other_y == c].mean() for c in set(y)) > 0.9
