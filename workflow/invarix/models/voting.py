"""Weighted voting (Golub et al. 1999), on all genes or on those that others do not explain."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from invarix.arrays import Floats, Indices
from invarix.models.classifier import LinearCoefficients, TwoClassClassifier
from invarix.models.filters import Moments, moments_of_folds, require_count
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor

_ROUNDING = 1e-10  # squared innovations closer than this are equal


def midpoint_rule(weights: Floats, midpoint: Floats) -> LinearPredictor:
    """The score `weights . (x - midpoint)`, over the genes whose weight is not zero."""
    genes = np.flatnonzero(weights)
    intercept = -np.sum(weights[genes] * midpoint[genes])
    return LinearPredictor(genes, weights[None, genes], np.array([intercept]))


def vote_weights(moments: Moments) -> Floats:
    """The SNR, as a weight on a gene's own values and not its standardised ones."""
    return moments.snr * moments.inverse_sd


def strength_of(votes: Floats) -> Floats:
    """Each row's sum of votes as a share of all its votes cast, from -1 to 1."""
    cast = np.abs(votes).sum(axis=1)
    return np.divide(votes.sum(axis=1), cast, out=np.zeros_like(cast), where=cast > 0)


class WeightedVoting(LinearCoefficients, TwoClassClassifier):
    """Every gene, standardised on the training set, votes `SNR * (x - (mean1 + mean2) / 2)`.

    `predict` answers `no_call` where the prediction strength is under `threshold` (Golub et al.
    used 0.3). By default that is "no call", or for numeric labels one less than the least.
    """

    def __init__(self, threshold: float = 0.0, no_call: Any = None) -> None:
        self.threshold = threshold
        self.no_call = no_call

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        for moments in moments_of_folds(task.X, task.signs(positive), trains):
            yield midpoint_rule(vote_weights(moments), moments.midpoint)

    def _fit_task(self, task: Task) -> Self:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold!r}.")
        problems = [Moments.of(task.X, task.signs(positive)) for positive in task.positives]
        self.midpoints_ = np.array([moments.midpoint for moments in problems])
        return super()._fit_task(task)

    def prediction_strength(self, X: ArrayLike) -> Floats:
        """|sum of votes| / sum of |votes|.

        With more than two classes it is that of the winner against the rest, and 0 if even the
        winner loses that vote.
        """
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        if len(self.classes_) == 2:
            return np.abs(strength_of((values - self.midpoints_) * self.coef_))
        winners = self.predictor_.scores(values).argmax(axis=1)
        return strength_of((values - self.midpoints_[winners]) * self.coef_[winners]).clip(0)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        labels = super().predict(X)
        if not self.threshold:
            return labels
        no_call = self.no_call
        if no_call is None and labels.dtype.kind in "biuf":
            labels, no_call = labels.astype(np.int64), int(self.classes_[0]) - 1
        elif no_call is None:
            no_call = "no call"
        elif isinstance(no_call, str) != isinstance(self.classes_[0], str):
            labels = labels.astype(object)  # or NumPy would turn the numbers into text
        return np.where(self.prediction_strength(X) >= self.threshold, labels, no_call)


class _Span:
    """The space of some genes' unit vectors, and what it leaves of every gene."""

    def __init__(self, X: Floats) -> None:
        self._genes = X - X[0]  # leaves a constant gene at exactly zero
        self._genes -= self._genes.mean(axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->j", self._genes, self._genes))
        self._genes /= np.where(lengths > 0, lengths, 1)
        self._basis = np.empty((0, len(X)))
        self.unexplained = (lengths > 0).astype(np.float64)  # squared lengths

    def add(self, gene: int) -> None:
        if self.unexplained[gene] < _ROUNDING:
            return
        direction = self._genes[:, gene]
        for _ in range(2):  # the second pass removes what rounding left of the first
            direction = direction - self._basis @ direction @ self._basis
        direction /= np.linalg.norm(direction)
        self._basis = np.vstack([self._basis, direction])
        self.unexplained -= (direction @ self._genes) ** 2
        self.unexplained[self.unexplained < _ROUNDING] = 0


def innovation(X: ArrayLike, given: Sequence[int] | Indices) -> Floats:
    """The length of each standardised gene once the genes `given` are projected out.

    It is a share of the gene's whole length: 1 if uncorrelated with them, 0 if they explain it.
    """
    span = _Span(np.asarray(X, np.float64))
    for gene in given:
        span.add(gene)
    return np.sqrt(span.unexplained)


def innovative_genes(X: Floats, snr: Floats, count: int) -> Indices:
    """The gene of greatest |SNR|, then each time the most innovative. Ties go to greater |SNR|."""
    span, merit = _Span(X), np.abs(snr)
    chosen = np.empty(min(count, len(snr)), np.intp)
    for step in range(len(chosen)):
        tied = span.unexplained >= span.unexplained.max() - _ROUNDING
        chosen[step] = gene = int(np.where(tied, merit, -np.inf).argmax())
        span.add(gene)
        merit[gene] = -np.inf
    return chosen


class InnovativeVoting(LinearCoefficients, TwoClassClassifier):
    """Weighted voting on `n_genes` genes chosen for their independence alone (Xi's IWV)."""

    def __init__(self, n_genes: int = 10) -> None:
        self.n_genes = n_genes

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        require_count("n_genes", self.n_genes)
        signs = task.signs(positive)
        for train, moments in zip(trains, moments_of_folds(task.X, signs, trains), strict=True):
            genes = np.sort(innovative_genes(task.X[train], moments.snr, self.n_genes))
            voters = moments.take(genes)
            yield midpoint_rule(vote_weights(voters), voters.midpoint).among(genes)
