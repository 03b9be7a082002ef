"""The l1 SVM, `R(w) = |w|_1`, on many training sets.

It is a linear programme (Bradley and Mangasarian 1998) whose optimum uses few genes, so it is
solved by column generation. A round has three steps:

1. Choose as candidates the genes that pull hardest: those whose weight would save most loss.
2. Pivot to the optimum among the candidates.
3. From its multipliers, find every gene's pull. If none exceeds the gene's cost, stop.

The pooled problem, of all samples, is solved from zero, and each training set from that optimum.
Every cost is linear on either side of zero, so any vertex is feasible: leaving samples out only
changes costs. So, of many samples, those far from the margin are left out too, until a solution
puts them on its wrong side.

A set's own fill values only change the entries, and the pooled problem keeps to the genes that all
sets may use, so its optimum is a vertex of each.

With large costs or values, rounding in the pulls can exceed what the certificate allows. The set is
then solved with all genes cheaper by a margin above that rounding, so that its multipliers are
feasible at the true costs. The hinge loss then outweighs the norm, so the margin hardly matters.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import in_threads, kernel, simd_kernel
from invarix.models.predictors import LinearPredictor
from invarix.models.svm.l1_pivots import pivot_to_optimum
from invarix.models.svm.problem import (
    STRETCH,
    TOLERANCE,
    Design,
    add_scaled,
    fit_details,
    hinge_loss,
    multiplier_sum,
    pooled_costs,
    relative_gap,
    require_certified,
)
from invarix.preprocess.impute import filled
from invarix.progress import Progress

# Gene costs lie just under 1, all different, so that the optimum is unique and no start can
# influence it. Targets differ too, so that no two kinks coincide.
_COST_JITTER, _TARGET_JITTER = 1e-7, 1e-9
_ROUNDING = 1e-12  # relative sizes below this count as zero
_SAMPLED_GENES = 100  # enough to judge the scale of the values
_NEW_CANDIDATES = 70  # per round, and one more for every three genes in use
_STRONG_PULL = 0.88  # a candidate that pulls less is dropped
_DROPPING_ROUNDS = 30  # later the candidates only grow, so the rounds must end
_PULL_ROUNDING = 2e-16  # per unit of cost times value
_MARGINS = (0, 1, 10, 100, 1000)  # tried in turn, in units of that rounding
_MANY_SAMPLES = 500  # from here it pays to set aside those far from the margin
_NEW_SAMPLES, _SAMPLES_PER_GENE = 100, 2  # that join at a time, besides those that cross it
_CLEAR = 1 + 1e-6  # a margin from which a sample has no say, whatever the jitter
_MAX_ROUNDS, _PIVOTS_PER_ROW = 500, 8


class Vertex(NamedTuple):
    """A basis: the variables in use, and as many rows whose residual is zero. Both are sorted."""

    variables: Indices
    rows: Indices

    @classmethod
    def origin(cls) -> Self:
        return cls(np.empty(0, np.intp), np.empty(0, np.intp))


class Programme:
    """Variables are the genes' weights and then the intercept. Rows are the samples and then, for
    weights that sum to zero, that sum. Each row has a residual, `target - entries . variables`.
    """

    def __init__(self, design: Design, signs: Floats) -> None:
        self.design, self.signs = design, signs
        data = design.data
        samples, self.intercept = data.X.shape
        self.fills = data.common_fills
        self.usable = data.genes.usable.all(axis=0) if data.genes else data.is_common
        self.targets = np.append(np.ones(samples), 0.0)
        sampled = data.complete[:, :: self.intercept // _SAMPLED_GENES + 1]
        # Medians, since taking a mean from raw counts would make all faint genes look alike.
        self.offsets = np.median(sampled, axis=1) if design.zero_sum else design.offsets
        # Weights are counted per `unit` of expression. A power of two adds no rounding.
        self.unit = float(2.0 ** np.frexp(np.abs(sampled - self.offsets[:, None]).mean())[1])
        self._skews = np.abs(design.offsets - self.offsets)
        if data.genes and design.zero_sum:  # each set has its own mean of a sample
            self._skews = self.largest_values() + np.abs(self.offsets)

    def of_fold(self, fold: int) -> Self:
        if not (genes := self.design.data.genes):
            return self
        own = copy(self)
        own.usable, own.fills = genes.usable[fold], genes.fills[fold]
        return own

    def largest_values(self) -> Floats:
        X = self.design.data.complete
        return np.maximum(X.max(axis=1), -X.min(axis=1))

    def rising_costs(self, costs: Floats) -> Floats:
        """What a unit of positive residual costs in each row."""
        # No multiplier of the sum can reach this, so the penalty enforces it exactly.
        penalty = (2 + costs @ self._skews) / self.unit if self.design.zero_sum else 0.0
        return np.append(costs, penalty)

    def balanced(self, costs: Floats) -> Floats:
        """Multipliers whose pull is the difference between the classes' means."""
        positive = self.signs > 0
        totals = np.where(positive, costs[positive].sum(), costs[~positive].sum())
        return np.append(costs / totals, 0.0)

    def entries(self, rows: Indices, variables: Indices) -> Floats:
        X = self.design.data.X
        return _entries(X, self.fills, self.offsets, self.signs, self.unit, rows, variables)

    def margins(self, vertex: Vertex) -> Floats:
        entries = self.entries(np.arange(len(self.targets)), vertex.variables)
        return entries[:-1] @ np.linalg.solve(entries[vertex.rows], self.targets[vertex.rows])

    def gene_pull(self, multipliers: Floats) -> Floats:
        """What a unit of each gene's weight would save in the rows; it costs 1."""
        signed = multipliers[:-1] * self.signs
        level = multipliers[-1] * self.unit - signed @ self.offsets
        pull = _combine_samples(
            self.design.data.X, self.fills, np.flatnonzero(signed), signed, level
        )
        return pull * self.usable if self.design.data.genes else pull


