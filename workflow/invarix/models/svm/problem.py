"""The problem that every solver is given.

With signs y of +1 or -1, minimise `R(w) + sum(cost * max(0, 1 - y (w.x + b)))`, perhaps under
b = 0 or sum(w) = 0 (Lausser et al. 2020). A solver's `solve(signs, costs)` takes one row of costs
per training set, holding each sample's C, or zero for a sample that is left out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invarix.arrays import Floats
from invarix.compiled import simd_kernel

MARGIN_SLACK = 1e-10  # a sample this near to the margin is on it


@dataclass(frozen=True)
class Design:
    """The samples and the constraints: the part of an SVM that involves no label."""

    X: Floats
    has_intercept: bool
    zero_sum: bool

    @cached_property
    def offsets(self) -> Floats:
        """What to take from each sample. Weights that sum to zero cannot see a sample's mean."""
        return self.X.mean(axis=1) if self.zero_sum else np.zeros(len(self.X))


def pooled_costs(costs: Floats) -> Floats:
    """The problem on all samples that are ever trained on, whose solution is near each fold's."""
    return costs.max(axis=0)


def balanced_costs(signs: Floats) -> Floats:
    """Costs that average 1 and give both sides the same total."""
    positives = np.count_nonzero(signs > 0)
    return len(signs) / (2 * np.where(signs > 0, positives, len(signs) - positives))


@simd_kernel
def add_scaled(total: Floats, times: float, vector: Floats) -> None:
    for j in range(len(total)):
        total[j] += times * vector[j]
