"""The SVM objective of one gene pair, `penalty(a) + sum(cost * max(0, 1 - a z))`, over a >= 0."""

import numpy as np

from invarix.arrays import Floats
from invarix.compiled import kernel, simd_kernel

TIE = 1e-10  # objectives this close, relatively, are equal, and the lower indices win
# The fields of a fold's best pair, held in one row of floats.
OBJECTIVE, LOWER_BOUND, SLOPE, FIRST, SECOND = range(5)


@simd_kernel
def _tangent(high: Floats, low: Floats, costs: Floats, a: float) -> tuple[float, float, float]:
    """The hinge loss at `a`, and the line `height - a * descent` that touches it there."""
    loss = height = descent = 0.0
    for i in range(len(costs)):
        z = high[i] - low[i]
        shortfall = 1 - a * z
        cost = costs[i] if shortfall > 0 else 0.0
        loss += cost * shortfall
        height += cost
        descent += cost * z
    return loss, height, descent


@simd_kernel
def _outer_tangents(high: Floats, low: Floats, costs: Floats) -> tuple[float, float, float, float]:
    """The lines that touch the hinge loss at zero and at infinity."""
    height = descent = far_height = far_descent = 0.0
    for i in range(len(costs)):
        z = high[i] - low[i]
        wrong = costs[i] if z <= 0 else 0.0
        height += costs[i]
        descent += costs[i] * z
        far_height += wrong
        far_descent += wrong * z
    return height, descent, far_height, far_descent


@kernel
def minimise_pair(
    high: Floats, low: Floats, costs: Floats, squared: bool, cutoff: float
) -> tuple[float, float, float]:
    """The least objective for z = high - low, a lower bound on it, and its slope a.

    The loss is convex, so two tangents bound it from below; each round replaces one by the tangent
    where they are lowest. Once that bound passes `cutoff`, the objective is given as infinite.
    """
    left_height, left_descent, right_height, right_descent = _outer_tangents(high, low, costs)
    if left_descent <= (0.0 if squared else 2.0):
        return left_height, left_height, 0.0
    objective = lower = a = np.inf
    for _ in range(len(costs) + 50):
        crossing = (left_height - right_height) / (left_descent - right_descent)
        a = min(max(crossing, right_descent / 2), left_descent / 2) if squared else crossing
        loss = left_height - a * left_descent if a < crossing else right_height - a * right_descent
        lower = (a * a if squared else 2 * a) + loss
        if lower > cutoff:
            return np.inf, lower, a
        a *= 1 + 1e-12  # past the kink, where rounding leaves no loss
        loss, height, descent = _tangent(high, low, costs, a)
        objective = (a * a if squared else 2 * a) + loss
        if objective <= lower * (1 + TIE / 10):
            break
        if descent > (2 * a if squared else 2.0):
            left_height, left_descent = height, descent
        else:
            right_height, right_descent = height, descent
    return objective, lower, a


@kernel
def keep_better(
    best: Floats, objective: float, lower: float, a: float, first: float, second: float
) -> None:
    earlier = first < best[FIRST] or (first == best[FIRST] and second < best[SECOND])
    if a > 0 and objective < best[OBJECTIVE] * (1 + TIE if earlier else 1 - TIE):
        best[OBJECTIVE], best[LOWER_BOUND], best[SLOPE] = objective, lower, a
        best[FIRST], best[SECOND] = first, second
