"""Logistic regression with the elastic net's penalty, for a row of falling penalties.

Minimise `loss + penalty (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)`, where the loss is a weighted
mean of the logistic loss. The steps are glmnet's (Friedman et al. 2010):

1. Start from the last penalty's solution, with the genes that pull nearly as much as they cost.
2. Take Newton steps. Each is a weighted least-squares problem, solved by coordinate descent.
3. Let the genes join that pull more than they cost, and repeat until there are none.

scikit-learn's solver for this problem, saga, visits all genes at every step.
"""

from collections.abc import Iterator

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import simd_kernel
from invarix.models.predictors import LinearPredictor

_STRONG_PULL = 0.9  # of a gene's cost
_NEWTON_STEPS, _SWEEPS = 50, 10_000
# The mean squared change in the scores, by curvature, at which the steps and the sweeps end.
_SETTLED, _SWEPT = 1e-3, 1e-7
_LEAST_CURVATURE = 1e-5  # as in glmnet


class LogisticPath:
    """On standardised genes. `shares` are the samples' weights, a half in all for each class."""

    def __init__(self, X: Floats, y: Indices, shares: Floats) -> None:
        self._y, self._shares = y.astype(float), shares
        self._centred = X - X[0]  # so that a constant gene becomes exactly zero
        self._centred -= (offsets := shares @ self._centred)
        sds = np.sqrt(np.einsum("i,ij,ij->j", shares, self._centred, self._centred))
        self._means = X[0] + offsets
        self._scales = np.divide(1, sds, out=np.zeros_like(sds), where=sds > 0)
        self.first_pull = self._pull(shares * (y - 0.5))

    def _pull(self, residuals: Floats) -> Floats:
        return np.abs(residuals @ self._centred) * self._scales

    def rules(self, penalties: Floats, l1_ratio: float) -> Iterator[LinearPredictor]:
        weights, intercept, pull = np.zeros(len(self._means)), 0.0, self.first_pull
        for penalty in penalties:
            cost, ridge = penalty * l1_ratio, penalty * (1 - l1_ratio)
            while len(genes := np.flatnonzero((weights != 0) | (pull > _STRONG_PULL * cost))):
                Z, own = self._centred.T[genes] * self._scales[genes, None], weights[genes]
                intercept, residuals = _newton(
                    Z, self._y, self._shares, own, intercept, cost, ridge
                )
                weights[genes], pull = own, self._pull(residuals)
                if np.count_nonzero(pull > cost) == np.count_nonzero(pull[genes] > cost):
                    break
            used = np.flatnonzero(weights)
            raw = weights[used] * self._scales[used]
            offset = np.array([intercept - raw @ self._means[used]])
            yield LinearPredictor(used, raw[None], offset, details={"penalty": float(penalty)})


@simd_kernel
def _newton(
    Z: Floats,
    y: Floats,
    shares: Floats,
    weights: Floats,
    intercept: float,
    cost: float,
    ridge: float,
) -> tuple[float, Floats]:
    """Improve `weights` in place. Z is genes x samples. Returns the intercept and the residuals."""
    scores = weights @ Z + intercept
    for _ in range(_NEWTON_STEPS):
        probabilities = 1 / (1 + np.exp(-scores))
        curvatures = shares * np.maximum(probabilities * (1 - probabilities), _LEAST_CURVATURE)
        intercept += _descend(Z, curvatures, shares * (y - probabilities), weights, cost, ridge)
        before, scores = scores, weights @ Z + intercept
        if curvatures @ (scores - before) ** 2 < _SETTLED * curvatures.sum():
            break
    return intercept, shares * (y - 1 / (1 + np.exp(-scores)))


@simd_kernel
def _descend(
    Z: Floats, curvatures: Floats, residuals: Floats, weights: Floats, cost: float, ridge: float
) -> float:
    """Solve one step's least squares in place, and return the change in the intercept."""
    total = curvatures.sum()
    centres, shift = Z @ curvatures / total, residuals.sum() / total
    residuals -= shift * curvatures
    lengths = np.zeros(len(Z))
    for j in range(len(Z)):
        length = 0.0
        for i in range(len(residuals)):
            length += curvatures[i] * (Z[j, i] - centres[j]) ** 2
        lengths[j] = length
    for _ in range(_SWEEPS):
        largest = 0.0
        for j in range(len(Z)):
            pull = lengths[j] * weights[j]
            for i in range(len(residuals)):
                pull += Z[j, i] * residuals[i]
            change = np.sign(pull) * max(abs(pull) - cost, 0.0) / (lengths[j] + ridge) - weights[j]
            if change:
                centre = centres[j]
                for i in range(len(residuals)):
                    residuals[i] -= change * curvatures[i] * (Z[j, i] - centre)
                weights[j] += change
                shift -= change * centre
                largest = max(largest, lengths[j] * change**2)
        if largest < _SWEPT * total:
            break
    return shift
