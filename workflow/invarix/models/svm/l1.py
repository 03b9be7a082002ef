"""The l1 SVM on many training sets: solve all samples once, then pivot to each fold's optimum."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import in_threads
from invarix.models.predictors import LinearPredictor
from invarix.models.svm import certificate
from invarix.models.svm.l1_highs import highs_vertex
from invarix.models.svm.l1_pivots import pivot_to_optimum
from invarix.models.svm.l1_programme import Programme, Vertex
from invarix.models.svm.problem import Design, pooled_costs

_MAX_ROUNDS = 500
# Gene costs lie just under 1, all different, so that the optimum is unique and no start can
# influence it. Targets differ too, so that no two kinks coincide.
_COST_JITTER, _TARGET_JITTER = 1e-7, 1e-9


class _Optimum(NamedTuple):
    vertex: Vertex
    multipliers: Floats
    pull: Floats  # absolute, of every gene


class L1Solver:
    def __init__(self, design: Design) -> None:
        self.design = design
        samples, genes = design.X.shape
        self._gene_costs = 1 - _COST_JITTER * np.random.default_rng(0).random(genes)
        self._gene_limits = self._gene_costs + 1e-11
        self._target_jitter = _TARGET_JITTER * np.random.default_rng(1).random(samples + 1)

    def solve(self, signs: Floats, costs: Floats) -> list[LinearPredictor]:
        programme = Programme(self.design, signs)
        pooled = pooled_costs(costs)
        first = highs_vertex(programme, pooled) if self.design.starts_with_library else None
        start = self._optimise(programme, pooled, first or Vertex.origin())
        if len(costs) == 1:
            return [self._first_proven(programme, pooled, start)]

        def solve_fold(fold: Floats) -> LinearPredictor:
            optimum = self._optimise(programme, fold, start.vertex, start.pull)
            return self._first_proven(programme, fold, optimum)

        return in_threads(solve_fold, costs)

    def _first_proven(
        self, programme: Programme, costs: Floats, found: _Optimum
    ) -> LinearPredictor:
        gap = objective = np.nan
        for optimise in (
            lambda: found,
            lambda: self._optimise(programme, costs, Vertex.origin()),
            lambda: self._optimise(programme, costs, highs_vertex(programme, costs)),
        ):
            optimum = optimise()
            # A held-out sample may not hold up the solution, even at no cost.
            if programme.rising_costs(costs)[optimum.vertex.rows].all():
                genes, weights, intercept = self._model(programme, costs, optimum.vertex)
                objective, gap = self._gap(programme, costs, optimum, genes, weights, intercept)
                if certificate.is_certified(gap):
                    break
        details = certificate.certified_details(objective, gap)
        return LinearPredictor(genes, weights[None, :], intercept, details=details)

    def _optimise(
        self, programme: Programme, costs: Floats, vertex: Vertex, pull: Floats | None = None
    ) -> _Optimum:
        """Pivot among the genes that pull hardest, price all genes, and repeat."""
        genes, unit = programme.intercept, programme.unit
        row_costs = programme.rising_costs(costs)
        rising = np.concatenate([self._gene_costs / unit, [0.0], row_costs])
        falling = rising.copy()
        falling[genes + 1 : -1] = 0
        if pull is None:
            pull = np.abs(programme.gene_pull(programme.balanced(costs)))
        working = np.zeros(genes + 1, bool)
        working[genes] = self.design.has_intercept
        failed = _Optimum(Vertex.origin(), np.zeros(len(row_costs)), pull)
        for round_number in range(_MAX_ROUNDS):
            self._renew(working, pull, vertex.variables, round_number)
            candidates = np.flatnonzero(working)
            is_slack = row_costs > 0
            is_slack[vertex.rows] = False
            slack = np.flatnonzero(is_slack)
            table = self._tableau(programme, vertex, slack, candidates)
            if table is None:
                return failed
            basic = np.concatenate([vertex.variables, slack + genes + 1])
            nonbasic = np.concatenate([candidates, vertex.rows + genes + 1])
            pivots = pivot_to_optimum(
                *table, basic, nonbasic, rising, falling, 4 * len(basic) + 100
            )
            working[vertex.variables] = True
            slopes = np.where(table[1] > 0, rising[basic], -falling[basic])
            order = np.argsort(basic)
            vertex, multipliers = _vertex_and_multipliers(
                programme, basic[order], slopes[order], np.sort(nonbasic)
            )
            feasible = multipliers.clip(-falling[genes + 1 :], row_costs)
            pull = np.abs(programme.gene_pull(feasible))
            in_bounds = np.abs(feasible - multipliers).max() <= 1e-12 * feasible.max()
            if (in_bounds and (pull <= self._gene_limits).all()) or (round_number and not pivots):
                break
        return _Optimum(vertex, feasible, pull)

    def _renew(self, working: Mask, pull: Floats, in_use: Indices, round_number: int) -> None:
        """Add the genes that pull hardest to those that a round may bring into the basis."""
        genes = working[:-1]
        if round_number < 30:  # later the set only grows, so the rounds must end
            genes &= pull > 0.88
        working[in_use] = True
        count = (70 + len(in_use) // 3) * (1 if round_number else 2)
        if 2 * count >= len(genes):
            genes[:] = True
        else:
            priority = np.where(genes, -1.0, pull / self._gene_costs)
            genes[np.argpartition(priority, -count)[-count:]] = True
        working[in_use] = False

    def _tableau(
        self, programme: Programme, vertex: Vertex, slack: Indices, candidates: Indices
    ) -> tuple[Floats, Floats] | None:
        """How the basic variables depend on the candidates and tight rows, and their values."""
        size, width = len(vertex.rows), len(candidates)
        rows = np.concatenate([vertex.rows, slack])
        used = programme.entries(rows, vertex.variables)
        outside = programme.entries(rows, candidates)
        values = (programme.targets + self._target_jitter)[rows]
        tableau = np.zeros((len(rows), width + size))
        np.negative(outside, out=tableau[:, :width])
        if size:
            factor, order, singular = lapack.dgetrf(used[:size])
            if singular:
                return None
            inverse, _ = lapack.dgetri(factor, order)
            values[:size] = lapack.dgetrs(factor, order, values[:size])[0]
            values[size:] -= used[size:] @ values[:size]
            tableau[:size, :width] = inverse @ tableau[:size, :width]
            tableau[:size, width:] = -inverse
            tableau[size:] -= used[size:] @ tableau[:size]
        return tableau, values

    def _model(
        self, programme: Programme, costs: Floats, vertex: Vertex
    ) -> tuple[Indices, Floats, Floats]:
        """The genes, weights and intercept at a vertex, with the targets as they really are."""
        entries = programme.entries(vertex.rows, vertex.variables)
        values = np.linalg.solve(entries, programme.targets[vertex.rows])
        values *= 1 + certificate.STRETCH
        is_intercept = vertex.variables == programme.intercept
        matters = ~is_intercept & (np.abs(entries * values).max(axis=0, initial=0) > 1e-12)
        intercept = values[is_intercept].sum(keepdims=True)
        if self.design.has_intercept and not matters.any():
            # With classes of equal weight, every intercept from -1 to 1 is then optimal.
            intercept = np.sign([round(costs @ programme.signs / costs.sum(), 12)])
        return vertex.variables[matters], values[matters] / programme.unit, intercept

    def _gap(
        self,
        programme: Programme,
        costs: Floats,
        optimum: _Optimum,
        genes: Indices,
        weights: Floats,
        intercept: Floats,
    ) -> tuple[float, float]:
        signs, norm = programme.signs, np.abs(weights).sum()
        scores = self.design.X[:, genes] @ weights + intercept
        objective = norm + certificate.hinge_loss(scores, signs, costs)
        off_sum = self.design.zero_sum and abs(weights.sum()) > 1e-9 * norm
        if off_sum or (intercept[0] and not self.design.has_intercept):
            return float(objective), np.inf
        total = certificate.multiplier_sum(
            optimum.multipliers[:-1], signs, intercept[0] if self.design.has_intercept else None
        )
        lower_bound = total / max(1.0, optimum.pull.max())
        return float(objective), float(certificate.relative_gap(objective, lower_bound))


def _vertex_and_multipliers(
    programme: Programme, basic: Indices, slopes: Floats, nonbasic: Indices
) -> tuple[Vertex, Floats]:
    """A basis and its rows' multipliers, solved afresh: the tableau gathers rounding errors."""
    first_row = programme.intercept + 1
    size = int(np.searchsorted(basic, first_row))
    vertex = Vertex(basic[:size], nonbasic[len(nonbasic) - size :] - first_row)
    slack = basic[size:] - first_row
    multipliers = np.zeros(len(programme.targets))
    multipliers[slack] = slopes[size:]
    if size:
        unmet = slopes[:size] - slopes[size:] @ programme.entries(slack, vertex.variables)
        tight = programme.entries(vertex.rows, vertex.variables)
        multipliers[vertex.rows] = lapack.dgesv(tight.T, unmet)[2]
    return vertex, multipliers
