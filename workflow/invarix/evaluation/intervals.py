"""95% intervals: how far a measured rate may be from the rate on other subjects of its kind.

Subjects count as the observations, so neither replicates nor repeats narrow an interval.
"""

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices, Mask
from invarix.evaluation.metrics import rates
from invarix.evaluation.splits import group_codes
from invarix.models.predictors import predicted_codes

_Z = 1.959964  # for 95%
DRAWS = 2000
_BLOCK = 100  # draws at a time, which bounds the memory


def intervals(
    codes: Indices, scores: Floats, subjects: ArrayLike | None, seed: int
) -> dict[str, tuple[float, float]]:
    """Low and high for each of `rates` in a test cohort, by a Bayesian bootstrap (Rubin 1981).

    Resampling a cohort without errors gives only cohorts without errors, and so 1 to 1. Each
    class therefore also holds a fraction of one right and one wrong sample. For the accuracy of
    independent samples, this is Jeffreys' interval.
    """
    random = np.random.default_rng(seed)
    subject_of = group_codes(subjects, len(codes))
    present = np.unique(codes)
    prior_codes = np.repeat(present, 2)
    prior_right = np.tile([True, False], len(present))
    all_codes = np.concatenate([codes, prior_codes])
    right = np.concatenate([predicted_codes(scores) == codes, prior_right])
    members = all_codes[:, None] == present
    rankings = _rankings(scores, present, prior_codes, prior_right)
    # An imagined sample weighs as much as one subject's rows of one class.
    unit = len(codes) / len(np.unique(subject_of * (codes.max() + 1) + codes))

    blocks = []
    for _ in range(DRAWS // _BLOCK):
        real = random.exponential(size=(_BLOCK, subject_of.max() + 1))[:, subject_of]
        imagined = unit * random.gamma(0.5 / len(present), size=(_BLOCK, len(prior_codes)))
        weights = np.hstack([real, imagined])
        hits, totals = (np.einsum("di,ik->dk", w, members) for w in (weights * right, weights))
        areas = [_areas(weights, all_codes == code, ranking) for code, ranking in rankings]
        auc = np.mean(areas, axis=0) if areas else np.full(_BLOCK, np.nan)
        blocks.append([hits.sum(axis=1) / totals.sum(axis=1), (hits / totals).mean(axis=1), auc])
    bounds = np.quantile(np.hstack(blocks), [0.025, 0.975], axis=1).T
    return {
        name: (min(float(low), rate), max(float(high), rate))
        for (name, rate), (low, high) in zip(rates(codes, scores).items(), bounds, strict=True)
    }


def _rankings(
    scores: Floats, present: Indices, prior_codes: Indices, prior_right: Mask
) -> list[tuple[int, Floats]]:
    """For each class that has an ROC curve, its scores, followed by the imagined samples'."""
    if len(present) < 2:
        return []
    by_class = {1: scores} if scores.ndim == 1 else {code: scores[:, code] for code in present}
    return [
        (code, np.append(own, np.where((prior_codes == code) == prior_right, np.inf, -np.inf)))
        for code, own in by_class.items()
    ]


def _areas(weights: Floats, positive: Mask, scores: Floats) -> Floats:
    negatives = np.flatnonzero(~positive)[np.argsort(scores[~positive], kind="stable")]
    mass = np.pad(weights[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
    below = mass[:, np.searchsorted(scores[negatives], scores[positive], "left")]
    not_above = mass[:, np.searchsorted(scores[negatives], scores[positive], "right")]
    own = weights[:, positive]
    return (own * (below + not_above)).sum(axis=1) / (2 * own.sum(axis=1) * mass[:, -1])


def accuracy_interval(
    right: Floats, groups: Indices, weights: Floats | None = None
) -> tuple[float, float]:
    """Wilson's 95% interval, with Kish's effective number of groups.

    `right` is each sample's share of right calls over the repeats of a cross-validation.
    """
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
