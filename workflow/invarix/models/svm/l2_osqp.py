"""The l2 SVM's dual in OSQP."""

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.models.svm.l2_block_steps import AT_COST, AT_ZERO, FREE


def osqp_states(gram: Floats, signs: Floats, costs: Floats, has_intercept: bool) -> Indices:
    """Which multipliers are zero, free or at their cost in OSQP's solution."""
    import osqp
    from scipy import sparse

    rows = np.flatnonzero(costs)
    size, y = len(rows), signs[rows]
    kernel = gram[np.ix_(rows, rows)]
    if has_intercept:  # centring changes no solution, and ADMM needs far fewer rounds
        means = kernel.mean(axis=0)
        kernel = kernel - means - means[:, None] + means.mean()
    unit = kernel.trace() / size
    unit = unit if unit > 0 else 1.0
    upper = costs[rows] * unit
    equality = y[None, :] if has_intercept else np.empty((0, size))
    zeros = np.zeros(len(equality))

    solver = osqp.OSQP(algebra="builtin")
    solver.setup(
        sparse.csc_matrix(np.triu(kernel * np.outer(y, y / unit))),
        -np.ones(size),
        sparse.csc_matrix(np.vstack([np.eye(size), equality])),
        np.concatenate([np.zeros(size), zeros]),
        np.concatenate([upper, zeros]),
        eps_abs=1e-4,
        eps_rel=1e-4,
        max_iter=1000,
        verbose=False,
    )
    # The block steps that follow are the polish: they solve this active set exactly.
    solution = solver.solve(raise_error=False)
    states = np.full(len(costs), FREE)
    if solution.info.status_val != osqp.SolverStatus.OSQP_DUAL_INFEASIBLE:
        pushed = solution.x + solution.y[:size]
        states[rows] = np.where(pushed <= 0, AT_ZERO, np.where(pushed >= upper, AT_COST, FREE))
    return states
