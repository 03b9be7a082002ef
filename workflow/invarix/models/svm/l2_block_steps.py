"""Active-set steps on the l2 dual that move every wrongly placed sample at once.

From a nearby support set they finish in a few Cholesky solves. They need a regular Gram matrix,
and may fail to settle; the certificate decides.
"""

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel, simd_kernel

AT_ZERO, FREE, AT_COST = 0, 1, 2
_MAX_STEPS = 40
_RIDGE = 1e-13  # lets duplicate samples through; refinement removes its effect
_MARGIN_SLACK = 1e-10


@simd_kernel
def _add_rows(total: Floats, matrix: Floats, rows: Indices, weights: Floats) -> None:
    for row in rows:
        weight = weights[row]
        for column in range(len(total)):
            total[column] += weight * matrix[row, column]


@kernel
def _factor(matrix: Floats, rows: Indices) -> Floats:
    block = np.zeros((len(rows), len(rows)))
    for i, row in enumerate(rows):
        for j, column in enumerate(rows):
            block[i, j] = matrix[row, column]
        block[i, i] *= 1 + _RIDGE
    return np.asarray(np.linalg.cholesky(block), np.float64) if len(rows) else block


@simd_kernel
def _substitute(factor: Floats, rows: Indices, right: Floats) -> Floats:
    """Solve `factor factor' x = right[rows]`, and return x spread over zeros."""
    x = np.zeros(len(rows))
    for i in range(len(rows)):
        rest = right[rows[i]]
        for j in range(i):
            rest -= factor[i, j] * x[j]
        x[i] = rest / factor[i, i]
    spread = np.zeros(len(right))
    for i in range(len(rows) - 1, -1, -1):
        value = spread[rows[i]] = x[i] / factor[i, i]
        for j in range(i):
            x[j] -= factor[i, j] * value
    return spread


@kernel
def _solve_free(
    factor: Floats, inverse: Floats, free: Indices, others: Indices, right: Floats
) -> Floats:
    """Solve the Gram matrix's block of `free` rows, through the inverse's other block if given."""
    if not len(inverse):
        return _substitute(factor, free, right)
    solution = np.zeros(len(right))
    _add_rows(solution, inverse, free, right)
    correction = _substitute(factor, others, solution)
    for row in others:
        correction[row] *= -1
    _add_rows(solution, inverse, others, correction)
    for row in others:
        solution[row] = 0
    return solution


@kernel
def _move_misplaced(
    states: Indices, signed: Floats, scores: Floats, signs: Floats, costs: Floats
) -> int:
    moved = 0
    for i in range(len(states)):
        state, multiplier, margin = states[i], signs[i] * signed[i], signs[i] * scores[i]
        if state == FREE:
            states[i] = AT_ZERO if multiplier < 0 else AT_COST if multiplier > costs[i] else FREE
        elif costs[i] > 0 and (1 - margin if state == AT_ZERO else margin - 1) > _MARGIN_SLACK:
            states[i] = FREE
        moved += states[i] != state
    return moved


@kernel
def block_steps(
    gram: Floats,
    inverse: Floats,
    signs: Floats,
    costs: Floats,
    has_intercept: bool,
    states: Indices,
    signed: Floats,
) -> float:
    """Settle `states`, write each multiplier times its sign to `signed`, and return the intercept.

    The result is NaN if they do not settle. `inverse` is the Gram matrix's, or empty.
    """
    size = len(signs)
    ones, residuals, order = np.zeros(size), np.zeros(size), np.empty(size, np.intp)
    for i in range(size):
        ones[i] = 1
        if costs[i] == 0:
            states[i] = AT_ZERO
    for _ in range(_MAX_STEPS):
        scores, count, last = np.zeros(size), 0, size
        for i in range(size):
            signed[i] = signs[i] * costs[i] if states[i] == AT_COST else 0.0
            if states[i] == FREE:
                order[count] = i
                count += 1
            else:
                last -= 1
                order[last] = i
                if states[i] == AT_COST:
                    _add_rows(scores, gram, order[last : last + 1], signed)
        free, others = order[:count], order[count:]
        if has_intercept and not count:
            break
        # Factor whichever is smaller, the free block or the rest.
        shortcut = inverse if count > 0.55 * size else inverse[:0]
        factor = _factor(inverse, others) if len(shortcut) else _factor(gram, free)
        per_intercept = _solve_free(factor, shortcut, free, others, ones) if has_intercept else ones
        intercept, moved = 0.0, 0
        for _refinement in range(2):
            for i in free:
                residuals[i] = signs[i] - scores[i]
            step = _solve_free(factor, shortcut, free, others, residuals)
            imbalance = response = 0.0
            for i in range(size):
                imbalance += signed[i] + step[i]
                response += per_intercept[i]
            shift = imbalance / response if has_intercept else 0.0
            for i in free:
                step[i] -= shift * per_intercept[i]
                signed[i] += step[i]
            for i in range(size):
                scores[i] += shift
            intercept += shift
            _add_rows(scores, gram, free, step)
            moved = _move_misplaced(states, signed, scores, signs, costs)
            if moved:
                break
        if not moved:
            return intercept
    return np.nan
