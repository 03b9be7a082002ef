"""Choosing genes whose difference between classes is likely to outlast a change of laboratory."""

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.models.filters import Moments, snr_pairs
from invarix.models.learner import Task
from invarix.preprocess.normalise import relative_ranks


def prominence(task: Task) -> Floats:
    """`-log(1 - rank)` within each sample: it spreads out the well-expressed genes, and presses
    together those near the noise floor, whose order differs most between laboratories."""
    return task.derived(prominence, _prominence)


def _prominence(X: Floats) -> Floats:
    result = np.empty_like(X)
    for start in range(0, len(X), 16):  # in blocks, to keep the temporaries small
        result[start : start + 16] = -np.log1p(-relative_ranks(X[start : start + 16]))
    return result


def sturdy_genes(task: Task, positive: int, rows: Indices, count: int) -> tuple[Indices, Floats]:
    """`count` genes, raised and lowered in turn, the best first; and their strengths in `rows`.

    Each gene's variance is padded with the typical gene's. That stands for the gene-wise bias of
    another laboratory, which swamps a small difference however steady it is here.
    """
    moments = Moments.of(prominence(task), task.signs(positive), rows)
    variances = (moments.squares / moments.sizes[:, None]).mean(axis=0)
    padded = variances + np.median(variances) + 1e-12
    contrasts = moments.difference / np.sqrt(padded)
    genes = snr_pairs(contrasts, (count + 1) // 2)[:count]
    return genes, np.abs(contrasts[genes])
