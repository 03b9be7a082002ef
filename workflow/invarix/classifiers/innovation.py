"""Innovation, the part of a gene that other genes do not explain, and voting on such genes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices
from invarix.classifiers.base import LinearCoefficients, TwoClassClassifier
from invarix.classifiers.moments import moments_of_folds
from invarix.classifiers.predictors import LinearPredictor
from invarix.classifiers.snr import require_count
from invarix.classifiers.task import Task
from invarix.classifiers.voting import midpoint_rule, vote_weights

_ROUNDING = 1e-10  # squared innovations closer than this are equal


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
