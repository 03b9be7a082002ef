"""Corrections for sequencing depth. Each sample (row) is treated alone; NaN is passed over."""

from collections.abc import Callable

import numpy as np

from invarix.arrays import Floats


def upper_quartile(counts: Floats) -> Floats:
    """TCGA's normalised count: 1000 x count / the 75th percentile of the counts of 1 or more."""
    detected = (sample[sample >= 1] for sample in counts)
    quartiles = [np.quantile(found, 0.75) if found.size else 1000.0 for found in detected]
    return counts * (1000 / np.array(quartiles))[:, None]


def per_million(counts: Floats) -> Floats:
    """Each sample scaled to a total of one million: CPM of counts, TPM of counts per base."""
    totals = np.array([sample[sample > 0].sum() or 1e6 for sample in counts])
    return counts * (1e6 / totals)[:, None]


# Lengths belong to the file, so for `tpm` the reader has already divided by them.
NORMALISATIONS: dict[str, Callable[[Floats], Floats]] = {
    "upper-quartile": upper_quartile,
    "cpm": per_million,
    "tpm": per_million,
}
