"""Forward search for the genes of a Fisher discriminant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel
from invarix.models.classifier import LinearCoefficients, TwoClassClassifier
from invarix.models.filters import Moments, require_count
from invarix.models.fisher import Shrinkage, fisher_rule
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor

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
    scale, midpoint = moments.inverse_sd, moments.midpoint
    variance = (moments.squares / moments.sizes[:, None]).sum(axis=0) * scale**2
    difference = moments.difference * scale
    available = scale > 0
    chosen: list[int] = []
    covariance = np.empty((0, X.shape[1]))  # the rows of S for the chosen genes
    for _ in range(min(count, int(available.sum()))):
        if chosen:
            latest = _covariance(X, train, signs, moments.means, moments.sizes, chosen[-1])
            covariance = np.vstack([covariance, latest * scale * scale[chosen[-1]]])
        inverse = np.linalg.inv(covariance[:, chosen] + _RIDGE * np.eye(len(chosen)))
        regression = inverse @ covariance
        new_variance = variance - np.einsum("ij,ij->j", covariance, regression)
        new_difference = difference - difference[chosen] @ regression
        weight = new_difference / (new_variance.clip(0) + _RIDGE)
        earlier_weights = (inverse @ difference[chosen])[:, None] - regression * weight
        earlier = (X[np.ix_(judged, np.array(chosen, np.intp))] - midpoint[chosen]) * scale[chosen]
        errors = _errors(X, judged, signs, midpoint, weight * scale, earlier, earlier_weights)

        best = available & (errors == errors[available].min())
        chosen.append(int(np.where(best, weight * new_difference, -1).argmax()))
        available[chosen[-1]] = False
        yield Step(chosen[-1], errors)


@kernel
def _covariance(
    X: Floats, rows: Indices, signs: Floats, means: Floats, sizes: Indices, gene: int
) -> Floats:
    """Every gene's covariance with `gene`, summed over the two classes."""
    total = np.zeros(X.shape[1])
    for row in rows:
        side = 0 if signs[row] > 0 else 1
        sample, mean = X[row], means[side]
        share = (sample[gene] - mean[gene]) / sizes[side]
        for other in range(len(total)):
            total[other] += share * (sample[other] - mean[other])
    return total


@kernel
def _errors(
    X: Floats,
    rows: Indices,
    signs: Floats,
    midpoint: Floats,
    weight: Floats,
    earlier: Floats,
    earlier_weights: Floats,
) -> Indices:
    """Each gene's model has its own `weight`, and its own column of weights on earlier genes."""
    errors, scores = np.zeros(len(weight), np.intp), np.empty(len(weight))
    for at, row in enumerate(rows):
        sample, is_positive = X[row], signs[row] > 0
        for gene in range(len(scores)):
            scores[gene] = (sample[gene] - midpoint[gene]) * weight[gene]
        for step in range(len(earlier_weights)):
            value, weights = earlier[at, step], earlier_weights[step]
            for gene in range(len(scores)):
                scores[gene] += value * weights[gene]
        for gene in range(len(scores)):
            errors[gene] += (scores[gene] >= 0) != is_positive
    return errors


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
