"""Held-out scores and per-fold predictors, on each classifier's fast path; and by batch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices, Split
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.metrics import accuracy, balanced_accuracy
from invarix.evaluation.splits import group_codes
from invarix.evaluation.threshold import OperatingPoint, inner_splits
from invarix.models.learner import Learner, Scored, Task, scored
from invarix.models.predictors import Predictor, predicted_codes
from invarix.preprocess.impute import filled, gene_means
from invarix.preprocess.normalise import Preprocessing
from invarix.preprocess.quality import WELL_COUNTED

BATCH_COLUMNS = ("batch", "samples", "tested", "accuracy", "balanced_accuracy", "note")
POOLED = "(all)"
_UNTESTED = -1


def task_of(dataset: Dataset, preprocessing: Preprocessing) -> Task:
    groups = dataset.groups
    task = Task.from_labels(
        preprocessing.apply(dataset.matrix),
        dataset.labels,
        None if groups is None else group_codes(groups, len(groups)),
        dataset.studies,
    )
    counted = dataset.matrix >= WELL_COUNTED if dataset.holds_reads else None
    return replace(task, counted=counted, threshold=OperatingPoint.of(dataset))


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
    if not splits:
        return []
    if task.threshold or not _shares_folds(classifier, task):
        return [scores for _, scores in scored_folds(classifier, task, splits)]
    _require_every_class(task, [train for train, _ in splits])
    return classifier.held_out_scores(task, splits)


def scored_folds(classifier: Learner, task: Task, splits: Sequence[Split]) -> Iterator[Scored]:
    """Each split's predictor, and its scores of the held-out rows."""
    trains = [train for train, _ in splits]
    if task.threshold or not _shares_folds(classifier, task):
        return scored(fit_folds(classifier, task, trains), task, splits)
    _require_every_class(task, trains)
    return classifier.scored_predictors(task, splits)


