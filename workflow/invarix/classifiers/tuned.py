"""The baselines that reviewers ask for, each tuned by cross-validation inside its training set.

Both weigh the classes equally, as `auto` does, and give linear rules on the values as they are.
"""

import warnings
from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
from scipy.special import log_softmax
from sklearn.neighbors import NearestCentroid

from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.logistic_path import LogisticPath
from invarix.errors import InputError
from invarix.evaluation.splits import make_splits
from invarix.models.classifier import Classifier, LinearCoefficients, TwoClassClassifier
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor

INNER_FOLDS = 5
# Shares of the least penalty, or threshold, that leaves no gene. Without inner folds, the middle.
PENALTIES = np.geomspace(1, 0.01, 16)[1:]
THRESHOLDS = np.linspace(1, 0, 31)[1:]


class ElasticNetClassifier(LinearCoefficients, TwoClassClassifier):
    """Logistic regression on standardised genes, with the elastic net's penalty.

    The penalty is that of the least deviance in inner cross-validation, as glmnet's `lambda.min`.
    """

    def __init__(self, l1_ratio: float = 0.5, random_state: int = 0) -> None:
        self.l1_ratio = l1_ratio
        self.random_state = random_state

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        if not (isinstance(self.l1_ratio, Real) and 0 < self.l1_ratio <= 1):
            raise ValueError(f"l1_ratio must be above 0 and at most 1, not {self.l1_ratio!r}.")
        return (self._fit_one(task.subset(train), positive) for train in trains)

    def _fit_one(self, task: Task, positive: int) -> LinearPredictor:
        X, y = task.X, (task.codes == positive).astype(np.intp)
        whole = LogisticPath(X, y, shares := _balanced_shares(y))
        penalties = PENALTIES * (whole.first_pull.max() / self.l1_ratio or 1.0)
        splits, deviances = _inner_splits(task, self.random_state), np.zeros(len(penalties))
        for train, test in splits:
            inner, held_out = LogisticPath(X[train], y[train], _balanced_shares(y[train])), X[test]
            for at, rule in enumerate(inner.rules(penalties, self.l1_ratio)):
                margins = (2 * y[test] - 1) * rule.scores(held_out)
                deviances[at] += shares[test] @ np.logaddexp(0, -margins)
        best = deviances.argmin() if splits else len(penalties) // 2
        *_, rule = whole.rules(penalties[: best + 1], self.l1_ratio)
        return rule


class ShrunkenCentroids(LinearCoefficients, Classifier):
    """Nearest shrunken centroids, or PAM (Tibshirani et al. 2002), with equal priors.

    The threshold is that of the least balanced error in inner cross-validation, and among equals
    that of the least deviance.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[LinearPredictor]:
        return (self._fit_one(task.subset(train)) for train in trains)

    def _fit_one(self, task: Task) -> LinearPredictor:
        whole, shares = Centroids(task.X, task.codes), _balanced_shares(task.codes)
        thresholds = THRESHOLDS * np.abs(whole.deviations).max(initial=0)
        errors, deviances = np.zeros((2, len(thresholds)))
        splits = _inner_splits(task, self.random_state)
        for train, test in splits:
            inner, X, codes = (
                Centroids(task.X[train], task.codes[train]),
                task.X[test],
                task.codes[test],
            )
            for at, threshold in enumerate(thresholds):
                scores = inner.discriminants(threshold).scores(X)
                errors[at] += shares[test] @ (scores.argmax(axis=1) != codes)
                deviances[at] -= shares[test] @ log_softmax(scores, 1)[np.arange(len(X)), codes]
        best = np.lexsort((deviances, errors.round(12)))[0] if splits else len(thresholds) // 2
        rule = whole.discriminants(thresholds[best])
        weights, intercepts = rule.weights, rule.intercepts
        if len(weights) == 2:
            weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
        details = {"threshold": float(thresholds[best])}
        return LinearPredictor(rule.columns, weights, intercepts, details=details)


class Centroids:
    """scikit-learn's statistics of each class and gene, from which any threshold's rule follows.

    Its own `predict` would, with equal priors, measure distance without standardising the genes.
    """

    def __init__(self, X: Floats, codes: Indices) -> None:
        self.genes, sizes = np.flatnonzero(np.ptp(X, axis=0)), np.bincount(codes)
        self._errors = np.sqrt(1 / sizes - 1 / len(X))[:, None]
        X = X.take(self.genes, axis=1)
        self._means, self._spreads = X.mean(axis=0), np.ones(len(self.genes))
        self.deviations = np.zeros((len(sizes), len(self.genes)))
        if len(self.genes) and len(X) > len(sizes):
            with warnings.catch_warnings(action="ignore"):  # of genes without spread in a class
                fitted = NearestCentroid().fit(X, codes)
            sds = fitted.within_class_std_dev_
            self._spreads = np.where(sds + np.median(sds) > 0, sds + np.median(sds), 1.0)
            self.deviations = (fitted.centroids_ - self._means) / (self._errors * self._spreads)

    def discriminants(self, threshold: float) -> LinearPredictor:
        """A score for every class: its log likelihood, but for a term that all classes share."""
        kept = np.flatnonzero((np.abs(self.deviations) > threshold).any(axis=0))
        deviations = self.deviations[:, kept]
        shifts = self._errors * (deviations - deviations.clip(-threshold, threshold))
        weights = shifts / self._spreads[kept]
        intercepts = -weights @ self._means[kept] - (shifts**2).sum(axis=1) / 2
        return LinearPredictor(self.genes[kept], weights, intercepts)


def _inner_splits(task: Task, seed: int) -> list[Split]:
    try:
        return make_splits(task.codes, task.groups, INNER_FOLDS, 1, seed)
    except InputError:  # a class has one sample or group
        return []


def _balanced_shares(codes: Indices) -> Floats:
    sizes = np.bincount(codes)
    return 1 / (len(sizes) * sizes[codes])
