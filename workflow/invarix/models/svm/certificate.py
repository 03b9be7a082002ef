"""The proof that a fit is optimal: its objective lies within a hair of a lower bound."""

import numpy as np

from invarix.arrays import Floats
from invarix.errors import CertificateError

TOLERANCE = 5e-7
# Solutions are lengthened by this much. With a hard margin, a rounding error in the hinge would
# otherwise outweigh the tiny norm.
STRETCH = 1e-9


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


def require(gap: float, advice: str = "Lower C, or take the logarithm of the values.") -> None:
    if not gap <= TOLERANCE:  # true for NaN too
        raise CertificateError(
            f"The SVM could not be proven optimal: its relative duality gap is {gap:.1e}, above "
            f"{TOLERANCE:.0e}. {advice}"
        )


def details(objective: Floats | float, gap: Floats | float) -> dict[str, float]:
    """The facts that a predictor keeps about its fit."""
    return {"objective": float(objective), "duality_gap": float(gap)}
