"""Independent answers for the SVMs: Clarabel, the full LP and brute force."""

import itertools

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog


def objective(model, X, signs, costs):
    w, b = model.coef_[0], model.intercept_[0]
    penalty = 0.5 * w @ w if model.norm == "l2" else np.abs(w).sum()
    return penalty + costs @ np.maximum(0, 1 - signs * (X @ w + b))


def optimum(X, signs, costs, norm, invariance):
    if invariance == "monotone":
        return brute_force(X, signs, costs, norm)[0]
    solver = clarabel if norm == "l2" else full_lp
    return solver(
        X, signs, costs, invariance in ("none", "shift"), invariance in ("shift", "affine")
    )


def clarabel(X, signs, costs, has_intercept, zero_sum):
    if zero_sum:
        X = X - X.mean(axis=1, keepdims=True)
    if X.shape[1] > len(X):
        X = np.linalg.qr(X.T, mode="r").T
    unit = np.abs(X).mean() or 1.0
    w, b = cp.Variable(X.shape[1]), cp.Variable() if has_intercept else 0
    margins = cp.multiply(signs, X / unit @ w + b)
    tight = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-11, "tol_feas": 1e-12}
    # A huge C defeats the soft form. If the hard margin's multipliers are under C, they agree.
    hard = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margins >= 1])
    try:
        hard.solve(cp.CLARABEL, **tight)
    except cp.SolverError:
        pass
    else:
        if hard.status == "optimal" and (hard.constraints[0].dual_value <= costs * unit**2).all():
            return hard.value / unit**2
    soft = cp.Problem(cp.Minimize(cp.sum_squares(w) / (2 * unit**2) + costs @ cp.pos(1 - margins)))
    return soft.solve(cp.CLARABEL, **tight)


def full_lp(X, signs, costs, has_intercept, zero_sum):
    m, n = X.shape
    unit = np.abs(X).mean() or 1.0
    signed = signs[:, None] * X / unit
    total = np.r_[np.ones(n), -np.ones(n), np.zeros(m + 1)][None] if zero_sum else None
    result = linprog(
        np.r_[np.ones(2 * n), costs * unit, 0],
        A_ub=-np.c_[signed, -signed, np.eye(m), signs],
        b_ub=-np.ones(m),
        A_eq=total,
        b_eq=[0] if zero_sum else None,
        bounds=[(0, None)] * (2 * n + m) + [(None, None) if has_intercept else (0, 0)],
    )
    assert result.success
    return result.fun / unit


def brute_force(X, signs, costs, norm):
    """The least objective and its pair, trying every kink and stationary point of every pair."""
    best = (np.inf, None)
    for i, j in itertools.permutations(range(X.shape[1]), 2):
        z = signs * (X[:, i] - X[:, j])
        slopes = np.r_[0, (1 + 1e-13) / z[z > 0]]
        if norm == "l2":
            order = np.argsort(z)
            slopes = np.r_[slopes, np.maximum(np.cumsum(costs[order] * z[order]) / 2, 0)]
        penalties = slopes**2 if norm == "l2" else 2 * slopes
        value = (penalties + np.maximum(0, 1 - np.outer(slopes, z)) @ costs).min()
        if value < best[0] * (1 - 1e-10):
            best = (value, (i, j))
    return best
