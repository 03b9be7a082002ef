"""Missing values take their gene's mean, which is always that of the training samples alone."""

import numpy as np

from invarix.arrays import Floats


def gene_means(X: Floats) -> Floats:
    """Each column's mean over its measured values; NaN where it has none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(X, axis=0) / np.count_nonzero(~np.isnan(X), axis=0)


def gene_medians(X: Floats) -> Floats:
    """The same for medians. Sorting is several times as quick as `nanmedian`."""
    ordered = X.T.copy()
    ordered.sort(axis=1)
    known = len(X) - np.isnan(X).sum(axis=0)
    middle = np.column_stack([(known - 1) // 2, known // 2])
    return np.take_along_axis(ordered, middle, axis=1).mean(axis=1)


def filled(X: Floats, means: Floats) -> Floats:
    """A copy of `X` in which each missing value is its column's entry of `means`."""
    return np.where(np.isnan(X), means, X)
