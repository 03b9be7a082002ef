"""Errors against the number of genes. Each training set is ranked once, for every count."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.models.filters import Moments, snr_pairs
from invarix.models.fisher import fisher_rule, plain_weights, scatter_root
from invarix.models.learner import Task
from invarix.models.predictors import predicted_codes
from invarix.models.svm.estimator import InvariantSVC
from invarix.models.voting import innovative_genes, vote_weights
from invarix.preprocess.impute import filled, gene_means


@dataclass(frozen=True)
class Ranked:
    """One two-class problem of one split, with its genes in the order in which they join."""

    train: Floats
    test: Floats
    signs: Floats  # of the training samples
    moments: Moments


Ranking: TypeAlias = Callable[[Floats, Indices, Moments, int], Indices]
Scorer: TypeAlias = Callable[[Ranked, Indices], Floats]  # gene counts to test samples x counts


def by_snr(X: Floats, train: Indices, moments: Moments, pairs: int) -> Indices:
    return snr_pairs(moments.snr, pairs)


def by_innovation(X: Floats, train: Indices, moments: Moments, pairs: int) -> Indices:
    return innovative_genes(X[train], moments.snr, 2 * pairs)


def voting_scores(ranked: Ranked, counts: Indices) -> Floats:
    votes = (ranked.test - ranked.moments.midpoint) * vote_weights(ranked.moments)
    return votes.cumsum(axis=1)[:, counts - 1]


def svm_scores(ranked: Ranked, counts: Indices, C: float = 1.0) -> Floats:
    svm = InvariantSVC(norm="l2", invariance="none", C=C)
    values = ranked.moments.standardised(np.vstack([ranked.train, ranked.test]))
    train, test = np.split(np.arange(len(values)), [len(ranked.train)])
    codes = np.concatenate([ranked.signs > 0, np.zeros(len(test))]).astype(np.intp)
    tasks = (Task(values[:, :count].copy(), codes, np.arange(2)) for count in counts)
    return np.column_stack([svm.held_out_scores(task, [(train, test)])[0] for task in tasks])


def fisher_scores(ranked: Ranked, counts: Indices) -> Floats:
    moments = ranked.moments
    root = scatter_root(ranked.train, ranked.signs > 0, moments)
    difference = moments.difference * moments.inverse_sd
    values = (ranked.test - moments.midpoint) * moments.inverse_sd
    return np.column_stack(
        [values[:, :n] @ plain_weights(root[:, :n], difference[:n]) for n in counts]
    )


def shrunk_fisher_scores(ranked: Ranked, counts: Indices) -> Floats:
    rules = (
        fisher_rule(
            ranked.train[:, :n], ranked.signs > 0, ranked.moments.take(np.arange(n)), "auto"
        )
        for n in counts
    )
    return np.column_stack([rule.scores(ranked.test) for rule in rules])


PAPER_CLASSIFIERS: dict[str, Scorer] = {
    "weighted-voting": voting_scores,
    "svm": svm_scores,
    "fisher": fisher_scores,
}


def svms_by_cost(costs: Sequence[float]) -> dict[str, Scorer]:
    return {str(cost): partial(svm_scores, C=cost) for cost in costs}


def completed(task: Task, train: Indices) -> Task:
    """The task with each missing value set to its gene's mean over the training rows."""
    if not np.isnan(np.vdot(task.X, task.X)):
        return task
    return replace(task, X=filled(task.X, np.nan_to_num(gene_means(task.X[train]))))


def count_errors(
    task: Task,
    splits: Sequence[Split],
    pairs: Sequence[int],
    scorers: Mapping[str, Scorer],
    ranking: Ranking = by_snr,
) -> dict[str, Indices]:
    """Each scorer's held-out errors over all splits, for each number of pairs."""
    counts = np.minimum(2 * np.array(pairs), task.X.shape[1])
    errors = {name: np.zeros(len(pairs), np.intp) for name in scorers}
    for train, test in splits:
        X = completed(task, train).X
        problems = []
        for positive in task.positives:
            signs = task.signs(positive)
            moments = Moments.of(X, signs, train)
            genes = ranking(X, train, moments, max(pairs))
            values = X.take(genes, axis=1)
            problems.append(Ranked(values[train], values[test], signs[train], moments.take(genes)))
        for name, scorer in scorers.items():
            scores = np.column_stack([scorer(ranked, counts).ravel() for ranked in problems])
            called = predicted_codes(scores[:, 0] if len(problems) == 1 else scores)
            errors[name] += (called.reshape(len(test), -1) != task.codes[test, None]).sum(axis=0)
    return errors
