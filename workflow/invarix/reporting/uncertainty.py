"""How far a cross-validated rate may be from the rate on other subjects of the same kind.

`right` is each sample's share of right calls. Repeats test the same subjects again, so only
groups count as observations.
"""

import numpy as np

from invarix.arrays import Floats, Indices

_Z = 1.959964  # for 95%


def accuracy_interval(
    right: Floats, groups: Indices, weights: Floats | None = None
) -> tuple[float, float]:
    """Wilson's 95% interval, with Kish's effective number of groups."""
    rate = np.average(right, weights=weights)
    shares = np.bincount(groups, weights)
    size = shares.sum() ** 2 / np.square(shares).sum()
    centre = rate + _Z**2 / (2 * size)
    reach = _Z * np.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + _Z**2 / size), 0, 1)
    return float(low), float(high)


def balanced_interval(right: Floats, groups: Indices, codes: Indices) -> tuple[float, float]:
    """The wider, at each end, of two intervals.

    Adding the classes' own margins in squares allows for a small class that is harder than the
    rest. One interval over reweighted samples allows for groups that span classes.
    """
    classes = [codes == code for code in np.unique(codes)]
    recalls = np.array([right[members].mean() for members in classes])
    ends = np.array([accuracy_interval(right[members], groups[members]) for members in classes])
    below, above = np.linalg.norm(ends - recalls[:, None], axis=0) / len(classes)
    low, high = accuracy_interval(right, groups, 1 / np.bincount(codes)[codes])
    return min(low, float(recalls.mean() - below)), max(high, float(recalls.mean() + above))
