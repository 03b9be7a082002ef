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


def is_certified(gap: float) -> bool:
    return bool(gap <= TOLERANCE)  # false for NaN too


def certified_details(objective: float, gap: float) -> dict[str, float]:
    """The facts that a predictor keeps about its fit; an error if the fit is not proven."""
    if not is_certified(gap):
        raise CertificateError(
            f"The SVM could not be proven optimal: its relative duality gap is {gap:.1e}, above "
            f"{TOLERANCE:.0e}. The values may span too many orders of magnitude; take their "
            "logarithm, or lower C."
        )
    return {"objective": float(objective), "duality_gap": float(gap)}
