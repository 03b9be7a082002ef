"""Class probabilities from scores, by one slope fitted to held-out scores (temperature scaling).

With no intercept, the most probable class is always the predicted one.
"""

import numpy as np

from invarix.arrays import Floats, Indices


def probabilities(scores: Floats, slope: float) -> Floats:
    """Samples x classes: the softmax of `slope` times the scores."""
    logits = slope * _by_class(scores)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_slope(scores: Floats, codes: Indices, samples: int) -> float:
    """The slope of greatest likelihood; 0 where the scores say nothing about the class.

    The scores may hold each of the `samples` several times. Targets are softened as in Platt
    (1999), so that a small cohort without a single error does not promise certainty.
    """
    by_class = _by_class(scores)
    classes = by_class.shape[1]
    targets = np.full(by_class.shape, 1 / (samples + classes))
    targets[np.arange(len(codes)), codes] = (samples + 1) / (samples + classes)

    def gradient(slope: float) -> float:
        return float(((probabilities(scores, slope) - targets) * by_class).sum())

    typical = float(np.ptp(by_class, axis=1).mean())
    if typical == 0 or gradient(0) >= 0:
        return 0.0
    low, high = -30.0, 30.0
    for _ in range(40):  # the likelihood is concave, so bisect on the slope's logarithm
        middle = (low + high) / 2
        low, high = (middle, high) if gradient(2**middle / typical) < 0 else (low, middle)
    return float(2**low / typical)


def _by_class(scores: Floats) -> Floats:
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
