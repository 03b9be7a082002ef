"""95% intervals: how far a measured rate may be from the rate on other subjects of its kind.

All are score intervals, which stay wide for a small cohort without a single error. Repeats do not
narrow them, nor do a subject's samples so far as they are alike. An `Allowance` widens them for
measurements that are less than independent.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from invarix.arrays import Floats, Indices

Z = 1.959964
_IMAGINED_COPIES = 5  # subjects whose samples are all the same


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


class Allowance(NamedTuple):
    below: float = 1.0  # the factor on the variance, towards a worse truth
    above: float = 1.0  # and towards a better one


NONE = Allowance()


def effective_size(subjects: Indices, weights: Floats | None = None, alike: float = 1) -> float:
    """Kish's number of independent observations, if a subject's samples correlate by `alike`."""
    weights = np.ones(len(subjects)) if weights is None else weights
    together, apart = np.square(np.bincount(subjects, weights)).sum(), np.square(weights).sum()
    return float(weights.sum() ** 2 / (alike * together + (1 - alike) * apart))


def likeness_within(deviations: Floats, subjects: Indices) -> float:
    """The correlation of a subject's samples. The fewer subjects show it, the nearer it is to 1."""
    sizes, squares = np.bincount(subjects), np.bincount(subjects, np.square(deviations))
    if not 1e-18 < (most := float((sizes - 1) @ squares)) < np.inf:
        return 1.0
    measured = max((variance_of_sum(deviations, subjects) - squares.sum()) / most, 0)
    return float(1 - (1 - measured) * np.sum(sizes > 1) / (np.sum(sizes > 1) + _IMAGINED_COPIES))


def variance_of_sum(terms: Floats, subjects: Indices) -> float:
    """Of terms with mean zero, of which only those of one subject depend on each other."""
    return float(np.square(np.bincount(subjects, terms)).sum())


def wilson(rate: float, size: float, allowance: Allowance = NONE) -> Estimate:
    """Wilson's (1927) interval for a share of `size` independent observations."""
    sizes = size / np.array(allowance)
    centres = rate + Z**2 / (2 * sizes)
    reaches = Z * np.sqrt(max(rate * (1 - rate), 0) / sizes + (Z / (2 * sizes)) ** 2)
    return _around(rate, (centres + reaches * [-1, 1]) / (1 + Z**2 / sizes))


def share(
    hits: Floats, subjects: Indices, allowance: Allowance = NONE, alike: float = 1
) -> Estimate:
    """The mean of `hits`: for each sample, 0, 1, or a share of the repeats."""
    if not len(hits):
        return UNDEFINED
    return wilson(float(hits.mean()), effective_size(subjects, alike=alike), allowance)


def area(auc: float, first: float, second: float, allowance: Allowance = NONE) -> Estimate:
    """For the AUC between two classes of these sizes: Newcombe (2006), method 5."""
    truth = np.linspace(0, 1, 10_001)
    overlap = (1 - truth) / (2 - truth) + truth / (1 + truth)
    variance = truth * (1 - truth) * (1 + ((first + second) / 2 - 1) * overlap) / (first * second)
    variance *= np.where(truth < auc, *allowance)
    return _around(auc, truth[np.square(auc - truth) <= Z**2 * variance])


def mean_of(parts: Sequence[Estimate], shared_by: int = 1) -> Estimate:
    """The margins add in squares (MOVER, Zou 2008), if each error is `shared_by` one estimate."""
    values, *ends = np.array(parts).T
    margins = np.abs(ends - values)
    joined = np.minimum(np.linalg.norm(margins, axis=1) * np.sqrt(shared_by), margins.sum(axis=1))
    below, above = joined / len(parts)
    return _around(float(values.mean()), values.mean() + np.array([-below, above]))


def function_of(
    function: Callable[[Floats, Floats], Floats], first: Estimate, second: Estimate
) -> Estimate:
    """The same for any function of two: its range over the ellipse that their margins span."""
    angles = np.linspace(0, 2 * np.pi, 361)
    rims = [
        part.value + np.where(pull < 0, part.value - part.low, part.high - part.value) * pull
        for part, pull in ((first, np.cos(angles)), (second, np.sin(angles)))
    ]
    with np.errstate(invalid="ignore"):
        value = float(function(np.array(first.value), np.array(second.value)))
        return UNDEFINED if np.isnan(value) else _around(value, function(*rims))


def _around(value: float, points: Floats) -> Estimate:
    """The range of `value` and `points`, within 0 and 1."""
    reached = np.clip(np.append(points, value), 0, 1)
    return Estimate(value, float(np.nanmin(reached)), float(np.nanmax(reached)))
