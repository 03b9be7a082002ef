"""Held-out scores and per-fold predictors, on each classifier's fast path."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices, Split
from invarix.dataset import Dataset
from invarix.evaluation.splits import group_codes
from invarix.models.learner import Learner, Task
from invarix.models.predictors import Predictor
from invarix.preprocess.impute import filled, gene_means
from invarix.preprocess.normalise import Preprocessing


def task_of(dataset: Dataset, preprocessing: Preprocessing) -> Task:
    groups = dataset.groups
    return Task.from_labels(
        preprocessing.apply(dataset.matrix),
        dataset.labels,
        None if groups is None else group_codes(groups, len(groups)),
    )


def cross_predict(
    estimator: Any, X: ArrayLike, y: ArrayLike, splits: Iterable[tuple[ArrayLike, ArrayLike]]
) -> list[Floats]:
    """Each split's held-out decision scores, as fitting its training rows alone would give.

    invarix's classifiers share work between splits and impute NaN from the training rows.
    Any other scikit-learn estimator with a `decision_function` is fitted split by split.
    """
    task = Task.from_labels(X, y)
    if task.X.ndim != 2 or task.codes.shape != task.X.shape[:1]:
        raise ValueError("X must be samples x features, and y must hold one label per sample.")
    rows = np.arange(len(task.X))
    indexed = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    if isinstance(estimator, Learner):
        return held_out_scores(estimator, task, indexed)
    from sklearn.base import clone

    labels = task.classes[task.codes]
    return [
        clone(estimator).fit(task.X[train], labels[train]).decision_function(task.X[test])
        for train, test in indexed
    ]


def held_out_scores(classifier: Learner, task: Task, splits: Sequence[Split]) -> list[Floats]:
    trains = [train for train, _ in splits]
    _require_every_class(task, trains)
    if not splits:
        return []
    if _is_complete(task.X):
        return classifier.held_out_scores(task, splits)
    return [_fit_imputed(classifier, task, train).scores(task.X[test]) for train, test in splits]


def fit_folds(classifier: Learner, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
    """One predictor per set of training rows."""
    _require_every_class(task, trains)
    if _is_complete(task.X):
        return iter(classifier.fit_predictors(task, trains))
    return (_fit_imputed(classifier, task, train) for train in trains)


def _require_every_class(task: Task, trains: Sequence[Indices]) -> None:
    for number, train in enumerate(trains, 1):
        sizes = np.bincount(task.codes[train], minlength=len(task.classes))
        if not sizes.all():
            absent = task.classes[sizes.argmin()]
            raise ValueError(f"Training set {number} has no sample of class '{absent}'.")


def _is_complete(X: Floats) -> bool:
    if np.isfinite(np.vdot(X, X)):  # one quick pass settles the usual case
        return True
    if (np.abs(X) > 1e150).any():
        raise ValueError("X holds an infinite or enormous value.")
    return False


def _fit_imputed(classifier: Learner, task: Task, train: Indices) -> Predictor:
    """Fit with each gene's missing values set to its mean over the training rows."""
    training = task.subset(train)
    means = gene_means(training.X)
    measured = np.flatnonzero(~np.isnan(means))
    X = filled(training.X, means).take(measured, axis=1)
    (predictor,) = classifier.fit_predictors(replace(training, X=X), [np.arange(len(train))])
    predictor = predictor.among(measured)
    return replace(predictor, fill=means[predictor.columns])
