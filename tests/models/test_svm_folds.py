"""Folds that share work, with their own genes and fill values, against each fold solved alone."""

from dataclasses import replace

import numpy as np
import pytest

from invarix.evaluation.cross_validation import fit_folds, held_out_scores, scored_folds
from invarix.evaluation.splits import make_splits, nested_splits
from invarix.models.learner import Task
from invarix.models.registry import INVARIANCES, NORMS
from invarix.models.svm import l2, pairs, svm_learner
from invarix.models.svm.svm_learner import SVMLearner


def awkward_task(seed, genes):
    """Weak or strong, even or not, on several scales; often with zeros, gaps or a count filter."""
    random = np.random.default_rng(seed)
    y = (np.arange(30) % random.choice([2, 4]) == 0).astype(int)
    X = random.normal(size=(30, genes)) * random.uniform(0.3, 2, genes) + random.normal(2, 2, genes)
    X += random.choice([0, 0.7]) * np.outer(y, random.normal(size=genes))
    counted = X > 2 if seed % 3 == 1 else None
    X = [X, np.maximum(X, 3), X / 20, np.round(np.exp(X))][seed % 4]
    if seed % 3 == 2 or seed % 6 == 1:
        X[random.random(X.shape) < random.random(genes) ** 6] = np.nan
    return replace(Task.from_labels(X, y), counted=counted)


def splits_as_in_a_run(task):
    everyone = np.arange(len(task.X))
    nested = nested_splits(task.codes, None, 0)[1]
    return [*make_splits(task.codes, None, 7, 2, 0), *nested, (everyone, everyone)]


def own_version(task, train):
    genes = np.flatnonzero(task.usable(train) & ~np.isnan(task.X[train]).all(axis=0))
    X = task.X[:, genes]
    return np.where(np.isnan(X), np.nanmean(X[train], axis=0), X)


def least_objectives(X, signs, costs):
    """For each norm, over all pairs: each stretch between two kinks is minimised in turn."""
    first, second = np.nonzero(~np.eye(X.shape[1], dtype=bool))
    z = (X.T[first] - X.T[second]) * signs
    order = np.argsort(z, axis=1)
    z, costs = np.take_along_axis(z, order, axis=1), costs[order]
    heights, descents = costs.cumsum(axis=1), (costs * z).cumsum(axis=1)
    highest = np.divide(1, z, out=np.full(z.shape, 1e100), where=z > 0)
    lowest = np.c_[highest[:, 1:], np.zeros(len(z))]
    slopes = np.clip(descents / 2, lowest, highest)
    ends = np.where(descents > 2, highest, lowest)
    return {
        "l1": (heights + ends * (2 - descents))[ends < 1e100].min(),
        "l2": (heights + slopes * (slopes - descents))[lowest < 1e100].min(),
    }


@pytest.mark.parametrize("seed", range(12))
def test_one_pair_search_gives_both_norms_their_optimum_in_every_fold(seed, monkeypatch):
    monkeypatch.setattr(pairs, "_TELLING_GENES", 10)
    task = awkward_task(seed, 140)
    trains = [train for train, _ in splits_as_in_a_run(task)]
    weighting = "balanced" if seed % 5 == 0 else None
    found = {}
    for norm in NORMS:
        found[norm] = list(fit_folds(SVMLearner(norm, "monotone", 1.0, weighting), task, trains))
        monkeypatch.delattr(pairs, "_Search", raising=False)
    for fold in (*range(seed % 5, len(trains) - 1, 5), len(trains) - 1):
        train = trains[fold]
        codes = task.codes[train]
        costs = len(train) / 2 / np.bincount(codes)[codes] if weighting else np.ones(len(train))
        least = least_objectives(own_version(task, train)[train], 2.0 * codes - 1, costs)
        for norm in NORMS:
            assert found[norm][fold].details["objective"] == pytest.approx(least[norm], rel=1e-8)