def fit_folds(classifier: Learner, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
    """One predictor per set of training rows."""
    _require_every_class(task, trains)
    if task.threshold:
        return _at_threshold(classifier, task, trains)
    if _shares_folds(classifier, task):
        return iter(classifier.fit_predictors(task, trains))
    return (_fit_prepared(classifier, task, train) for train in trains)


def _at_threshold(
    classifier: Learner, task: Task, trains: Sequence[Indices]
) -> Iterator[Predictor]:
    """All inner splits are fitted in one call, so that they share work as the folds do."""
    assert task.threshold
    plain = replace(task, threshold=None)
    inner = [inner_splits(task, train) for train in trains]
    scores = iter(held_out_scores(classifier, plain, [split for own in inner for split in own]))
    for predictor, splits in zip(fit_folds(classifier, plain, trains), inner, strict=True):
        rows = np.concatenate([held for _, held in splits])
        yield task.threshold(predictor, task, rows, np.concatenate([next(scores) for _ in splits]))


def _require_every_class(task: Task, trains: Sequence[Indices]) -> None:
    for number, train in enumerate(trains, 1):
        sizes = np.bincount(task.codes[train], minlength=len(task.classes))
        if not sizes.all():
            absent = task.classes[sizes.argmin()]
            raise ValueError(f"Training set {number} has no sample of class '{absent}'.")


def _shares_folds(classifier: Learner, task: Task) -> bool:
    is_complete = task.derived(_is_complete, _is_complete)
    return (is_complete and task.counted is None) or classifier.takes_missing


def _is_complete(X: Floats) -> bool:
    if np.isfinite(np.vdot(X, X)):  # one quick pass settles the usual case
        return True
    if (np.abs(X) > 1e150).any():
        raise ValueError("X holds an infinite or enormous value.")
    return False


def _fit_prepared(classifier: Learner, task: Task, train: Indices) -> Predictor:
    """Fit on the usable genes, with each one's missing values set to its training mean."""
    genes = np.flatnonzero(task.usable(train))
    training = replace(task, counted=None).subset(train)
    X, means = training.X.take(genes, axis=1), None
    if not task.derived(_is_complete, _is_complete):
        means = gene_means(X)
        measured = ~np.isnan(means)
        X, genes, means = (
            filled(X, means).compress(measured, axis=1),
            genes[measured],
            means[measured],
        )
    (predictor,) = classifier.fit_predictors(replace(training, X=X), [np.arange(len(train))])
    return replace(predictor, fill=None if means is None else means[predictor.columns]).among(genes)


def batch_rows(classifier: Learner, task: Task, batches: Sequence[str]) -> list[dict[str, Any]]:
    """A row per batch, classified by a model that saw none of it, and one that pools them.

    A subject's samples in other batches leave the training set too. Samples of a class that is
    then absent from it are not tested, and the row says so.
    """
    subjects = group_codes(task.groups, len(batches))
    members = {name: np.flatnonzero(np.array(batches) == name) for name in sorted(set(batches))}
    splits_by_classes: dict[tuple[int, ...], dict[str, Split]] = defaultdict(dict)
    notes = {}
    for name, rows in members.items():
        train = np.flatnonzero(~np.isin(subjects, subjects[rows]))
        known = np.unique(task.codes[train])
        test = rows[np.isin(task.codes[rows], known)]
        lost = np.setdiff1d(task.codes[rows], known)
        if len(known) < 2:
            notes[name] = "Not tested: without this batch and its subjects, no two classes remain."
        elif len(lost):
            notes[name] = f"Without this batch there is no {_listed(task, lost)} to train on."
        if len(known) >= 2 and len(test):
            splits_by_classes[tuple(known)][name] = train, test

    predicted = np.full(len(batches), _UNTESTED)
    for classes, splits in splits_by_classes.items():
        try:
            for test, calls in _predict(classifier, task, np.array(classes), list(splits.values())):
                predicted[test] = calls
        except InputError as error:  # a model that tunes itself needs several samples per class
            notes |= dict.fromkeys(splits, f"Not tested: {error}")

    table = [_row(name, task.codes[at], predicted[at]) for name, at in members.items()]
    for row in table:
        row["note"] = notes.get(row["batch"], "")
    return [*table, _pooled_row(task, predicted)]


def _predict(
    classifier: Learner, task: Task, classes: Indices, splits: Sequence[Split]
) -> list[tuple[Indices, Indices]]:
    """Each split's held-out rows and calls, by a model of `classes` alone."""
    rows = np.flatnonzero(np.isin(task.codes, classes))
    part = task.subset(rows)
    part = replace(part, codes=np.searchsorted(classes, part.codes), classes=task.classes[classes])
    local = [(np.searchsorted(rows, train), np.searchsorted(rows, test)) for train, test in splits]
    scores = held_out_scores(classifier, part, local)
    return [
        (test, classes[predicted_codes(own)]) for (_, test), own in zip(splits, scores, strict=True)
    ]


def _row(name: str, codes: Indices, predicted: Indices) -> dict[str, Any]:
    tested = predicted != _UNTESTED
    row: dict[str, Any] = {"batch": name, "samples": len(codes), "tested": int(tested.sum())}
    if tested.any():
        row["accuracy"] = accuracy(codes[tested], predicted[tested])
    if len(np.unique(codes[tested])) > 1:
        row["balanced_accuracy"] = balanced_accuracy(codes[tested], predicted[tested])
    return row


def _pooled_row(task: Task, predicted: Indices) -> dict[str, Any]:
    row = _row(POOLED, task.codes, predicted)
    row["note"] = ""
    if untested := row["samples"] - row["tested"]:
        row["note"] = (
            f"{untested} of {row['samples']} samples could not be tested and are left out."
        )
    if len(unseen := np.setdiff1d(task.codes, task.codes[predicted != _UNTESTED])):
        row["note"] += f" No {_listed(task, unseen)} was tested."
    return row


def _listed(task: Task, codes: Indices) -> str:
    return "sample of class " + " or ".join(f"'{name}'" for name in task.classes[codes])
