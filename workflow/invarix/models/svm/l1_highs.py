"""The l1 SVM as a linear programme in HiGHS, by column generation."""

from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.models.svm.l1_programme import Programme, Vertex

_GENES_PER_ROUND = 40


def highs_vertex(programme: Programme, costs: Floats) -> Vertex:
    """HiGHS's optimal basis. It sees only the genes that pricing has found promising."""
    import highspy

    rows = np.flatnonzero(programme.rising_costs(costs))
    size, infinity = len(rows), highspy.kHighsInf
    is_sample = rows < len(costs)
    solver: Any = highspy.Highs()  # its type stubs are incomplete
    options = {"output_flag": False, "presolve": "off", "threads": 1, "simplex_strategy": 4}
    for option, value in options.items():
        solver.setOptionValue(option, value)

    def add_columns(entries: Floats, objective: Floats, lower: float = 0.0) -> None:
        count = len(objective)
        columns, positions = np.nonzero(entries.T)
        starts = np.searchsorted(columns, np.arange(count))
        bounds = np.full(count, lower), np.full(count, infinity)
        values = entries[positions, columns]
        solver.addCols(count, objective, *bounds, len(values), starts, positions, values)

    empty = np.empty(0)
    upper = np.where(is_sample, infinity, 0.0)
    solver.addRows(size, is_sample.astype(float), upper, 0, empty, empty, empty)
    # In units of the genes' spread, so that raw counts pose the same problem as their fractions.
    sample_rows = rows[is_sample]
    add_columns(np.eye(size, len(sample_rows)), costs[sample_rows] * programme.unit)
    variables: list[Indices] = []
    if programme.design.has_intercept:
        variables.append(np.array([programme.intercept]))
        add_columns(programme.entries(rows, variables[0]), np.zeros(1), -infinity)

    multipliers = np.zeros(len(programme.targets))
    pull = np.abs(programme.gene_pull(programme.balanced(costs)))
    used = np.zeros(len(pull), bool)
    candidates = np.arange(len(pull))
    while len(candidates):
        genes = candidates[np.argsort(-pull[candidates], kind="stable")[:_GENES_PER_ROUND]]
        used[genes] = True
        entries = programme.entries(rows, genes)
        add_columns(np.hstack([entries, -entries]), np.ones(2 * len(genes)))
        variables += [genes, genes]
        solver.run()
        multipliers[rows] = np.array(solver.getSolution().row_dual) / programme.unit
        pull = np.abs(programme.gene_pull(multipliers))
        candidates = np.flatnonzero((pull > 1 + 1e-6) & ~used)

    status, basic = solver.getBasicVariables()
    if status != highspy.HighsStatus.kOk:
        return Vertex.origin()
    tight = np.ones(size, bool)
    tight[-1 - basic[basic < 0]] = False
    tight[basic[(basic >= 0) & (basic < len(sample_rows))]] = False
    chosen = np.concatenate(variables)[basic[basic >= len(sample_rows)] - len(sample_rows)]
    return Vertex(np.sort(chosen), rows[tight])
