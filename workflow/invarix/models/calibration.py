"""Class probabilities from scores, by a logistic regression on held-out scores (Platt 1999).

A class's log-odds are one shared slope times its score, plus its own intercept. The intercepts
carry the class shares, so the likeliest class need not be the one that the scores call.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices

# The likelihood ratio statistic that cross-validated scores of noise reach on average.
_GAIN_BY_LUCK = 2.0
_NEWTON_STEPS = 100
_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercepts: Floats  # per class
    shares: Floats  # of the classes, among the samples for which the probabilities hold

    @classmethod
    def of_slope(cls, slope: float, classes: int) -> Self:
        return cls(slope, np.zeros(classes), np.full(classes, 1 / classes))

    @classmethod
    def fit(cls, scores: Floats, codes: Indices, samples: int) -> Self:
        """From held-out scores, which may hold each of the `samples` several times.

        Each class is taken to hide half a wrong label, so that a small cohort without an error
        promises no certainty. The slope shrinks by the part of its gain that luck would give (van
        Houwelingen and le Cessie 1990), so that scores of noise give the class shares.
        """
        by_class = _by_class(scores)
        classes = by_class.shape[1]
        shares = np.bincount(codes, minlength=classes) / len(codes)
        doubt = (0.5 / (samples * shares + 1))[codes, None]
        targets = np.where(codes[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
        centre = by_class.mean(axis=0)
        unit = float(np.abs(by_class - centre).mean()) or 1.0
        standard = (by_class - centre) / unit

        flat = np.append(0.0, np.log(targets.mean(axis=0)))
        best = _most_likely(standard, targets, flat, free=slice(None))
        gain = 2 * samples * (_loss(standard, targets, flat) - _loss(standard, targets, best))
        if best[0] <= 0 or gain <= _GAIN_BY_LUCK:
            return cls(0.0, np.log(shares), shares)
        best[0] *= 1 - _GAIN_BY_LUCK / gain
        best = _most_likely(standard, targets, best, free=slice(1, None))
        slope = float(best[0]) / unit
        return cls(slope, best[1:] - slope * centre, shares)

    def probabilities(self, scores: Floats) -> Floats:
        """Samples x classes."""
        return np.exp(_log_softmax(self.slope * _by_class(scores) + self.intercepts))

    def at_shares(self, shares: Floats) -> Self:
        """For a population with other class shares, by Bayes' rule."""
        intercepts = self.intercepts + np.log(shares / self.shares)
        return replace(self, intercepts=intercepts, shares=shares)

    def shifted(self, by: Floats) -> Self:
        """The same probabilities, from scores that are lower by `by`."""
        offsets = np.append(0.0, by) if np.size(by) == 1 else by
        return replace(self, intercepts=self.intercepts + self.slope * offsets)


def _by_class(scores: Floats) -> Floats:
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def _log_softmax(logits: Floats) -> Floats:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _loss(scores: Floats, targets: Floats, point: Floats) -> float:
    """The mean cross-entropy at `point`: the slope, then the intercepts."""
    return -float((targets * _log_softmax(point[0] * scores + point[1:])).sum()) / len(scores)


def _most_likely(scores: Floats, targets: Floats, point: Floats, free: slice) -> Floats:
    """Newton's method on the `free` entries of `point`, halving a step that overshoots."""
    loss = _loss(scores, targets, point)
    for _ in range(_NEWTON_STEPS):
        fitted = np.exp(_log_softmax(point[0] * scores + point[1:]))
        excess = fitted - targets
        gradient = np.append((excess * scores).sum(), excess.sum(axis=0))
        centred = scores - (fitted * scores).sum(axis=1, keepdims=True)
        hessian = np.empty((len(point), len(point)))
        hessian[0] = hessian[:, 0] = np.append(
            (fitted * centred**2).sum(), (fitted * centred).sum(axis=0)
        )
        hessian[1:, 1:] = np.diag(fitted.sum(axis=0)) - fitted.T @ fitted
        step = np.zeros_like(point)
        step[free] = np.linalg.lstsq(hessian[free, free], gradient[free], rcond=_TOLERANCE)[0]
        while (lower := _loss(scores, targets, point - step)) > loss + _TOLERANCE:
            step /= 2
        point, gained, loss = point - step, loss - lower, lower
        if gained < _TOLERANCE:
            break
    return point
