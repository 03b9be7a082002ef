"""Where a laboratory's next samples will score, and the threshold that keeps a share of a class.

This is the posterior predictive distribution, so the doubt about the laboratory counts once. Bell
curves are wrong in just the tail that an operating point asks about, and are mended there.
"""

from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats

_MILD = 0.25  # the share of a class that lies anywhere on the way to the other
_CURVES_WORTH = 20  # in labelled samples of the class: a Dirichlet process's concentration
_STEPS, _POINTS = 8, 800


@dataclass(frozen=True)
class NewScores:
    """Of two classes, or of one class and the rest. The lower-scoring side comes first."""

    centres: Floats  # 2 x equally likely laboratories
    spreads: Floats
    labelled: tuple[Floats, Floats]  # each class's known scores

    def threshold(self, code: int, share: float) -> float:
        """The score that leaves, on average, `share` of that class on its own side."""
        side, own_first = 2 * code - 1, [code, 1 - code]
        centres, spreads = side * self.centres[own_first], self.spreads[own_first]
        known = np.sort(side * self.labelled[code])
        lowest, highest = (centres - 5 * spreads).min(axis=0), (centres + 5 * spreads).max(axis=0)
        edges = np.linspace(np.quantile(lowest, 0.05), np.quantile(highest, 0.95), _POINTS + 1)
        masses = _masses((edges[1:] + edges[:-1]) / 2, centres, spreads)
        below = _CURVES_WORTH * np.append(0, np.cumsum(masses))
        if len(known):  # the k-th lowest of n has k / (n + 1) of the class below it
            ranks = np.arange(1, len(known) + 1) * len(known) / (len(known) + 1)
            below += np.interp(edges, known, ranks, left=0, right=len(known))
        # The lower edge keeps tied scores together on the class's side.
        return side * float(edges[max(np.searchsorted(below, (1 - share) * below[-1]) - 1, 0)])


def leads_of(scores: Floats, positive: int) -> Floats:
    """How far the positive class is ahead of the best other."""
    if scores.ndim == 1:
        return scores if positive else -scores
    return scores[:, positive] - np.delete(scores, positive, axis=1).max(axis=1)


def lead_direction(classes: int, positive: int) -> Floats:
    """The offsets that lower the positive class's lead by one."""
    return np.array([2.0 * positive - 1]) if classes == 2 else np.eye(classes)[positive]


def _masses(scores: Floats, centres: Floats, spreads: Floats) -> Floats:
    """The chance of each of these evenly spaced scores in the first class, which lies higher."""

    def log_curve(centre: Floats, spread: Floats) -> Floats:
        return -np.square((scores[:, None] - centre) / spread) / 2

    gaps = centres[0] - centres[1]
    peaks = centres[0] + gaps * _MILD / 2  # with the mild samples, the class keeps its mean
    own, other = log_curve(peaks, spreads[0]), log_curve(centres[1], spreads[1])
    # The wider of two bell curves comes out again beyond the narrower, which would make the
    # clearest controls likely cases. So the odds may only fall on the way there.
    is_below = scores[:, None] < peaks
    odds = np.minimum.accumulate(np.where(is_below, own - other, np.inf)[::-1])[::-1]
    typical = _normalised(np.where(is_below, other + odds, own))
    ways = (np.arange(_STEPS) + 0.5) / _STEPS
    curves = (log_curve(peaks - way * gaps, [1 - way, way] @ spreads) for way in ways)
    mild = sum(map(_normalised, curves)) / _STEPS
    return (1 - _MILD) * typical + _MILD * mild


def _normalised(logs: Floats) -> Floats:
    """Each laboratory's curve is made to sum to one; then their mean."""
    curves = np.exp(logs - logs.max(axis=0))
    return (curves / curves.sum(axis=0)).mean(axis=1)
