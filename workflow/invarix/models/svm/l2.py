"""The l2 SVM, `R(w) = |w|^2 / 2`, on many training sets.

Its dual is to maximise `sum(a) - |sum(a y x)|^2 / 2` over multipliers 0 <= a <= cost, with
sum(a y) = 0 if there is an intercept (Cortes and Vapnik 1995). For weights that sum to zero, each
sample is centred first. The steps:

1. Solve the pooled problem, of all samples, on one Gram matrix.
2. From that solution, settle each training set by block steps.
3. Solve whatever is not yet certified by single steps. With few genes, that is every set.

A set whose genes or fill values are its own has a slightly different Gram matrix. What that adds to
the scores is taken as fixed, and worked out again from the new multipliers, until it stays. The
certificate is that of the set's own problem; a set that misses it is solved alone.

With `by_osqp`, OSQP (Stellato et al. 2020) solves each training set's dual instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads
from invarix.models.predictors import LinearPredictor
from invarix.models.svm.fold_data import FoldData, Updates
from invarix.models.svm.l2_block_steps import AT_COST, AT_ZERO, FREE, Tableau, block_steps
from invarix.models.svm.l2_single_steps import single_steps
from invarix.models.svm.problem import (
    STRETCH,
    TOLERANCE,
    Design,
    fit_details,
    hinge_loss,
    multiplier_sum,
    pooled_costs,
    relative_gap,
    require_certified,
)

MANY_SAMPLES = 250  # from here a fold repays a thread, and a cold start a trial on half of them
_MANY_GENES, _MANY_SETS = 100, 5  # from here block steps pay, even with more samples than genes
_GRAM_BLOCK = 1000  # samples. It is fixed, so that rounding does not depend on the threads
_WEIGHTS_AT_ONCE = 2**22  # bounds the memory
_GRAM_ROUNDING = 2e-15  # of an inner product, per product of the two lengths
_AT_BOUND = 1e-9  # a multiplier this near to a bound, as a share of the largest, is at it
_MAX_UPDATES = 30
_SETTLED = STRETCH / 10  # a change in the scores that the stretch covers
_OSQP_TOLERANCES = (1e-4, 1e-6, 1e-8, 1e-10, 1e-12)  # tried in turn, until the fit is certified
_OSQP_ITERATIONS = 10_000


class Fits:
    """One row per training set. A fit has either `signed` multipliers or explicit `weights`."""

    def __init__(self, signs: Floats, costs: Floats, has_intercept: bool) -> None:
        self.signs, self.costs, self.has_intercept = signs, costs, has_intercept
        self.signed, self.scores = np.zeros((2, *costs.shape))  # of every sample, held out or not
        self.intercepts, self.objectives, self.gaps = np.full((3, len(costs)), np.nan)
        self.weights: dict[int, Floats] = {}

    def record(
        self,
        folds: Indices,
        multipliers: Floats,
        products: Floats,
        intercepts: Floats,
        half_norms: Floats,
        dual_half_norms: Floats,
        stretch: Floats,
    ) -> None:
        """Keep the fits whose weights have these `products` with the samples, and their gaps."""
        signs, costs = self.signs, self.costs[folds]
        if self.has_intercept:
            intercepts = _centred_intercepts(intercepts, products, multipliers, signs, costs)
        scores = self.scores[folds] = (products + intercepts[:, None]) * stretch[:, None]
        self.intercepts[folds] = intercepts * stretch
        self.objectives[folds] = half_norms * stretch**2 + hinge_loss(scores, signs, costs)
        linear = multiplier_sum(multipliers, signs, intercepts if self.has_intercept else None)
        self.gaps[folds] = relative_gap(self.objectives[folds], linear - dual_half_norms)


class L2Solver:
    def __init__(self, design: Design, by_osqp: bool = False) -> None:
        self.design, self.by_osqp = design, by_osqp

    def solve(self, signs: Floats, costs: Floats) -> Iterator[LinearPredictor]:
        return self.predictors(self.fit(signs, costs))

    def predictors(self, fits: Fits) -> Iterator[LinearPredictor]:
        data = self.design.data
        columns = np.arange(data.X.shape[1])
        for fold, weights in enumerate(self._implied_weights(fits.signed)):
            if data.genes and not data.genes.usable[fold].all():
                used = np.flatnonzero(data.genes.usable[fold])
                weights = fits.weights.get(fold, weights[used])
            else:
                used, weights = columns, fits.weights.get(fold, weights)
            if self.design.zero_sum:
                weights = weights - weights.mean()
            details = fit_details(fits.objectives[fold], fits.gaps[fold])
            yield LinearPredictor(
                used, weights[None, :], fits.intercepts[fold : fold + 1], details=details
            )

    def _implied_weights(self, signed: Floats) -> Iterator[Floats]:
        data = self.design.data
        step = _WEIGHTS_AT_ONCE // data.X.shape[1] + 1
        for sets in (slice(at, at + step) for at in range(0, len(signed), step)):
            yield from self._updates.weights(signed, sets) if data.genes else signed[sets] @ data.X

    def fit(self, signs: Floats, costs: Floats) -> Fits:
        fits, data = Fits(signs, costs, self.design.has_intercept), self.design.data
        samples, genes = data.common.shape
        if self.by_osqp:
            for fold in range(0 if data.genes else len(costs)):
                self._by_osqp(fits, fold)
        elif genes > samples or (genes >= _MANY_GENES and len(costs) >= _MANY_SETS):
            self._by_block_steps(fits)
        folds = np.flatnonzero(~(fits.gaps <= TOLERANCE))
        if data.genes:
            in_threads(partial(self._alone, fits), folds)
        elif len(folds):
            self._by_single_steps(fits, folds)
        require_certified(fits.gaps.max())
        return fits

    def _alone(self, fits: Fits, fold: int) -> None:
        """Solve a set on its own version of the matrix."""
        data = self.design.data
        assert data.genes
        own = FoldData(data.genes.values(data.X, fold, np.flatnonzero(data.genes.usable[fold])))
        solver = L2Solver(replace(self.design, data=own), self.by_osqp)
        found = solver.fit(fits.signs, fits.costs[fold : fold + 1])
        for name in ("scores", "intercepts", "objectives", "gaps"):
            getattr(fits, name)[fold] = getattr(found, name)[0]
        fits.weights[fold] = next(solver.predictors(found)).weights[0]

    @property
    def _updates(self) -> Updates:
        return self.design.data.kept(Updates, partial(Updates, self.design.data))

    @property
    def _gram(self) -> Floats:
        """With a constant border, as large as its other entries, that stands for the intercept."""
        gram = self.design.data.kept("gram", self._plain_gram)
        if self.design.zero_sum:
            return self.design.data.kept("centred gram", partial(self._centred, gram))
        return gram

    def _plain_gram(self) -> Floats:
        X = self.design.data.common
        gram = np.zeros((len(X) + 1, len(X) + 1))
        blocks = [slice(at, min(at + _GRAM_BLOCK, len(X))) for at in range(0, len(X), _GRAM_BLOCK)]

        def fill(pair: tuple[slice, slice]) -> None:
            rows, columns = pair
            gram[columns, rows] = np.matmul(X[rows], X[columns].T, out=gram[pair]).T

        in_threads(fill, combinations_with_replacement(blocks, 2))
        return _bordered(gram)

    def _centred(self, gram: Floats) -> Floats:
        offsets = np.append(self.design.offsets, 0)
        centred = np.outer(offsets, -self.design.data.common.shape[1] * offsets)
        centred += gram
        return _bordered(centred)

    def _settle(
        self,
        tableau: Tableau,
        signs: Floats,
        costs: Floats,
        states: Indices,
        shifts: Floats | None = None,
    ) -> Floats | None:
        signed, shifts = np.empty(len(states)), np.zeros(len(costs)) if shifts is None else shifts
        try:
            settled = block_steps(self._gram, tableau, signs, costs, shifts, states, signed)
        except np.linalg.LinAlgError:
            return None
        return signed if settled else None

    def _cold_states(self, signs: Floats, costs: Floats) -> Indices:
        """A guess at the optimal states: all free or, for many samples, those of every other."""
        states = np.append(np.where(costs > 0, FREE, AT_ZERO), FREE * self.design.has_intercept)
        if len(rows := np.flatnonzero(costs)) > MANY_SAMPLES:
            half = costs.copy()
            half[rows[np.argsort(signs[rows], kind="stable")[1::2]]] = 0
            states = self._cold_states(signs, half)
            self._settle(Tableau.plain(self._gram), signs, half, states)
        return states

    def _by_block_steps(self, fits: Fits) -> None:
        signs, pooled, tableau = fits.signs, pooled_costs(fits.costs), Tableau.plain(self._gram)
        samples, genes = self.design.data.common.shape
        start, first = np.full(samples + 1, FREE * self.design.has_intercept), None
        if genes > samples:
            start = self._cold_states(signs, pooled)
            first = self._settle(tableau, signs, pooled, start)
        if first is None:
            multipliers, _, _ = self._single_steps(signs, pooled)
            start[:-1] = np.select(
                [multipliers == 0, multipliers == pooled], [AT_ZERO, AT_COST], FREE
            )
        # Sweeping takes 2 free x samples^2 operations, and spares each fold about free^3.
        free = start == FREE
        if (
            len(fits.costs) >= _MANY_SETS
            and len(fits.costs) * free[:-1].sum() ** 2 > 2 * samples**2
        ):
            tableau = Tableau.around(self._gram, free)

        states, shifts = np.tile(start, (len(fits.costs), 1)), np.zeros(fits.costs.shape)
        signed, folds = np.zeros(states.shape), np.arange(len(states))

        def settle(fold: np.intp) -> None:
            found = self._settle(tableau, signs, fits.costs[fold], states[fold], shifts[fold])
            signed[fold] = np.nan if found is None else found

        in_turn = in_threads if samples > MANY_SAMPLES else map
        if self.design.data.genes:
            changes = np.full(len(folds), np.inf)
            for _ in range(_MAX_UPDATES):
                list(in_turn(settle, folds))
                updated = self._updates.shifts(signed[:, :-1], self.design.zero_sum)
                before, changes = changes, np.abs(updated - shifts).max(axis=1)
                shifts[:] = updated
                if not len(folds := np.flatnonzero((changes > _SETTLED) & (changes < before))):
                    break
        elif first is not None and len(folds) == 1:
            signed[0] = first
        else:
            list(in_turn(settle, folds))
        multipliers, intercepts = signed[:, :-1] * signs, signed[:, -1] * self._gram[-1, 0]
        self._certify(fits, np.arange(len(signed)), multipliers, intercepts, shifts)

    def _by_osqp(self, fits: Fits, fold: int) -> None:
        import osqp
        from scipy import sparse

        rows, has_intercept = np.flatnonzero(fits.costs[fold]), self.design.has_intercept
        y, kernel = fits.signs[rows], self._gram[np.ix_(rows, rows)]
        # With an intercept, centring changes no multiplier and saves most of the iterations.
        means = kernel.mean(axis=0) * has_intercept
        kernel = kernel - means - means[:, None] + means.mean()
        unit = max(kernel.diagonal().mean(), 1 / fits.costs[fold].max())
        solver = osqp.OSQP(algebra="builtin")
        solver.setup(
            sparse.csc_matrix(np.triu(kernel * np.outer(y, y / unit))),
            -np.ones(len(rows)),
            sparse.csc_matrix(sparse.vstack([sparse.eye(len(rows)), y[None, :] * has_intercept])),
            np.zeros(len(rows) + 1),
            np.append(fits.costs[fold, rows] * unit, 0),
            max_iter=_OSQP_ITERATIONS,
            eps_dual_inf=_OSQP_TOLERANCES[-1],  # or a high C passes for an unbounded problem
            polishing=True,
            verbose=False,
        )
        multipliers = np.zeros((1, len(fits.signs)))
        for tolerance in _OSQP_TOLERANCES:
            solver.update_settings(eps_abs=tolerance, eps_rel=tolerance)
            solution = solver.solve(raise_error=False)
            multipliers[0, rows] = solution.x / unit
            intercept = solution.y[-1:] * has_intercept - means @ (y * multipliers[0, rows])
            self._certify(fits, np.array([fold]), multipliers, intercept)
            if fits.gaps[fold] <= TOLERANCE:
                return
        require_certified(fits.gaps[fold], "OSQP stops short of it here; leave out `solver`.")

    def _certify(
        self,
        fits: Fits,
        folds: Indices,
        multipliers: Floats,
        intercepts: Floats,
        shifts: Floats | float = 0.0,
    ) -> None:
        """Record the fits whose weights are those that the multipliers imply."""
        costs, gram = fits.costs[folds], self._gram[:-1, :-1]
        multipliers = multipliers.clip(0, costs)
        signed = multipliers * fits.signs
        products = signed @ gram + shifts
        half_norms = 0.5 * (signed * products).sum(axis=1)
        # The Gram matrix hides its own rounding from the margins, so that is allowed for too.
        genes = self.design.data.common.shape[1]
        lengths = np.sqrt(np.abs(gram.diagonal() + genes * self.design.offsets**2))
        rounding = _GRAM_ROUNDING * (multipliers @ lengths) * (lengths * (costs > 0)).max(axis=1)
        stretch = 1 + STRETCH + rounding
        fits.signed[folds] = signed * stretch[:, None]
        fits.record(folds, multipliers, products, intercepts, half_norms, half_norms, stretch)
        fits.gaps[folds] += rounding

    @property
    def _coordinates(self) -> tuple[Floats, Floats | None]:
        return self.design.data.kept(("coordinates", self.design.zero_sum), self._narrowed)

    def _narrowed(self) -> tuple[Floats, Floats | None]:
        """The samples in at most as many columns as there are samples, and the way back."""
        centred = self.design.data.common - self.design.offsets[:, None]
        if centred.shape[1] <= 1.5 * len(centred):
            return centred, None
        basis, triangle = np.linalg.qr(centred.T)
        # Rounding must not set duplicates apart: with opposite labels it would enter the weights.
        probe = np.einsum("ij,j->i", centred, np.random.default_rng(0).random(centred.shape[1]))
        _, firsts, twins = np.unique(probe, return_index=True, return_inverse=True)
        return triangle.T[firsts[twins]], basis

    def _single_steps(self, signs: Floats, costs: Floats) -> tuple[Floats, Floats, float]:
        """The multipliers, the weights in `_coordinates`, and the intercept."""
        rows, has_intercept = np.flatnonzero(costs), self.design.has_intercept
        samples, multipliers = self._coordinates[0][rows], np.zeros(len(costs))
        if has_intercept:
            centre = samples.mean(axis=0)
            samples -= centre
            constant = np.sqrt(np.vdot(samples, samples) / samples.size) or 1.0
            samples = np.column_stack([samples, np.full(len(rows), constant)])
        model, alpha = single_steps(samples, signs[rows], costs[rows], has_intercept)
        multipliers[rows] = alpha.clip(0, costs[rows])
        if has_intercept:
            return multipliers, model[:-1], model[-1] * constant - centre @ model[:-1]
        return multipliers, model, 0.0

    def _by_single_steps(self, fits: Fits, folds: Indices) -> None:
        coordinates, basis = self._coordinates
        solved = in_threads(partial(self._single_steps, fits.signs), fits.costs[folds])
        multipliers, weights, intercepts = map(np.array, zip(*solved, strict=True))
        implied = (multipliers * fits.signs) @ coordinates
        half_norms, dual_half_norms = (0.5 * (w * w).sum(axis=1) for w in (weights, implied))
        stretch = np.full(len(folds), 1 + STRETCH)
        products = weights @ coordinates.T
        fits.record(folds, multipliers, products, intercepts, half_norms, dual_half_norms, stretch)
        weights *= stretch[:, None]
        fits.weights.update(
            zip(folds, weights if basis is None else weights @ basis.T, strict=True)
        )


def _bordered(gram: Floats) -> Floats:
    gram[-1, :-1] = gram[:-1, -1] = gram.diagonal()[:-1].mean() or 1.0
    return gram


def _centred_intercepts(
    intercepts: Floats, products: Floats, multipliers: Floats, signs: Floats, costs: Floats
) -> Floats:
    """Where no sample pins the intercept to the margin, the middle of its optimal range."""
    hair = _AT_BOUND * multipliers.max(axis=1, keepdims=True)
    can_rise, can_fall = multipliers < costs - hair, multipliers > hair
    loose = ~(can_rise & can_fall).any(axis=1)
    if not loose.any():
        return intercepts
    on_margin = signs - products
    least = np.where(np.where(signs > 0, can_rise, can_fall), on_margin, -np.inf).max(axis=1)
    most = np.where(np.where(signs > 0, can_fall, can_rise), on_margin, np.inf).min(axis=1)
    loose &= np.isfinite(least) & np.isfinite(most)
    return np.where(loose, np.nan_to_num(least) / 2 + np.nan_to_num(most) / 2, intercepts)
