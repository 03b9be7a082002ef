"""The l2 SVM on many training sets, from one Gram matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads
from invarix.models.predictors import LinearPredictor
from invarix.models.svm import certificate
from invarix.models.svm.l2_block_steps import AT_COST, AT_ZERO, FREE, block_steps
from invarix.models.svm.l2_osqp import osqp_states
from invarix.models.svm.l2_single_steps import single_steps
from invarix.models.svm.problem import Design, pooled_costs

_NO_INVERSE = np.empty((0, 0))
_LARGE = 250  # samples from which a fold repays a thread, and the Gram matrix its inverse


@dataclass
class _Fits:
    """One row per training set. A fit has either `signed` multipliers or explicit `weights`."""

    signs: Floats
    costs: Floats
    signed: Floats
    scores: Floats  # of every sample, held out or not
    intercepts: Floats
    objectives: Floats
    gaps: Floats
    weights: dict[int, Floats] = field(default_factory=dict)

    def unproven(self) -> Indices:
        return np.flatnonzero(~(self.gaps <= certificate.TOLERANCE))


class L2Solver:
    def __init__(self, design: Design) -> None:
        self.design = design

    def solve(self, signs: Floats, costs: Floats) -> Iterator[LinearPredictor]:
        fits = self._fit(signs, costs)
        X = self.design.X
        columns = np.arange(X.shape[1])
        for fold, weights in enumerate(fits.signed @ X):
            weights = fits.weights.get(fold, weights)
            if self.design.zero_sum:
                weights = weights - weights.mean()
            details = certificate.certified_details(fits.objectives[fold], fits.gaps[fold])
            yield LinearPredictor(
                columns, weights[None, :], fits.intercepts[fold : fold + 1], details=details
            )

    def scores(self, signs: Floats, costs: Floats) -> Floats:
        """Training sets x samples, without forming the weights."""
        return self._fit(signs, costs).scores

    def _fit(self, signs: Floats, costs: Floats) -> _Fits:
        signed, scores = np.zeros((2, *costs.shape))
        intercepts, objectives, gaps = np.full((3, len(costs)), np.nan)
        fits = _Fits(signs, costs, signed, scores, intercepts, objectives, gaps)
        samples, genes = self.design.X.shape
        if genes > samples:
            attempts = (self._from_pooled_solution, self._from_osqp, self._by_single_steps)
        elif genes >= 100 and len(costs) > 4:
            attempts = (self._from_pooled_solution, self._by_single_steps, self._from_osqp)
        else:  # the dual is singular, and few samples fit on the margin
            attempts = (self._by_single_steps, self._from_pooled_solution, self._from_osqp)
        for attempt in attempts:
            if not len(folds := fits.unproven()):
                break
            attempt(fits, folds)
        for fold in fits.unproven():
            certificate.certified_details(objectives[fold], gaps[fold])
        return fits

    @cached_property
    def _gram(self) -> Floats:
        X, offsets = self.design.X, self.design.offsets
        return X @ X.T - X.shape[1] * np.outer(offsets, offsets)

    @cached_property
    def _inverse(self) -> Floats:
        from scipy.linalg import lapack

        factor, failed = lapack.dpotrf(self._gram, lower=True)
        if failed or (factor.diagonal() ** 2 < 1e-7 * self._gram.diagonal()).any():
            return _NO_INVERSE
        lower, _ = lapack.dpotri(factor, lower=True)
        return np.ascontiguousarray(lower + np.tril(lower, -1).T)

    def _settle(
        self, signs: Floats, costs: Floats, states: Indices, signed: Floats, inverse: Floats
    ) -> float:
        try:
            return block_steps(
                self._gram, inverse, signs, costs, self.design.has_intercept, states, signed
            )
        except np.linalg.LinAlgError:
            return np.nan

    def _from_pooled_solution(self, fits: _Fits, folds: Indices) -> None:
        signs, pooled = fits.signs, pooled_costs(fits.costs)
        if self.design.starts_with_library:
            start = osqp_states(self._gram, signs, pooled, self.design.has_intercept)
        elif self.design.X.shape[1] > len(signs):
            start = np.full(len(signs), FREE)
        else:
            multipliers, _, _ = self._single_steps(signs, pooled)
            start = np.select([multipliers == 0, multipliers == pooled], [AT_ZERO, AT_COST], FREE)
        large = len(signs) > _LARGE
        inverse = self._inverse if large and len(folds) > 4 else _NO_INVERSE
        if len(folds) > 1:
            self._settle(signs, pooled, start, np.empty(len(signs)), inverse)

        def finish(fold: int) -> float:
            return self._settle(signs, fits.costs[fold], start.copy(), fits.signed[fold], inverse)

        fits.intercepts[folds] = in_threads(finish, folds) if large else [*map(finish, folds)]
        self._certify_multipliers(fits, folds)

    def _from_osqp(self, fits: _Fits, folds: Indices) -> None:
        for fold in folds:
            costs = fits.costs[fold]
            states = osqp_states(self._gram, fits.signs, costs, self.design.has_intercept)
            fits.intercepts[fold] = self._settle(
                fits.signs, costs, states, fits.signed[fold], _NO_INVERSE
            )
        self._certify_multipliers(fits, folds)

    def _certify_multipliers(self, fits: _Fits, folds: Indices) -> None:
        signs, costs, intercepts = fits.signs, fits.costs[folds], fits.intercepts[folds]
        multipliers = np.clip(fits.signed[folds] * signs, 0, costs)
        signed = multipliers * signs
        products = signed @ self._gram
        half_norms = 0.5 * (signed * products).sum(axis=1)
        # The Gram matrix hides its own rounding from the margins, so that is allowed for too.
        genes = self.design.X.shape[1]
        lengths = np.sqrt(np.abs(self._gram.diagonal() + genes * self.design.offsets**2))
        rounding = 2e-15 * (multipliers @ lengths) * (lengths * (costs > 0)).max(axis=1)
        stretch = 1 + certificate.STRETCH + rounding
        fits.signed[folds] = signed * stretch[:, None]
        self._record(
            fits, folds, multipliers, products, intercepts, half_norms, half_norms, stretch
        )
        fits.gaps[folds] += rounding
        for fold in folds:
            fits.weights.pop(fold, None)

    def _record(
        self,
        fits: _Fits,
        folds: Indices,
        multipliers: Floats,
        products: Floats,
        intercepts: Floats,
        half_norms: Floats,
        dual_half_norms: Floats,
        stretch: Floats,
    ) -> None:
        signs, costs = fits.signs, fits.costs[folds]
        if self.design.has_intercept:
            intercepts = _centred_intercepts(intercepts, products, multipliers, signs, costs)
        scores = fits.scores[folds] = (products + intercepts[:, None]) * stretch[:, None]
        fits.intercepts[folds] = intercepts * stretch
        objectives = half_norms * stretch**2 + certificate.hinge_loss(scores, signs, costs)
        linear = certificate.multiplier_sum(
            multipliers, signs, intercepts if self.design.has_intercept else None
        )
        fits.objectives[folds] = objectives
        fits.gaps[folds] = certificate.relative_gap(objectives, linear - dual_half_norms)

    @cached_property
    def _coordinates(self) -> tuple[Floats, Floats | None]:
        """The samples in at most as many columns as there are samples, and the way back."""
        centred = self.design.X - self.design.offsets[:, None]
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

    def _by_single_steps(self, fits: _Fits, folds: Indices) -> None:
        coordinates, basis = self._coordinates
        solved = in_threads(partial(self._single_steps, fits.signs), fits.costs[folds])
        multipliers, weights, intercepts = map(np.array, zip(*solved, strict=True))
        implied = (multipliers * fits.signs) @ coordinates
        half_norms, dual_half_norms = (0.5 * (w * w).sum(axis=1) for w in (weights, implied))
        stretch = np.full(len(folds), 1 + certificate.STRETCH)
        products = weights @ coordinates.T
        self._record(
            fits, folds, multipliers, products, intercepts, half_norms, dual_half_norms, stretch
        )
        weights *= stretch[:, None]
        fits.weights.update(
            zip(folds, weights if basis is None else weights @ basis.T, strict=True)
        )


def _centred_intercepts(
    intercepts: Floats, products: Floats, multipliers: Floats, signs: Floats, costs: Floats
) -> Floats:
    """Where no sample pins the intercept to the margin, the middle of its optimal range."""
    hair = 1e-9 * multipliers.max(axis=1, keepdims=True)
    can_rise, can_fall = multipliers < costs - hair, multipliers > hair
    loose = ~(can_rise & can_fall).any(axis=1)
    if not loose.any():
        return intercepts
    on_margin = signs - products
    least = np.where(np.where(signs > 0, can_rise, can_fall), on_margin, -np.inf).max(axis=1)
    most = np.where(np.where(signs > 0, can_fall, can_rise), on_margin, np.inf).min(axis=1)
    loose &= np.isfinite(least) & np.isfinite(most)
    return np.where(loose, np.nan_to_num(least) / 2 + np.nan_to_num(most) / 2, intercepts)
