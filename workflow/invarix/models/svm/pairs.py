"""The monotone-invariant SVM: the exact best of all ordered gene pairs, for every fold at once.

Its weights are `a (e_i - e_j)` with a > 0, and it has no intercept (Lausser et al. 2020). Each fold
starts from the pair with the widest summed difference. `pair_screen` then searches all pairs,
and rules out those whose bound shows that they cannot beat the best so far.
"""

from threading import Lock

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads
from invarix.models.predictors import PairPredictor
from invarix.models.svm.pair_screen import (
    SLOPE,
    TILE,
    UNROLL,
    Screen,
    Terms,
    keep_better,
    minimise_pair,
    search_tile,
)
from invarix.models.svm.problem import (
    fit_details,
    relative_gap,
    require_certified,
)

_ROUNDING = 1e-13  # of a float64 sum over the samples, relative to the largest
_SINGLE = float(np.finfo(np.float32).eps)
_TINY, _HUGE = 1e-30, 1e30  # well within the range of float32


class PairSolver:
    def __init__(self, X: Floats, squared: bool) -> None:
        self.X, self.squared = X, squared

    def solve(self, signs: Floats, costs: Floats) -> list[PairPredictor]:
        best = np.array([self._widest_pair(signs, fold) for fold in costs])
        # Where even the widest pair is best left at a slope of zero, so is every pair.
        if len(open_folds := np.flatnonzero(best[:, SLOPE])):
            best[open_folds] = self._search(signs, costs[open_folds], best[open_folds])
        return [self._predictor(pair, fold) for pair, fold in zip(best, costs, strict=True)]

    def _widest_pair(self, signs: Floats, costs: Floats) -> tuple[float, ...]:
        sums = (signs * costs) @ self.X
        # Equal genes must tie, however the product happened to round them.
        hair = _ROUNDING * np.abs(sums).max()
        first = int(np.argmax(sums >= sums.max() - hair))
        sums[first] = np.inf
        second = int(np.argmax(sums <= sums.min() + hair))
        high, low = signs * self.X[:, first], signs * self.X[:, second]
        return (*minimise_pair(high, low, costs, self.squared, np.inf), first, second)

    def _search(self, signs: Floats, costs: Floats, best: Floats) -> Floats:
        screen = _build_screen(self.X, signs, costs, self.squared)
        lock = Lock()

        def search(tile: int) -> None:
            with lock:
                found = best.copy()
            search_tile(screen, tile, found)
            with lock:
                for fold in np.flatnonzero((found != best).any(axis=1)):
                    keep_better(best[fold], *found[fold])

        in_threads(search, range(len(screen.tiles)))
        return best

    def _predictor(self, pair: Floats, costs: Floats) -> PairPredictor:
        objective, lower_bound, slope, first, second = pair
        columns = np.array([first, second], np.intp)
        if slope == 0:  # the least slope that still orders the two genes
            slope = (
                10
                * _ROUNDING
                / max(np.abs(self.X[np.ix_(costs > 0, columns)]).max(), 1 / costs.max())
            )
        gap = float(relative_gap(objective, lower_bound))
        require_certified(gap)
        details = fit_details(objective, gap)
        merit = float(1 - objective / costs.sum())
        return PairPredictor(columns, float(slope), merit, details=details)


def _search_order(X: Floats, signs: Floats, weights: Floats) -> Indices:
    """Telling genes first, so that good pairs raise the bar early. No result depends on it."""
    contrast = weights * (signs - weights @ signs / weights.sum())
    variances = np.einsum("ij,ij->j", X, X) / len(X) - X.mean(axis=0) ** 2
    return np.argsort(-((contrast @ X) ** 2) / np.maximum(variances, _TINY**2), kind="stable")


def _build_screen(X: Floats, signs: Floats, costs: Floats, squared: bool) -> Screen:
    samples, gene_count = X.shape
    least = np.where(costs > 0, costs, np.inf).min(axis=0)
    least[np.isinf(least)] = 0
    genes = _search_order(X, signs, least)
    exact = X.T[genes]
    exact *= signs
    unit = float(2.0 ** np.frexp(max(exact.max(), -exact.min()))[1])

    padded_samples, tile_count = (samples // UNROLL + 1) * UNROLL, -(-gene_count // TILE)
    by_gene = np.zeros((tile_count * TILE, padded_samples), np.float32)
    np.multiply(exact, 1 / unit, out=by_gene[:gene_count, :samples], casting="same_kind")
    tiles = by_gene.reshape(tile_count, TILE, -1).transpose(0, 2, 1)
    weights, sums = np.zeros(padded_samples, np.float32), np.zeros(len(by_gene), np.float32)
    weights[:samples] = least
    sums[:gene_count] = exact @ least / unit
    errors = np.abs(by_gene) @ weights * np.float32(4 * _SINGLE) + np.float32(_TINY)

    left_out = (costs == 0) & (least > 0)
    row_lists = [np.arange(padded_samples)] + [
        np.append(rows, np.full(-len(rows) % UNROLL, samples))
        for rows in map(np.flatnonzero, left_out)
    ]
    terms = Terms(
        squared=squared,
        price=np.float32(
            min(unit**-2 if squared else 2 / unit, _HUGE) * (1 - 8 * _SINGLE) + _TINY * _SINGLE
        ),
        weight=np.float32(least.sum()),
        most_held_out=np.float32((left_out @ least).max() * (1 + 8 * _SINGLE)),
        rounding=np.float32((samples + 50) * _SINGLE),
    )
    return Screen(
        exact=np.ascontiguousarray(exact),
        genes=genes,
        costs=costs,
        terms=terms,
        tiles=np.ascontiguousarray(tiles),
        by_gene=by_gene,
        weights=weights,
        sums=sums,
        errors=errors,
        held_out=np.concatenate(row_lists),
        held_out_starts=np.cumsum([len(rows) for rows in row_lists]),
        fold_weights=(costs > 0) @ least,
    )
