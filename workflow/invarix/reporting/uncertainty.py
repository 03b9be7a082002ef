"""How far a cross-validated rate may be from the rate on other subjects of the same kind."""

import numpy as np

from invarix.arrays import Floats, Indices

_Z = 1.959964  # for 95%


def class_balancing_weights(codes: Indices) -> Floats:
    return 1 / np.bincount(codes)[codes]


def rate_interval(right: Floats, weights: Floats, groups: Indices) -> tuple[float, float]:
    """Wilson's 95% interval for the weighted mean of `right`, each sample's share of right calls.

    Repeats test the same subjects again, so only groups count, by Kish's effective number.
    Unlike a bootstrap, the interval keeps a width when every call is right.
    """
    rate = np.average(right, weights=weights)
    size = weights.sum() ** 2 / np.square(np.bincount(groups, weights)).sum()
    centre = rate + _Z**2 / (2 * size)
    reach = _Z * np.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + _Z**2 / size), 0, 1)
    return float(low), float(high)
