"""The problem that every solver is given, and the certificate that its answer is optimal.

With signs y of +1 or -1, minimise `R(w) + sum(cost * max(0, 1 - y (w.x + b)))`, perhaps under
b = 0 or sum(w) = 0 (Lausser et al. 2020). A solver's `solve(signs, costs)` takes one row of costs
per training set, holding each sample's C, or zero for a sample that is left out. A fit is
certified when its objective lies within a hair of a lower bound from the dual.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invarix.arrays import Floats
from invarix.compiled import simd_kernel
from invarix.errors import CertificateError
from invarix.models.svm.fold_data import FoldData

TOLERANCE = 5e-7
# Solutions are lengthened by this much. With a hard margin, a rounding error in the hinge would
# otherwise outweigh the tiny norm.
STRETCH = 1e-9
MARGIN_SLACK = 1e-10  # a sample this near to the margin is on it


@dataclass(frozen=True)
class Design:
    """The samples and the constraints: the part of an SVM that involves no label."""

    data: FoldData
    has_intercept: bool
    zero_sum: bool

    @cached_property
    def offsets(self) -> Floats:
        """What to take from each sample. Weights that sum to zero cannot see a sample's mean."""
        X = self.data.common
        return X.mean(axis=1) if self.zero_sum else np.zeros(len(X))


def pooled_costs(costs: Floats) -> Floats:
    """The problem on all samples that are ever trained on, whose solution is near each fold's."""
    return costs.max(axis=0)


def balanced_costs(signs: Floats) -> Floats:
    """Costs that average 1 and give both sides the same total."""
    positives = np.count_nonzero(signs > 0)
    return len(signs) / (2 * np.where(signs > 0, positives, len(signs) - positives))


def hinge_loss(scores: Floats, signs: Floats, costs: Floats) -> Floats:
    return (costs * np.maximum(1 - signs * scores, 0)).sum(axis=-1)


def multiplier_sum(multipliers: Floats, signs: Floats, intercepts: Floats | None) -> Floats:
    """The dual's linear term, less what rounding in its equality could be worth."""
    total = multipliers.sum(axis=-1)
    if intercepts is None:
        return total
    return total - (1 + np.abs(intercepts)) * np.abs(multipliers @ signs)


def relative_gap(objective: Floats, lower_bound: Floats) -> Floats:
    return np.abs(objective - lower_bound) / objective


def require_certified(gap: float, advice: str = "Lower C, which magnifies rounding.") -> None:
    if not gap <= TOLERANCE:  # true for NaN too
        raise CertificateError(
            f"The SVM could not be proven optimal: its relative duality gap is {gap:.1e}, above "
            f"{TOLERANCE:.0e}. {advice}"
        )


def fit_details(objective: Floats | float, gap: Floats | float) -> dict[str, float]:
    """The facts that a predictor keeps about its fit."""
    return {"objective": float(objective), "duality_gap": float(gap)}


@simd_kernel
def add_scaled(total: Floats, times: float, vector: Floats) -> None:
    for j in range(len(total)):
        total[j] += times * vector[j]


@simd_kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total
