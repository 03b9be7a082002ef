"""Ranks within each sample, which no increasing function of a sample can change."""

import numpy as np

from invarix.arrays import Floats


def relative_ranks(X: Floats) -> Floats:
    """Each value's rank in its row, over the row's length plus one. Ties share their mean rank."""
    count = X.shape[1]
    order = np.argsort(X, axis=1)
    order += count * np.arange(len(X))[:, None]
    ordered = X.ravel()[order]
    opens_run = np.ones(X.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens_run[:, 1:])
    starts = np.flatnonzero(opens_run)
    lengths = np.diff(starts, append=X.size)
    ranks = np.empty(X.size)
    ranks[order.ravel()] = np.repeat((starts % count + (lengths + 1) / 2) / (count + 1), lengths)
    return ranks.reshape(X.shape)
