"""One gene pair's SVM, exactly: `penalty(a) + sum(cost * max(0, 1 - a z))` over slopes a >= 0.

z holds each sample's signed difference between the two genes. The penalty is 2a for l1 and a^2 for
l2. The method is that of cutting planes (Kelley 1960), in float64.
"""

import numpy as np

from invarix.arrays import Floats
from invarix.compiled import kernel, simd_kernel

TIE = 1e-10  # objectives this close, relatively, are equal, and the lower indices win
L1, L2 = range(2)
# The fields of a best pair, which is one row of floats for each norm and fold.
OBJECTIVE, LOWER_BOUND, SLOPE, FIRST, SECOND = range(5)
_SPARE_ROUNDS = 50  # besides one for each kink


@simd_kernel
def _tangent(z: Floats, costs: Floats, a: float) -> tuple[float, float, float]:
    """The hinge loss at `a`, and the line `height - a * descent` that touches it there."""
    loss = height = descent = 0.0
    for i in range(len(costs)):
        shortfall = 1 - a * z[i]
        cost = costs[i] if shortfall > 0 else 0.0
        loss += cost * shortfall
        height += cost
        descent += cost * z[i]
    return loss, height, descent


@simd_kernel
def outer_tangents(z: Floats, costs: Floats) -> tuple[float, float, float, float]:
    """The lines that touch the hinge loss at zero and at infinity."""
    height = descent = far_height = far_descent = 0.0
    for i in range(len(costs)):
        wrong = costs[i] if z[i] <= 0 else 0.0
        height += costs[i]
        descent += costs[i] * z[i]
        far_height += wrong
        far_descent += wrong * z[i]
    return height, descent, far_height, far_descent


@kernel
def minimise_pair(
    z: Floats, costs: Floats, outer: tuple[float, ...], squared: bool, cutoff: float
) -> tuple[float, float, float]:
    """The least objective, a lower bound on it, and its slope a.

    The loss is convex, so two tangents bound it from below; each round replaces one by the tangent
    where they are lowest. Once that bound passes `cutoff`, the objective is given as infinite.
    """
    left_height, left_descent, right_height, right_descent = outer
    if left_descent <= (0.0 if squared else 2.0):
        return left_height, left_height, 0.0
    objective = lower = a = np.inf
    for _ in range(len(costs) + _SPARE_ROUNDS):
        crossing = (left_height - right_height) / (left_descent - right_descent)
        a = min(max(crossing, right_descent / 2), left_descent / 2) if squared else crossing
        loss = left_height - a * left_descent if a < crossing else right_height - a * right_descent
        lower = (a * a if squared else 2 * a) + loss
        if lower > cutoff:
            return np.inf, lower, a
        a *= 1 + TIE / 100  # past the kink, where rounding leaves no loss
        loss, height, descent = _tangent(z, costs, a)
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


@simd_kernel
def _differences(
    high: Floats, low: Floats, fills: tuple[float, float], signs: Floats, z: Floats
) -> None:
    for i in range(len(z)):
        first = fills[0] if np.isnan(high[i]) else high[i]
        z[i] = signs[i] * (first - (fills[1] if np.isnan(low[i]) else low[i]))


@kernel
def try_pair(
    values: tuple[Floats, Floats],
    columns: tuple[int, int],
    fills: tuple[float, float],
    signs: Floats,
    costs: Floats,
    z: Floats,
    best: Floats,
) -> None:
    """Put the pair in one fold's `best`, for each norm that it wins. `z` is room to work in."""
    _differences(values[0], values[1], fills, signs, z)
    outer = outer_tangents(z, costs)
    for norm in range(2):
        if best[norm, SLOPE]:
            cutoff = best[norm, OBJECTIVE] * (1 + TIE)
            objective, lower, a = minimise_pair(z, costs, outer, norm == L2, cutoff)
            if objective <= cutoff:
                keep_better(best[norm], objective, lower, a, float(columns[0]), float(columns[1]))
