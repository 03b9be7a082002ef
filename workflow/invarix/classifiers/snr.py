"""Choosing genes by their signed signal-to-noise ratio (SNR)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from invarix.arrays import Floats, Indices, Mask
from invarix.classifiers.base import Classifier, LinearCoefficients, TwoClassClassifier
from invarix.classifiers.moments import Moments, moments_of_folds
from invarix.classifiers.predictors import Predictor
from invarix.classifiers.task import Task


def signed_snr(X: ArrayLike, signs: ArrayLike) -> Floats:
    """Each gene's (mean1 - mean2) / (sd1 + sd2), class 1 being where `signs` is above zero."""
    return Moments.of(np.asarray(X), np.asarray(signs)).snr


def highest(values: Floats, count: int) -> Indices:
    """The positions of the `count` highest values, highest first. Ties go to the earlier."""
    cut = max(len(values) - count, 0)
    candidates = np.flatnonzero(values >= np.partition(values, cut)[cut])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def snr_pairs(snr: Floats, pairs: int) -> Indices:
    """The highest gene, the lowest, the second highest and so on, each gene at most once.

    The first 2k are the choice for k pairs, so one ranking serves every smaller count.
    """
    require_count("pairs", pairs)
    ends = np.column_stack([highest(snr, 2 * pairs), highest(-snr, 2 * pairs)]).ravel()
    _, first = np.unique(ends, return_index=True)
    return ends[np.sort(first)[: 2 * pairs]]


def require_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def _pooled_pairs(snrs: Sequence[Floats], pairs: int) -> Indices:
    return np.unique(np.concatenate([snr_pairs(snr, pairs) for snr in snrs]))


class SNRSelector(SelectorMixin, BaseEstimator):
    """Keep the `pairs` genes of highest SNR and the `pairs` of lowest, with their values unchanged.

    `scores_` holds the SNR, positive where the second of the sorted classes is higher. With more
    classes it has a row for each against the rest, and the genes of every row are kept.
    """

    def __init__(self, pairs: int = 25) -> None:
        self.pairs = pairs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        task = Task.from_labels(X, y)
        snrs = [signed_snr(task.X, task.signs(positive)) for positive in task.positives]
        self.selected_ = _pooled_pairs(snrs, self.pairs)
        self.scores_ = snrs[0] if len(snrs) == 1 else np.array(snrs)
        self.classes_ = task.classes
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class OnSNRPairs(LinearCoefficients, Classifier):
    """An invarix classifier on `pairs` SNR pairs, chosen anew from each training set.

    Values pass through unchanged, so the classifier keeps its invariance. One that works by one
    against all gets each problem's own genes; any other gets the genes of all problems together.
    """

    def __init__(self, classifier: Classifier, pairs: int = 25) -> None:
        self.classifier = classifier
        self.pairs = pairs

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        if not isinstance(self.classifier, Classifier):
            raise TypeError("OnSNRPairs takes an invarix classifier; put others after SNRSelector.")
        by_class = [moments_of_folds(task.X, task.signs(p), trains) for p in task.positives]
        for train, *moments in zip(trains, *by_class, strict=True):
            yield self._fit_one(task, train, [each.snr for each in moments])

    def _fit_one(self, task: Task, train: Indices, snrs: Sequence[Floats]) -> Predictor:
        everyone = [np.arange(len(train))]
        if len(snrs) == 1 or not isinstance(self.classifier, TwoClassClassifier):
            genes = _pooled_pairs(snrs, self.pairs)
            (predictor,) = self.classifier.fit_predictors(narrowed(task, train, genes), everyone)
            return predictor.among(genes)
        parts = []
        for positive, snr in zip(task.positives, snrs, strict=True):
            genes = _pooled_pairs([snr], self.pairs)
            (part,) = self.classifier.fit_two_class(
                narrowed(task, train, genes), positive, everyone
            )
            parts.append(part.among(genes))
        return parts[0].one_against_all(parts)


def narrowed(task: Task, rows: Indices, genes: Indices) -> Task:
    """The task on some samples and genes, without copying the other genes."""
    return replace(task, X=task.X.take(genes, axis=1)).subset(rows)
