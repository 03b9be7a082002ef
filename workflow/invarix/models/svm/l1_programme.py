"""The l1 SVM's linear programme, as both of its solvers see it.

Variables are the genes' weights and then the intercept. Rows are the samples and then, for
weights that sum to zero, that sum. Each row has a residual, `target - entries . variables`.
"""

from typing import NamedTuple, Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel, simd_kernel
from invarix.models.svm.problem import Design


class Vertex(NamedTuple):
    """A basis: the variables in use, and as many rows whose residual is zero. Both are sorted."""

    variables: Indices
    rows: Indices

    @classmethod
    def origin(cls) -> Self:
        return cls(np.empty(0, np.intp), np.empty(0, np.intp))


class Programme:
    def __init__(self, design: Design, signs: Floats) -> None:
        self.design, self.signs = design, signs
        samples, self.intercept = design.X.shape
        self.targets = np.append(np.ones(samples), 0.0)
        sampled = design.X[:, :: self.intercept // 100 + 1]
        # Medians, since taking a mean from raw counts would make all faint genes look alike.
        self.offsets = np.median(sampled, axis=1) if design.zero_sum else design.offsets
        # Weights are counted per `unit` of expression. A power of two adds no rounding.
        self.unit = float(2.0 ** np.frexp(np.abs(sampled - self.offsets[:, None]).mean())[1])
        self._skews = np.abs(design.offsets - self.offsets)

    def rising_costs(self, costs: Floats) -> Floats:
        """What a unit of positive residual costs in each row."""
        # No multiplier of the sum can reach this, so the penalty enforces it exactly.
        penalty = (2 + costs @ self._skews) / self.unit if self.design.zero_sum else 0.0
        return np.append(costs, penalty)

    def balanced(self, costs: Floats) -> Floats:
        """Multipliers whose pull is the difference between the classes' means."""
        positive = self.signs > 0
        totals = np.where(positive, costs[positive].sum(), costs[~positive].sum())
        return np.append(costs / totals, 0.0)

    def entries(self, rows: Indices, variables: Indices) -> Floats:
        return _entries(self.design.X, self.offsets, self.signs, self.unit, rows, variables)

    def gene_pull(self, multipliers: Floats) -> Floats:
        """What a unit of each gene's weight would save in the rows; it costs 1."""
        signed = multipliers[:-1] * self.signs
        level = multipliers[-1] * self.unit - signed @ self.offsets
        return _combine_samples(self.design.X, np.flatnonzero(signed), signed, level)


@kernel
def _entries(
    X: Floats, offsets: Floats, signs: Floats, unit: float, rows: Indices, variables: Indices
) -> Floats:
    samples, intercept = X.shape
    entries = np.empty((len(rows), len(variables)))
    for i, row in enumerate(rows):
        if row == samples:
            for j, variable in enumerate(variables):
                entries[i, j] = variable != intercept
            continue
        sign, offset, factor = signs[row], offsets[row], signs[row] / unit
        for j, variable in enumerate(variables):
            entries[i, j] = sign if variable == intercept else factor * (X[row, variable] - offset)
    return entries


@simd_kernel
def _combine_samples(X: Floats, rows: Indices, weights: Floats, level: float) -> Floats:
    total = np.empty(X.shape[1])
    for j in range(len(total)):
        total[j] = level
    whole = len(rows) // 4 * 4
    for k in range(0, whole, 4):  # four at a time, to pass over `total` less often
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
        for j in range(len(total)):
            total[j] += wa * X[a, j] + wb * X[b, j] + wc * X[c, j] + wd * X[d, j]
    for row in rows[whole:]:
        weight = weights[row]
        for j in range(len(total)):
            total[j] += weight * X[row, j]
    return total