@pytest.mark.parametrize(("seed", "genes"), [(1, 400), (2, 400), (4, 400), (8, 400), (8, 12)])
@pytest.mark.parametrize("invariance", INVARIANCES[:4])
@pytest.mark.parametrize("norm", NORMS)
def test_own_genes_and_fill_values_are_as_if_fitted_alone(norm, invariance, seed, genes):
    task, learner = awkward_task(seed, genes), SVMLearner(norm, invariance)
    splits = splits_as_in_a_run(task)[::3]
    predictors = fit_folds(learner, task, [train for train, _ in splits])
    quick = held_out_scores(learner, task, splits)
    for predictor, scores, (train, test) in zip(predictors, quick, splits, strict=True):
        X = own_version(task, train)
        (alone,) = fit_folds(learner, Task.from_labels(X, task.codes), [train])
        np.testing.assert_allclose(predictor.scores(task.X[test]), scores, atol=1e-7)
        assert predictor.details["objective"] == pytest.approx(alone.details["objective"], rel=1e-6)
        if norm == "l2":  # l1 can have several optima
            np.testing.assert_allclose(scores, alone.scores(X[test]), atol=1e-6)


@pytest.mark.parametrize("seed", [4, 8])
@pytest.mark.parametrize("invariance", ["none", "affine"])
def test_with_many_genes_no_l2_fold_is_solved_alone(invariance, seed, monkeypatch):
    monkeypatch.delattr(l2, "single_steps")
    monkeypatch.setattr(l2.L2Solver, "_alone", lambda *_: pytest.fail("solved alone"))
    task = awkward_task(seed, 3000)
    splits = splits_as_in_a_run(task)
    assert len(held_out_scores(SVMLearner("l2", invariance), task, splits)) == len(splits)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 8])
def test_passing_over_genes_that_lie_apart_loses_no_pair(seed, monkeypatch):
    def best_pairs():
        task = awkward_task(seed, 900)
        trains = [train for train, _ in splits_as_in_a_run(task)]
        fits = (fit_folds(SVMLearner(norm, "monotone"), task, trains) for norm in NORMS)
        return [predictor.columns.tolist() for predictors in fits for predictor in predictors]

    quick = best_pairs()
    monkeypatch.setattr(pairs._Search, "_spans", lambda _, genes: np.zeros((len(genes), 2)))
    assert quick == best_pairs()


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("invariance", INVARIANCES[:4])
def test_scores_from_the_gram_matrix_are_those_of_the_folds_own_rule(invariance, seed):
    task = awkward_task(seed, 2000)
    splits = splits_as_in_a_run(task)[::3]
    fits = scored_folds(SVMLearner("l2", invariance), task, splits)
    for (predictor, scores), (_, test) in zip(fits, splits, strict=True):
        np.testing.assert_allclose(scores, predictor.scores(task.X[test]), atol=1e-7)


@pytest.mark.parametrize("invariance", ["none", "affine", "monotone"])
@pytest.mark.parametrize("norm", NORMS)
def test_three_classes_fill_a_held_out_samples_gaps_as_two_do(norm, invariance):
    random, y = np.random.default_rng(0), np.arange(30) % 3
    X = random.normal(size=(30, 50)) + random.normal(size=(3, 50))[y]
    X[random.random(X.shape) < 0.2] = np.nan
    task, learner = Task.from_labels(X, y), SVMLearner(norm, invariance)
    splits = make_splits(y, None, 3, 1, 0)
    fits = fit_folds(learner, task, [train for train, _ in splits])
    for predictor, (train, test) in zip(fits, splits, strict=True):
        own = own_version(task, train)
        (alone,) = fit_folds(learner, Task.from_labels(own[train], y[train]), [np.arange(20)])
        np.testing.assert_allclose(predictor.scores(X[test]), alone.scores(own[test]), atol=1e-5)


def test_a_gram_matrix_in_blocks_and_classes_in_threads_change_no_score(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(47, 300)), np.arange(47) % 4
    splits = splits_as_in_a_run(Task.from_labels(X, y))[:5]
    plain = held_out_scores(SVMLearner("l2", "shift"), Task.from_labels(X, y), splits)
    monkeypatch.setattr(l2, "_GRAM_BLOCK", 10)
    monkeypatch.setattr(svm_learner, "MANY_SAMPLES", 0)
    divided = held_out_scores(SVMLearner("l2", "shift"), Task.from_labels(X, y), splits)
    np.testing.assert_allclose(np.vstack(divided), np.vstack(plain), atol=1e-9)
