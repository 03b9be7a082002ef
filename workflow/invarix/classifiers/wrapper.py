"""Forward search for the genes of a Fisher discriminant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.classifiers.base import LinearCoefficients, Task, TwoClassClassifier
from invarix.classifiers.fisher import Shrinkage, fisher_rule, scatter_root
from invarix.classifiers.moments import Moments
from invarix.classifiers.predictors import LinearPredictor
from invarix.classifiers.snr import require_count

_RIDGE = 1e-10  # lets duplicate and constant genes through, on standardised values


@dataclass(frozen=True)
class Step:
    gene: int  # the one that this step adds
    errors: Indices  # of the plain Fisher model on the earlier genes and each gene in turn


def forward_search(
    X: Floats, signs: Floats, train: Indices, judged: Indices, count: int
) -> Iterator[Step]:
    """Add, `count` times, the gene whose model makes the fewest errors on the rows `judged`.

    Models are fitted on the rows `train`. Ties go to the greater gain in Fisher's criterion there.
    Each step solves all genes' models at once, by the Schur complement of the earlier genes.
    """
    moments = Moments.of(X, signs, train)
    root = scatter_root(X[train], signs[train] > 0, moments)
    variance = np.einsum("ij,ij->j", root, root)
    difference = moments.difference * moments.inverse_sd
    values = (X[judged] - moments.midpoint) * moments.inverse_sd
    is_positive = signs[judged, None] > 0
    available = moments.inverse_sd > 0
    chosen: list[int] = []
    for _ in range(min(count, int(available.sum()))):
        covariance = root[:, chosen].T @ root
        within = covariance[:, chosen] + _RIDGE * np.eye(len(chosen))
        regression = np.linalg.solve(within, covariance)
        new_variance = variance - np.einsum("ij,ij->j", covariance, regression)
        new_difference = difference - difference[chosen] @ regression
        weight = new_difference / (new_variance.clip(0) + _RIDGE)

        scores = values[:, chosen] @ regression
        np.subtract(values, scores, out=scores)
        scores *= weight
        scores += (values[:, chosen] @ np.linalg.solve(within, difference[chosen]))[:, None]
        errors = ((scores >= 0) != is_positive).sum(axis=0)

        best = available & (errors == errors[available].min())
        chosen.append(int(np.where(best, weight * new_difference, -1).argmax()))
        available[chosen[-1]] = False
        yield Step(chosen[-1], errors)


class ForwardWrapper(LinearCoefficients, TwoClassClassifier):
    """A Fisher discriminant on `n_genes` genes, added one by one for the fewest training errors.

    The search uses the plain discriminant; the final one is fitted with `shrinkage`.
    """

    def __init__(self, n_genes: int = 3, shrinkage: Shrinkage = "auto") -> None:
        self.n_genes = n_genes
        self.shrinkage = shrinkage

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        require_count("n_genes", self.n_genes)
        signs = task.signs(positive)
        for train in trains:
            steps = forward_search(task.X, signs, train, train, self.n_genes)
            genes = np.array(sorted(step.gene for step in steps) or [0])  # if all are constant
            X = task.X[np.ix_(train, genes)]
            moments = Moments.of(X, signs[train])
            yield fisher_rule(X, signs[train] > 0, moments, self.shrinkage).among(genes)
