"""The l2 SVM's dual by block principal pivoting (Júdice and Pires 1994), for many folds.

At the optimum, a sample's multiplier is zero, or at its cost, or free with the sample on the
margin. Given those states, the multipliers solve one linear system. A step solves it, and moves
every sample whose state proves wrong. A few steps suffice, but they need a Gram matrix of full
rank on the free samples, and may fail to settle; the certificate decides.

`scores = gram @ signed`, where `signed` holds each multiplier times its sign. The Gram matrix has
a constant border, so the last of `signed` gives the intercept and the last score its equality.
"""

from typing import NamedTuple, Self

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import kernel
from invarix.models.svm.problem import MARGIN_SLACK, add_scaled, dot

AT_ZERO, FREE, AT_COST = 0, 1, 2
_MAX_STEPS = 40
_ROWS_AT_ONCE = 500  # bounds the memory of a sweep
_LARGE_BLOCK = 300
_RIDGE = 1e-13  # lets duplicate samples through; refinement removes its effect
_MAX_INFLATION = 1e9  # of the inverse's diagonal, beyond which samples count as duplicates


class Tableau(NamedTuple):
    """`scores = gram @ signed`, solved for the multipliers of the `swept` samples.

    A swept sample's input is its score and its output its multiplier; the others have it the other
    way round. A step then solves only for the samples that are free or swept, but not both.
    """

    rows: Floats  # the change in every output, per unit of each input
    swept: Mask

    @classmethod
    def plain(cls, gram: Floats) -> Self:
        return cls(gram, np.zeros(len(gram), bool))

    @classmethod
    def around(cls, gram: Floats, swept: Mask) -> Self:
        block = gram[np.ix_(swept, swept)]
        block[np.diag_indices_from(block)] *= 1 + _RIDGE
        right = gram[swept]
        right[:, swept] = np.eye(len(block))
        solved = np.linalg.solve(block, right)
        if not (np.abs(solved[:, swept].diagonal()) * block.diagonal()).max() < _MAX_INFLATION:
            return cls.plain(gram)
        rows = gram * ~swept
        rows[swept] = solved
        others = np.flatnonzero(~swept)
        for some in np.array_split(others, len(others) // _ROWS_AT_ONCE + 1):
            rows[some] -= gram[np.ix_(some, swept)] @ solved
        return cls(rows, swept)


@kernel
def _block(rows: Floats, unknown: Indices, added: float, lower_only: bool) -> Floats:
    block = np.zeros((len(unknown), len(unknown)))
    for k in range(len(unknown)):
        row = rows[unknown[k]]
        for j in range(k + 1 if lower_only else len(unknown)):
            block[k, j] = row[unknown[j]] + added
        block[k, k] *= 1 + _RIDGE
    return block


@kernel
def _substituted(lower: Floats, right: Floats) -> Floats:
    """Solve `lower lower' x = right`."""
    x = right.copy()
    for i in range(len(x)):
        x[i] = (x[i] - dot(lower[i, :i], x[:i])) / lower[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= lower[i, i]
        add_scaled(x[:i], -x[i], lower[i, :i])
    return x


@kernel
def _by_cholesky(gram: Floats, unknown: Indices, unmet: Floats) -> Floats:
    """Half the work of the general solve, for a plain tableau.

    The border is not definite, so it is eliminated. It fixes the multipliers' sum, so adding it to
    every entry only moves the intercept, and allows for one more free sample than there are genes.
    """
    size = len(unknown) - (unknown[-1] == len(gram) - 1)
    border = gram[-1, 0] if size < len(unknown) else 0.0
    lower = np.asarray(np.linalg.cholesky(_block(gram, unknown[:size], border, True)), np.float64)
    changes = _substituted(lower, unmet[:size])
    if not border:
        return changes
    per_unit, total = _substituted(lower, np.full(size, border)), unmet[-1] / border
    units = (changes.sum() - total) / per_unit.sum()
    return np.append(changes - units * per_unit, units + total)


@kernel
def _meet(tableau: Tableau, free: Mask, wanted: Floats, inputs: Floats, outputs: Floats) -> None:
    """Bring the free samples' scores, and the others' multipliers, to `wanted`."""
    rows, unknown, count = tableau.rows, np.empty(len(free), np.intp), 0
    for i in range(len(free)):
        if free[i] != tableau.swept[i]:
            unknown[count] = i
            count += 1
        elif wanted[i] != inputs[i]:
            add_scaled(outputs, wanted[i] - inputs[i], rows[i])
            inputs[i] = wanted[i]
    unmet = np.empty(count)
    for k in range(count):
        unmet[k] = wanted[unknown[k]] - outputs[unknown[k]]
    if count > _LARGE_BLOCK and not tableau.swept.any():
        changes = _by_cholesky(rows, unknown[:count], unmet)
    else:
        block = _block(rows, unknown[:count], 0.0, False)
        changes = np.asarray(np.linalg.solve(block.T, unmet), np.float64)
    for k, change in enumerate(changes):
        inputs[unknown[k]] += change
        add_scaled(outputs, change, rows[unknown[k]])


@kernel
def _moved(state: int, multiplier: float, margin: float, cost: float) -> int:
    if state == FREE:
        return AT_ZERO if multiplier < 0 else AT_COST if multiplier > cost else FREE
    violation = 1 - margin if state == AT_ZERO else margin - 1
    return FREE if cost > 0 and violation > MARGIN_SLACK else state


@kernel
def block_steps(
    gram: Floats,
    tableau: Tableau,
    signs: Floats,
    costs: Floats,
    shifts: Floats,
    states: Indices,
    signed: Floats,
) -> bool:
    """Settle `states` in place and fill `signed`, or return False. The last state stays.

    `shifts` are added to the samples' scores.
    """
    size, swept = len(gram), tableau.swept
    inputs, outputs, wanted = np.zeros(size), np.zeros(size), np.zeros(size)
    free, is_refined = np.empty(size, np.bool_), False
    free[-1] = states[-1] == FREE
    for _ in range(_MAX_STEPS):
        for i in range(size - 1):
            states[i] = states[i] if costs[i] else AT_ZERO
            free[i] = states[i] == FREE
            bound = costs[i] if states[i] == AT_COST else 0.0
            wanted[i] = signs[i] - shifts[i] if free[i] else signs[i] * bound
        _meet(tableau, free, wanted, inputs, outputs)
        moves = 0
        for i in range(size):
            signed[i] = wanted[i] if not free[i] else outputs[i] if swept[i] else inputs[i]
        for i in range(size - 1):
            score = shifts[i] + (inputs[i] if swept[i] else outputs[i])
            state = _moved(states[i], signs[i] * signed[i], signs[i] * score, costs[i])
            moves += state != states[i]
            states[i] = state
        if moves:
            continue
        if is_refined:
            return True
        # Unless the tableau's rounding proves harmless, one more step from scores without it.
        scores, is_refined = np.zeros(size), True
        for i in range(size):
            if signed[i]:
                add_scaled(scores, signed[i], gram[i])
        is_exact = True
        for i in range(size):
            inputs[i], outputs[i] = (scores[i], signed[i]) if swept[i] else (signed[i], scores[i])
            is_exact &= not free[i] or abs(scores[i] - wanted[i]) <= MARGIN_SLACK
        if is_exact:
            return True
    return False