class _Optimum(NamedTuple):
    vertex: Vertex
    multipliers: Floats
    pull: Floats  # absolute, of every gene
    margins: Floats | None = None  # of every sample, where some were set aside

    @classmethod
    def cold(cls, programme: Programme, costs: Floats) -> Self:
        """A start from no gene at all."""
        multipliers = programme.balanced(costs)
        return cls(Vertex.origin(), multipliers, np.abs(programme.gene_pull(multipliers)))


class L1Solver:
    def __init__(self, design: Design) -> None:
        self.design = design
        samples, columns = len(design.data.X), design.data.columns
        self._gene_costs = (
            1 - _COST_JITTER * np.random.default_rng(0).random(columns[-1] + 1)[columns]
        )
        self._target_jitter = _TARGET_JITTER * np.random.default_rng(1).random(samples + 1)

    def solve(self, signs: Floats, costs: Floats) -> list[LinearPredictor]:
        programme = Programme(self.design, signs)
        pooled = pooled_costs(costs)
        start = self._near_margin(programme, pooled, _Optimum.cold(programme, pooled))

        progress = Progress(len(costs), "fits")

        def solve_fold(fold: int) -> LinearPredictor:
            own, found = programme.of_fold(fold), start
            if len(costs) > 1:
                found = self._near_margin(own, costs[fold], start)
            predictor = self._predictor(own, costs[fold], found)
            if not predictor.details["duality_gap"] <= TOLERANCE:
                predictor = self._from_zero(own, costs[fold])
            progress.advance()
            return predictor

        return in_threads(solve_fold, range(len(costs)))

    def _from_zero(self, programme: Programme, costs: Floats) -> LinearPredictor:
        rounding, gaps = _PULL_ROUNDING * costs @ programme.largest_values(), []
        for margin in np.minimum(rounding * np.array(_MARGINS), 0.5):
            found = self._optimise(programme, costs, _Optimum.cold(programme, costs), margin)
            predictor = self._predictor(programme, costs, found)
            gaps.append(predictor.details["duality_gap"])
            if gaps[-1] <= TOLERANCE:
                break
        require_certified(np.fmin.reduce(gaps))
        return predictor

    def _near_margin(self, programme: Programme, costs: Floats, start: _Optimum) -> _Optimum:
        """Optimise on the samples nearest the margin, and add others until none crosses it."""
        found, signs, waiting = start, programme.signs, costs > 0
        if waiting.sum() <= _MANY_SAMPLES:
            return self._optimise(programme, costs, start)
        while True:
            rows = np.flatnonzero(waiting)
            if found.margins is None:
                for side in (rows[signs[rows] > 0], rows[signs[rows] < 0]):
                    waiting[side[:: len(side) // _NEW_SAMPLES + 1]] = False
            else:
                crossing = np.count_nonzero(found.margins[rows] < _CLEAR)
                count = crossing + _NEW_SAMPLES + _SAMPLES_PER_GENE * len(found.vertex.rows)
                waiting[rows[np.argsort(found.margins[rows], kind="stable")[:count]]] = False
            found = self._optimise(programme, costs * ~waiting, found)
            margins = programme.margins(found.vertex)
            found = found._replace(margins=margins)
            if not (margins[waiting] < _CLEAR).any():
                return found

    def _optimise(
        self, programme: Programme, costs: Floats, start: _Optimum, margin: float = 0.0
    ) -> _Optimum:
        """Pivot among the genes that pull hardest, price all genes, and repeat."""
        genes, unit, vertex, pull = programme.intercept, programme.unit, start.vertex, start.pull
        row_costs = programme.rising_costs(costs)
        gene_costs = self._gene_costs * (1 - margin)
        limits = gene_costs + (10 * _ROUNDING + margin / 2)
        rising = np.concatenate([gene_costs / unit, [0.0], row_costs])
        falling = rising.copy()
        falling[genes + 1 : -1] = 0
        working = np.zeros(genes + 1, bool)
        working[genes] = self.design.has_intercept
        failed = _Optimum(Vertex.origin(), np.zeros(len(row_costs)), pull)
        for round_number in range(_MAX_ROUNDS):
            self._renew(working, pull, vertex.variables, round_number)
            working[:-1] &= programme.usable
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
                *table, basic, nonbasic, rising, falling, _PIVOTS_PER_ROW * len(basic)
            )
            working[vertex.variables] = True
            slopes = np.where(table[1] > 0, rising[basic], -falling[basic])
            order = np.argsort(basic)
            vertex, multipliers = _vertex_and_multipliers(
                programme, basic[order], slopes[order], np.sort(nonbasic)
            )
            feasible = multipliers.clip(-falling[genes + 1 :], row_costs)
            pull = np.abs(programme.gene_pull(feasible))
            in_bounds = np.abs(feasible - multipliers).max() <= _ROUNDING * feasible.max()
            if (in_bounds and (pull <= limits).all()) or (round_number and not pivots):
                break
        return _Optimum(vertex, feasible, pull)

    def _renew(self, working: Mask, pull: Floats, in_use: Indices, round_number: int) -> None:
        """Add the genes that pull hardest to those that a round may bring into the basis."""
        genes = working[:-1]
        if round_number < _DROPPING_ROUNDS:
            genes &= pull > _STRONG_PULL
        working[in_use] = True
        count = (_NEW_CANDIDATES + len(in_use) // 3) * (1 if round_number else 2)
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

    def _predictor(self, programme: Programme, costs: Floats, optimum: _Optimum) -> LinearPredictor:
        """The model at a vertex, with the targets as they really are, and its duality gap."""
        vertex, signs, design = optimum.vertex, programme.signs, self.design
        entries = programme.entries(vertex.rows, vertex.variables)
        values = np.linalg.solve(entries, programme.targets[vertex.rows])
        values *= 1 + STRETCH
        is_intercept = vertex.variables == programme.intercept
        matters = ~is_intercept & (np.abs(entries * values).max(axis=0, initial=0) > _ROUNDING)
        genes, weights = vertex.variables[matters], values[matters] / programme.unit
        intercept = values[is_intercept].sum(keepdims=True)
        if design.has_intercept and not len(genes):
            # With classes of equal weight, every intercept from -1 to 1 is then optimal.
            lead = costs @ signs / costs.sum()
            intercept = np.array([np.sign(lead) if abs(lead) > _ROUNDING else 0.0])

        used = design.data.X.take(genes, axis=1)
        used = filled(used, programme.fills[genes]) if programme.fills.size else used
        norm, scores = np.abs(weights).sum(), used @ weights + intercept
        objective = norm + hinge_loss(scores, signs, costs)
        total = multiplier_sum(
            optimum.multipliers[:-1], signs, intercept[0] if design.has_intercept else None
        )
        gap = float(relative_gap(objective, total / max(1.0, optimum.pull.max())))
        off_sum = design.zero_sum and abs(weights.sum()) > STRETCH * norm
        # A held-out sample may not hold up the solution, even at no cost.
        if off_sum or not programme.rising_costs(costs)[vertex.rows].all():
            gap = np.inf
        details = fit_details(objective, gap)
        return LinearPredictor(genes, weights[None, :], intercept, details=details)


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


@kernel
def _entries(
    X: Floats,
    fills: Floats,
    offsets: Floats,
    signs: Floats,
    unit: float,
    rows: Indices,
    variables: Indices,
) -> Floats:
    samples, intercept = X.shape
    entries = np.empty((len(rows), len(variables)))
    for i, row in enumerate(rows):
        if row == samples:
            for j, variable in enumerate(variables):
                entries[i, j] = variable != intercept
            continue
        sign, offset, factor = signs[row], offsets[row], signs[row] / unit
        for j, variable in enumerate(variables):
            if variable == intercept:
                entries[i, j] = sign
            else:
                value = X[row, variable]
                entries[i, j] = factor * ((fills[variable] if np.isnan(value) else value) - offset)
    return entries


@simd_kernel
def _combine_samples(
    X: Floats, fills: Floats, rows: Indices, weights: Floats, level: float
) -> Floats:
    total = np.empty(X.shape[1])
    for j in range(len(total)):
        total[j] = level
    whole = len(rows) // 4 * 4
    for k in range(0, whole, 4):  # four at a time, to pass over `total` less often
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
        if not len(fills):
            for j in range(len(total)):
                total[j] += wa * X[a, j] + wb * X[b, j] + wc * X[c, j] + wd * X[d, j]
        for j in range(len(fills)):
            xa, xb, xc, xd, fill = X[a, j], X[b, j], X[c, j], X[d, j], fills[j]
            xa, xb = fill if np.isnan(xa) else xa, fill if np.isnan(xb) else xb
            xc, xd = fill if np.isnan(xc) else xc, fill if np.isnan(xd) else xd
            total[j] += wa * xa + wb * xb + wc * xc + wd * xd
    for row in rows[whole:]:
        weight = weights[row]
        if not len(fills):
            add_scaled(total, weight, X[row])
        for j in range(len(fills)):
            value, fill = X[row, j], fills[j]
            total[j] += weight * (fill if np.isnan(value) else value)
    return total
