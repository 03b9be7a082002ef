import tracemalloc

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from invarix.classifiers.wrapper import ForwardWrapper, forward_search
from invarix.models.filters import signed_snr
from invarix.models.fisher import FisherDiscriminant
from invarix.models.voting import InnovativeVoting, WeightedVoting, innovation, innovative_genes


def cohort(samples, genes, seed=0, every=3):
    random = np.random.default_rng(seed)
    y = (np.arange(samples) % every == 0).astype(int)
    X = random.normal(size=(samples, genes)) + 0.7 * random.normal(size=(samples, 1))
    return (X + np.outer(y, np.resize([1, -1], genes))) * np.geomspace(1, 1e4, genes) + 50, y


def textbook_fisher(Z, y, shrinkage=0.0):
    S = sum(np.atleast_2d(np.cov(Z[y == label].T, bias=True)) for label in (0, 1))
    S = (1 - shrinkage) * S + shrinkage * np.trace(S) / len(S) * np.eye(len(S))
    first, second = Z[y == 1].mean(0), Z[y == 0].mean(0)
    w = np.linalg.pinv(S, 1e-10) @ (first - second)
    return w, -w @ (first + second) / 2


def test_votes_and_strength_follow_their_formulas():
    X, y = cohort(30, 12)
    Z = scale(X)
    votes = signed_snr(Z, y) * (Z - (Z[y == 0].mean(0) + Z[y == 1].mean(0)) / 2)
    model = WeightedVoting().fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), votes.sum(1))
    np.testing.assert_allclose(model.prediction_strength(X), abs(votes.sum(1)) / abs(votes).sum(1))


@pytest.mark.parametrize(
    ("classes", "given", "no_call"),
    [(["a", "b"], None, "no call"), ([0, 1], None, -1), ([-1, 1], None, -2), ([0, 1], "?", "?")],
)
def test_weak_votes_make_no_call(classes, given, no_call):
    X, codes = cohort(30, 6)
    y = np.array(classes)[codes]
    model = WeightedVoting(threshold=0.6, no_call=given).fit(X, y)
    weak = model.prediction_strength(X) < 0.6
    assert 0 < weak.sum() < 30
    assert model.predict(X)[weak].tolist() == [no_call] * weak.sum()
    assert model.predict(X)[~weak].tolist() == WeightedVoting().fit(X, y).predict(X)[~weak].tolist()


def test_strength_among_three_classes_is_the_winners():
    X, _ = cohort(30, 12)
    y = np.arange(30) % 3
    model = WeightedVoting().fit(X, y)
    won = (model.predict(X) == 0) & (model.decision_function(X)[:, 0] > 0)
    alone = WeightedVoting().fit(X, y == 0).prediction_strength(X)
    assert won.any()
    np.testing.assert_allclose(model.prediction_strength(X)[won], alone[won])


@pytest.mark.parametrize("shrinkage", [0, 0.3, 1])
@pytest.mark.parametrize("genes", [1, 5, 28, 29, 30, 31, 90])
def test_fisher_follows_its_formula(genes, shrinkage):
    X, y = cohort(30, genes)
    w, b = textbook_fisher(scale(X), y, shrinkage)
    model = FisherDiscriminant(shrinkage).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), scale(X) @ w + b, rtol=1e-6)
    np.testing.assert_allclose(model.coef_[0] * X.std(0), w, rtol=1e-6)


def test_plain_fisher_is_lda_for_equal_classes():
    X, y = cohort(40, 6, every=2)
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    ours = FisherDiscriminant(None).fit(X, y)
    np.testing.assert_allclose(2 * ours.decision_function(X), lda.decision_function(X), rtol=1e-6)


@pytest.mark.parametrize("genes", [8, 80])
def test_shrinkage_is_ledoit_and_wolfs_when_classes_share_a_shape(genes):
    half, _ = cohort(20, genes)
    X, y = np.vstack([half, half + half.std(0)]), np.repeat([0, 1], 20)
    ours = FisherDiscriminant().fit(X, y).predictor_.details["shrinkage"]
    assert ours == pytest.approx(ledoit_wolf_shrinkage(half / X.std(0)) / 2)  # twice the samples


def test_default_fisher_does_not_collapse_as_genes_approach_samples():
    cohorts = [cohort(540, 38, seed) for seed in range(5)]
    plain, shrunk = (
        np.mean([model.fit(X[:40], y[:40]).score(X[40:], y[40:]) for X, y in cohorts])
        for model in (FisherDiscriminant(0), FisherDiscriminant())
    )
    assert plain < 0.85 < 0.97 < shrunk


@pytest.mark.parametrize("shrinkage", [-0.1, 2, "much"])
def test_impossible_shrinkage_is_refused(shrinkage):
    with pytest.raises(ValueError, match="shrinkage must be"):
        FisherDiscriminant(shrinkage).fit(*cohort(12, 3))


@pytest.mark.parametrize(
    "model", [WeightedVoting(), FisherDiscriminant(), InnovativeVoting(), ForwardWrapper()], ids=str
)
def test_memory_grows_linearly_with_genes(model):
    X, y = cohort(40, 20_000)
    model.fit(X[:, :5], y)  # compiles
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


def test_innovation_is_what_regression_leaves():
    X, _ = cohort(20, 30)
    Z, given = scale(X), [3, 17, 4]
    residuals = Z - Z[:, given] @ np.linalg.lstsq(Z[:, given], Z)[0]
    np.testing.assert_allclose(innovation(X, [*given, 3]), residuals.std(0), atol=1e-9)


def test_iwv_adds_the_most_innovative_gene_until_none_is_left():
    X, y = cohort(12, 40)
    snr = signed_snr(X, y)
    genes = innovative_genes(X, snr, 15)
    assert genes[0] == abs(snr).argmax()
    for count in range(1, 10):
        assert genes[count] == innovation(X, genes[:count]).argmax()
    by_snr = [gene for gene in np.argsort(-abs(snr)) if gene not in genes[:11]]
    assert genes[11:].tolist() == by_snr[:4]
    model = InnovativeVoting(5).fit(X, y)
    voting = WeightedVoting().fit(X[:, genes[:5]], y)
    np.testing.assert_allclose(
        model.decision_function(X), voting.decision_function(X[:, genes[:5]])
    )


@pytest.mark.parametrize("judged", [np.arange(30), np.arange(30, 60)], ids=["training", "test"])
def test_a_wrapper_step_equals_fitting_every_model(judged):
    X, y = cohort(60, 25)
    Z, train, chosen = scale(X), np.arange(30), []
    for step in forward_search(X, 2.0 * y - 1, train, judged, 4):
        ranking = []
        for gene in set(range(25)) - set(chosen):
            genes = Z[:, [*chosen, gene]]
            w, b = textbook_fisher(genes[train], y[train])
            errors = np.sum((genes[judged] @ w + b >= 0) != y[judged])
            assert step.errors[gene] == errors
            criterion = w @ (genes[:30][y[:30] == 1].mean(0) - genes[:30][y[:30] == 0].mean(0))
            ranking.append((errors, -criterion, gene))
        assert step.gene == min(ranking)[2]
        chosen.append(step.gene)
    assert len(chosen) == 4


def test_the_wrapper_finds_a_gene_that_only_helps_beside_another():
    random = np.random.default_rng(0)
    y = np.arange(100) % 2
    X = random.normal(size=(100, 50))
    X[:, 7] = X[:, 20] + 1.5 * y + random.normal(0, 0.1, 100)
    assert ForwardWrapper(2).fit(X, y).predictor_.columns.tolist() == [7, 20]
