"""`auto`: a weighted sum over the order of a few hundred genes, built to outlast a change of
laboratory. docs/transfer.md gives the reasons for each step, and the measurements.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.errors import InputError
from invarix.models.learner import Learner, Task
from invarix.models.predictors import OrderPredictor, on_ladder
from invarix.models.prominence import (
    Contrasts,
    Prominences,
    against_the_rest,
    class_mean_weights,
    prominence,
)

INNER_FOLDS = 4
# Genes that vary together are discounted the more, the more samples there are to show it.
DISCOUNT_PER_SAMPLE = 0.02
MOST_DISCOUNT = 8.0


class AutoLearner(Learner):
    """`max_genes` bounds the whole signature; with more than two classes, they share it."""

    takes_missing = True

    def __init__(self, max_genes: int | None = None) -> None:
        self.max_genes = max_genes

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[OrderPredictor]:
        self._check(task)
        everyone = task.derived(prominence, prominence)
        for train in trains:
            values, genes = _completed(everyone[train])
            studies = _numbered(task.studies, train, np.zeros_like(train))
            groups = _numbered(task.groups, train, np.arange(len(train)))
            yield _fit(values, task.codes[train], studies, groups, self.max_genes).among(genes)

    def _check(self, task: Task) -> None:
        if task.X.shape[1] < 2:
            raise ValueError("auto compares features, but X has 1 feature(s).")
        if self.max_genes is None:
            return
        if not isinstance(self.max_genes, Integral):
            raise ValueError(f"max_genes must be a whole number, not {self.max_genes!r}.")
        if self.max_genes < 2:
            raise InputError("auto compares genes, so `max_genes` must be at least 2.")


def _numbered(values: Indices | None, train: Indices, default: Indices) -> Indices:
    return default if values is None else np.unique(values[train], return_inverse=True)[1]


def _completed(values: Prominences) -> tuple[Prominences, Indices]:
    """The genes that were measured at all, with each gap set to the gene's mean."""
    if not np.isnan(np.vdot(values, values)):
        return values, np.arange(values.shape[1])
    missing = np.isnan(values)
    np.putmask(values, missing, 0)
    counts = len(values) - missing.sum(axis=0)
    np.copyto(values, values.sum(axis=0) / np.maximum(counts, 1), where=missing)
    genes = np.flatnonzero(counts)
    if len(genes) < 2:
        raise InputError("auto compares genes, but fewer than two have any value.")
    return (values if counts.all() else values.take(genes, axis=1)), genes


def _fit(
    values: Prominences, codes: Indices, studies: Indices, groups: Indices, max_genes: int | None
) -> OrderPredictor:
    members = _training_sets(codes, studies, groups)
    mean_weights = class_mean_weights(codes, studies, members)
    contrasts, *inner = Contrasts.of_sets(values, codes, members, mean_weights)
    genes, weights = contrasts.signature(max_genes)

    chosen = values.take(genes, axis=1).astype(np.float64)
    ladder = np.sort(chosen, axis=1).mean(axis=0)
    levels = on_ladder(chosen, ladder)
    means, signs = mean_weights[0] @ levels, against_the_rest(codes.max() + 1)
    weights = _discounted(weights, levels - means[codes], codes)
    weights = _in_gaps(weights, signs @ means)
    centres = np.abs(signs) @ means / 2

    # A class looks more distinct on the samples that chose its genes, a small class most of all.
    flattery = np.zeros((len(codes), len(signs)))
    for inside, others, contrast in zip(members[1:], mean_weights[1:], inner, strict=True):
        flattery[~inside] = _flattery(values, codes, ~inside, others, contrast, max_genes)
    pulls = weights - weights.mean(axis=1, keepdims=True)
    expected = means @ pulls.T - (centres * pulls).sum(axis=1) - mean_weights[0] @ flattery
    return OrderPredictor(genes, ladder, centres, weights, _intercepts(expected))


def _training_sets(codes: Indices, studies: Indices, groups: Indices) -> Mask:
    """Sets x samples: first all of them, then each inner training set that holds every class."""
    first = np.unique(groups, return_index=True)[1]
    folds = np.argsort(np.lexsort((first, studies[first], codes[first])))[groups] % INNER_FOLDS
    sets = folds != np.arange(-1, folds.max() + 1)[:, None]
    return sets[(sets @ (codes[:, None] == np.arange(codes.max() + 1))).all(axis=1)]


def _discounted(weights: Floats, residuals: Floats, codes: Indices) -> Floats:
    """Move weight away from genes that rise and fall together within a class, as do those of one
    cell type or one artefact: a ridge step from `weights` towards Fisher's discriminant."""
    sizes = np.bincount(codes)
    result = weights.copy()
    for row, signs in zip(result, against_the_rest(len(sizes)), strict=True):
        own = np.flatnonzero(row)
        if not len(own):
            continue
        shares = (np.abs(signs) / 2 / sizes)[codes]
        freedom = np.sqrt(np.abs(row[own]) + np.abs(row[own]).mean())  # how far a weight may move
        scaled = residuals.take(own, axis=1) * freedom * np.sqrt(shares)[:, None]
        discount = min(DISCOUNT_PER_SAMPLE / (shares @ shares), MOST_DISCOUNT)
        scaled *= np.sqrt(discount / (np.vdot(scaled, scaled) + 1e-12))
        row[own] = freedom * _ridge_solve(scaled, row[own] / freedom)
    return result


def _ridge_solve(A: Floats, b: Floats) -> Floats:
    """Solve `(I + A'A) x = b` on the shorter side of A."""
    if len(A) > len(b):
        return np.linalg.solve(np.eye(len(b)) + A.T @ A, b)
    return b - np.linalg.solve(np.eye(len(A)) + A @ A.T, A @ b) @ A


def _in_gaps(weights: Floats, differences: Floats) -> Floats:
    """Scaled so that each class's mean score lies 1 above that of the rest."""
    gaps = (weights * differences).sum(axis=1, keepdims=True)
    return np.divide(weights, gaps, out=np.zeros_like(weights), where=gaps > 1e-9)


def _flattery(
    values: Prominences,
    codes: Indices,
    held_out: Mask,
    mean_weights: Floats,
    contrasts: Contrasts,
    max_genes: int | None,
) -> Floats:
    """By how much an inner training set's class means overstate the scores of `held_out`."""
    genes, weights = contrasts.signature(max_genes)
    weights = _in_gaps(
        weights - weights.mean(axis=1, keepdims=True), contrasts.differences[:, genes]
    )
    scores = values.take(genes, axis=1) @ weights.T
    return (mean_weights @ scores)[codes[held_out]] - scores[held_out]


def _intercepts(expected: Floats) -> Floats:
    """From classes x scores: put each boundary as near as may be midway between its two classes."""
    if expected.shape[1] == 1:
        return -expected.mean(axis=0)
    own = expected.diagonal()
    return -(own[:, None] - expected + expected.T - own).mean(axis=1) / 2
