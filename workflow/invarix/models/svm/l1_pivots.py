"""The piecewise-linear simplex method (Fourer 1985), on a dense tableau.

It minimises a sum of costs that are linear on either side of zero. Each pivot takes the steepest
edge (Goldfarb and Reid 1977), and follows it across kinks for as long as the objective falls
(Barrodale and Roberts 1973).
"""

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel, simd_kernel
from invarix.models.svm.problem import add_scaled

_SLOPE_ROUNDING = 1e-14  # of an edge's slope, per length of the edge and of the costs
_LEAST_PIVOT = 1e-11  # per length of the edge


@simd_kernel
def _eliminate(tableau: Floats, column: Floats, pivot_row: Floats, lengths: Floats) -> None:
    """Subtract `column` x `pivot_row`, and measure every edge in the same pass."""
    for q in range(len(lengths)):
        lengths[q] = 1.0
    for i in range(len(tableau)):
        factor = column[i]
        for q in range(len(lengths)):
            entry = tableau[i, q] - factor * pivot_row[q]
            tableau[i, q] = entry
            lengths[q] += entry * entry


@kernel
def pivot_to_optimum(
    tableau: Floats,
    values: Floats,
    basic: Indices,
    nonbasic: Indices,
    rising: Floats,
    falling: Floats,
    limit: int,
) -> int:
    """Pivot in place, and return the number of pivots.

    `tableau[i, q]` is the change in variable `basic[i]`, now at `values[i]`, per unit of variable
    `nonbasic[q]`. A variable costs `rising` per unit above zero, and `falling` per unit below.
    """
    height, width = tableau.shape
    slopes, column, distances = np.zeros(height), np.zeros(height), np.zeros(height)
    reduced, lengths, pivot_row = np.zeros(width), np.zeros(width), np.zeros(width)
    scores = np.zeros(width)
    for i in range(height):
        slopes[i] = rising[basic[i]] if values[i] > 0 else -falling[basic[i]]
        if slopes[i]:
            add_scaled(reduced, slopes[i], tableau[i])
    _eliminate(tableau, column, pivot_row, lengths)

    for pivots in range(limit):
        squares = 0.0
        for i in range(height):
            squares += slopes[i] ** 2
        noise = _SLOPE_ROUNDING**2 * squares
        for q in range(width):
            descent = min(rising[nonbasic[q]] + reduced[q], falling[nonbasic[q]] - reduced[q], 0.0)
            scores[q] = descent * descent / lengths[q]
        entering, steepest = -1, noise
        for q in range(width):
            if scores[q] > steepest:
                entering, steepest = q, scores[q]
        if entering < 0:
            return pivots

        variable = nonbasic[entering]
        way = 1.0 if rising[variable] + reduced[entering] < 0 else -1.0
        own_slope = rising[variable] if way > 0 else -falling[variable]
        descent = way * (own_slope + reduced[entering])
        negligible = _LEAST_PIVOT * np.sqrt(lengths[entering])
        for i in range(height):
            column[i] = tableau[i, entering]
            rate, kink = way * column[i], rising[basic[i]] + falling[basic[i]]
            side = 1.0 if slopes[i] > 0 else -1.0
            nears_zero = kink > 0 and side * rate < -negligible
            distances[i] = max(-values[i] / rate, 0.0) if nears_zero else np.inf

        leaving, step = -1, 0.0
        while descent < 0:
            nearest, distance = -1, np.inf
            for i in range(height):
                if distances[i] < distance:
                    nearest, distance = i, distances[i]
            if nearest < 0:
                break
            if leaving >= 0:  # the kink before this one is passed
                passed = basic[leaving]
                slope = -falling[passed] if slopes[leaving] > 0 else rising[passed]
                add_scaled(reduced, slope - slopes[leaving], tableau[leaving])
                slopes[leaving] = slope
            leaving, step, distances[nearest] = nearest, distance, np.inf
            descent += abs(column[leaving]) * (rising[basic[leaving]] + falling[basic[leaving]])
        if leaving < 0:
            return pivots

        pivot = column[leaving]
        add_scaled(values, way * step, column)
        for q in range(width):
            pivot_row[q], tableau[leaving, q] = tableau[leaving, q] / pivot, 0.0
        for i in range(height):
            tableau[i, entering] = 0.0
        pivot_row[entering], column[leaving] = -1 / pivot, 1.0
        edge_slope, reduced[entering] = reduced[entering] + own_slope, -slopes[leaving]
        add_scaled(reduced, -edge_slope, pivot_row)
        _eliminate(tableau, column, pivot_row, lengths)
        values[leaving], slopes[leaving] = way * step, own_slope
        basic[leaving], nonbasic[entering] = variable, basic[leaving]
    return limit
