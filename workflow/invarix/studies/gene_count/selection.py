"""What the wrapper's errors depend on: which samples pick its genes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from invarix.arrays import Floats, Split
from invarix.classifiers.wrapper import Step, forward_search
from invarix.models.filters import Moments
from invarix.models.fisher import fisher_rule
from invarix.models.voting import innovation

STEPS = 3


def compare_selections(
    X: Floats, signs: Floats, split: Split, random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """A row per step of three searches. Only `training` estimates the error on new samples."""
    train, test = split
    shuffled = signs.copy()
    for rows in split:
        shuffled[rows] = random.permutation(signs[rows])
    searches = {"training": (signs, train), "test": (signs, test), "shuffled": (shuffled, test)}
    for selection, (labels, judged) in searches.items():
        steps = list(forward_search(X, labels, train, judged, STEPS))
        for row in _describe(X, labels, split, steps):
            yield {"selection": selection, **row}


def _describe(
    X: Floats, signs: Floats, split: Split, steps: list[Step]
) -> Iterator[dict[str, Any]]:
    train, test = split
    moments = Moments.of(X, signs, train)
    path = np.array([step.gene for step in steps], np.intp)
    # The best single genes are what a filter would add, and the yardstick for innovation.
    singles = np.lexsort((-np.abs(moments.snr), steps[0].errors))
    for count, step in enumerate(steps, 1):
        genes = path[:count]
        rule = fisher_rule(X[np.ix_(train, genes)], signs[train] > 0, moments.take(genes), None)
        called = rule.among(genes).scores(X[test]) >= 0
        rival = singles[~np.isin(singles, genes)][0]
        novelty = innovation(X[np.ix_(train, [*genes, rival])], range(count - 1))
        yield {
            "genes": count,
            "gene": step.gene,
            "errors": int(np.sum(called != (signs[test] > 0))),
            "tested": len(test),
            "snr": float(moments.snr[step.gene]),
            "snr_rank": snr_rank(moments.snr, step.gene),
            "innovation": float(novelty[-2]),
            "best_single_innovation": float(novelty[-1]),
            "median_model_errors": float(np.median(step.errors)),
        }


def snr_rank(snr: Floats, gene: int) -> int:
    """The gene's place, from 1, among those that are higher in the same class."""
    return int(np.sum(np.sign(snr[gene]) * snr > np.abs(snr[gene]))) + 1
