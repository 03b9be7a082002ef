"""Views of a cohort that use no label. They are only shown, and no classifier sees them."""

import warnings

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.preprocess.impute import gene_means

PERCENTILES = (5, 25, 50, 75, 95)
PCA_FEATURES = 2000
_BLOCK = 2048  # columns at a time, so that no step copies a large matrix


def sample_percentiles(X: Floats) -> Floats:
    """Samples x `PERCENTILES` of each sample's measured values."""
    result = np.full((len(X), len(PERCENTILES)), np.nan)
    for percentiles, row in zip(result, X, strict=True):
        ordered = np.sort(row[~np.isnan(row)])
        if len(ordered):
            positions = np.multiply(PERCENTILES, (len(ordered) - 1) / 100)
            percentiles[:] = np.interp(positions, np.arange(len(ordered)), ordered)
    return result


def unusual_samples(percentiles: Floats) -> Indices:
    """Samples with a quartile far from the others', both in rank and against the values' spread."""
    quartiles = percentiles[:, 1:4]
    typical = np.nanmedian(quartiles, axis=0)
    distances = np.abs(quartiles - typical)
    limits = np.maximum(8 * np.nanmedian(distances, axis=0), (typical[2] - typical[0]) / 2)
    return np.flatnonzero((distances > limits).any(axis=1))


def principal_components(X: Floats) -> tuple[Floats, Floats]:
    """Samples x 2 coordinates on the most variable features, and each axis's share of variance."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        blocks = (X[:, start : start + _BLOCK] for start in range(0, X.shape[1], _BLOCK))
        variances = np.concatenate([np.nanvar(block, axis=0) for block in blocks])
        chosen = X[:, np.argsort(-variances, kind="stable")[:PCA_FEATURES]]
        centred = np.nan_to_num(chosen - gene_means(chosen))
    gram = centred @ centred.T
    values, vectors = np.linalg.eigh(gram)
    values, vectors = np.maximum(values[:-3:-1], 0), vectors[:, :-3:-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    return vectors * signs * np.sqrt(values), values / (np.trace(gram) or 1.0)
