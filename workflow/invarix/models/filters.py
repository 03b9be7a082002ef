"""Choosing genes by their signed signal-to-noise ratio (SNR), from their moments in each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import in_threads, kernel
from invarix.models.classifier import Classifier, LinearCoefficients
from invarix.models.learner import Learner, Task, TwoClassLearner
from invarix.models.predictors import Predictor, join_classes

MAX_SNR = 1e6  # stands for infinity, where a gene differs between classes and not within them
_SETS_AT_ONCE = 16


@dataclass(frozen=True)
class Moments:
    """Row 0 describes the positive class and row 1 the negative."""

    sizes: Indices
    means: Floats  # 2 x genes
    squares: Floats  # 2 x genes: the summed squared deviations from the class mean

    @classmethod
    def of(cls, X: Floats, signs: Floats, rows: Indices | None = None) -> Self:
        """From the samples `rows`, by default all. No other sample is read."""
        X = np.ascontiguousarray(X, np.float64)
        rows = np.arange(len(X)) if rows is None else np.arange(len(X))[rows]
        sides = rows[signs[rows] > 0], rows[signs[rows] <= 0]
        sizes = np.array([len(side) for side in sides])
        if not sizes.all():
            raise ValueError("The samples hold only one class; two are needed.")
        means, squares = np.zeros((2, 2, X.shape[1]))
        for side, mean, square in zip(sides, means, squares, strict=True):
            _accumulate(X, side, mean, square)
        return cls(sizes, means, squares)

    def take(self, genes: Indices) -> Self:
        return type(self)(self.sizes, self.means[:, genes], self.squares[:, genes])

    @cached_property
    def difference(self) -> Floats:
        return self.means[0] - self.means[1]

    @cached_property
    def midpoint(self) -> Floats:
        return (self.means[0] + self.means[1]) / 2

    @cached_property
    def snr(self) -> Floats:
        """(mean1 - mean2) / (sd1 + sd2), with m - 1 in each sd; 0 for a constant gene."""
        deviations = np.sqrt(self.squares / np.maximum(self.sizes - 1, 1)[:, None])
        noise = np.maximum(deviations[0] + deviations[1], np.abs(self.difference) / MAX_SNR)
        return np.divide(self.difference, noise, out=np.zeros_like(noise), where=noise > 0)

    @cached_property
    def mean(self) -> Floats:
        """Over both classes."""
        return self.means[1] + self.difference * (self.sizes[0] / self.sizes.sum())

    @cached_property
    def inverse_sd(self) -> Floats:
        """What standardises each gene over both classes; 0 for a constant gene."""
        total = self.sizes.sum()
        between = self.difference**2 * (self.sizes.prod() / total)
        sd = np.sqrt((self.squares[0] + self.squares[1] + between) / total)
        return np.divide(1.0, sd, out=np.zeros_like(sd), where=sd > 0)

    def standardised(self, X: Floats) -> Floats:
        return (X - self.mean) * self.inverse_sd


def moments_of_folds(X: Floats, signs: Floats, trains: Sequence[Indices]) -> Iterator[Moments]:
    """The moments of each training set, to the last bit what that set alone would give."""
    of_rows = partial(Moments.of, np.ascontiguousarray(X, np.float64), signs)
    for start in range(0, len(trains), _SETS_AT_ONCE):
        yield from in_threads(of_rows, trains[start : start + _SETS_AT_ONCE])


@kernel
def _accumulate(X: Floats, rows: Indices, mean: Floats, squares: Floats) -> None:
    # Measuring from the first sample keeps one pass accurate, and a constant gene's spread at 0.
    origin = X[rows[0]]
    for row in rows:
        sample = X[row]
        for gene in range(len(origin)):
            step = sample[gene] - origin[gene]
            mean[gene] += step
            squares[gene] += step * step
    for gene in range(len(origin)):
        offset = mean[gene] / len(rows)
        squares[gene] = max(squares[gene] - offset * mean[gene], 0.0)
        mean[gene] = origin[gene] + offset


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

    def __init__(self, classifier: Learner, pairs: int = 25) -> None:
        self.classifier = classifier
        self.pairs = pairs

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        if not isinstance(self.classifier, Learner):
            raise TypeError("OnSNRPairs takes an invarix classifier; put others after SNRSelector.")
        by_class = [moments_of_folds(task.X, task.signs(p), trains) for p in task.positives]
        for train, *moments in zip(trains, *by_class, strict=True):
            yield self._fit_one(task, train, [each.snr for each in moments])

    def _fit_one(self, task: Task, train: Indices, snrs: Sequence[Floats]) -> Predictor:
        everyone = [np.arange(len(train))]
        if len(snrs) == 1 or not isinstance(self.classifier, TwoClassLearner):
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
        return join_classes(parts)


def narrowed(task: Task, rows: Indices, genes: Indices) -> Task:
    """The task on some samples and genes, without copying the other genes."""
    return replace(task, X=task.X.take(genes, axis=1)).subset(rows)
