"""The monotone-invariant SVM: the exact best of all ordered gene pairs, for every fold at once.

Its weights are `a (e_i - e_j)` with a > 0, without an intercept (Lausser et al. 2020). The steps:

1. Each fold starts from the pair with the widest summed difference.
2. The most telling genes are searched, which sets a high bar.
3. Each gene gets a span of levels. Most pairs' spans lie apart, which proves that they cannot win.
4. The other pairs are searched. `pair_screen` rules out those that cannot beat the best so far.

One search serves both norms.
"""

from hashlib import blake2b
from threading import Lock

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import in_threads
from invarix.models.predictors import PairPredictor
from invarix.models.svm import pair_fit, pair_screen
from invarix.models.svm.fold_data import FoldData, FoldGenes
from invarix.models.svm.pair_fit import L1, L2, OBJECTIVE, SLOPE, TIE
from invarix.models.svm.pair_screen import FIELDS, TILE, UNROLL, Cuts, Folds, Screen
from invarix.models.svm.problem import fit_details, relative_gap, require_certified
from invarix.progress import Progress

_ROUNDING = 1e-13  # of a float64 sum over the samples, relative to the largest
_SINGLE = float(np.finfo(np.float32).eps)
_TINY, _HUGE = 1e-25, 1e25  # well within the range of float32
_BOUND_STEPS = 50  # more roundings than a bound adds to its sums
_TELLING_GENES, _TELLING_SHARE = 3 * TILE, 1 / 8  # the sizes of the first two searches
_SMALL_SHARE = 0.25  # folds that hold out no more than this share a bound
_MOST_SINGLES = 12  # folds that get a bound of their own
_VALUES_AT_ONCE = 2**17
# Where the low group's share is above the first, the cut rises by the second per unit of share.
_EASY_SHARE, _CUT_PER_SHARE = 0.2, 0.55
_CUT_PER_DISTANCE = 0.3
_GOLDEN = 0.618034


class PairSolver:
    """A search of many genes is kept with the data, for the solver of the other norm."""

    def __init__(self, data: FoldData, squared: bool) -> None:
        self.data, self._norm = data, L2 if squared else L1

    def solve(self, signs: Floats, costs: Floats) -> list[PairPredictor]:
        data = self.data
        genes = data.genes or FoldGenes.alike(len(costs), data.X.shape[1])
        if data.X.shape[1] <= 2 * _TELLING_GENES:
            best = _Search(data, genes, signs, costs).best_pairs([self._norm])
        else:
            key = PairSolver, blake2b(signs.tobytes() + costs.tobytes()).digest()
            best = data.kept(key, lambda: _Search(data, genes, signs, costs).best_pairs([L1, L2]))
        predictors = []
        for fold, (objective, lower_bound, slope, *pair) in enumerate(best[:, self._norm]):
            columns = np.array(pair, np.intp)
            if slope == 0:  # the least slope that still orders the two genes
                values = genes.values(data.X, fold, columns)[costs[fold] > 0]
                slope = 10 * _ROUNDING / max(np.abs(values).max(), 1 / costs[fold].max())
            require_certified(gap := float(relative_gap(objective, lower_bound)))
            merit, details = float(1 - objective / costs[fold].sum()), fit_details(objective, gap)
            predictors.append(PairPredictor(columns, float(slope), merit, details=details))
        return predictors


class _Search:
    def __init__(self, data: FoldData, genes: FoldGenes, signs: Floats, costs: Floats) -> None:
        X, self._complete, self._common_fills = data.X, data.complete, data.common_fills
        self._order, self._folds = _in_families(signs, costs)
        self._genes = FoldGenes(genes.usable[self._order], genes.fills[self._order])
        self._X, self._weights = X, self._folds.weights[self._folds.slots].astype(float)
        self._floor = float(np.fmin.reduce(X, axis=None))
        self._unit = float(2.0 ** np.frexp(np.fmax.reduce(X, axis=None) - self._floor)[1])
        self._best = np.zeros((len(costs), 2, 5))

    def best_pairs(self, norms: list[int]) -> Floats:
        """Folds x norms x the fields of `pair_fit`."""
        X, signs, weights, fills = (
            self._complete,
            self._folds.signs,
            self._weights,
            self._genes.fills,
        )
        signed = signs * self._folds.costs
        sums = signed @ X
        if fills.size:
            sums += (signed @ np.isnan(self._X)) * (fills - self._common_fills)
        for fold in range(len(sums)):
            self._start_from_widest(fold, sums[fold], norms)
        del sums
        # Where even the widest pair is best left at a slope of zero, so is every pair.
        if self._best[..., SLOPE].any():
            columns = np.flatnonzero(self._genes.usable.any(axis=0))
            is_faint = np.zeros(X.shape[1], bool)
            if len(columns) > 2 * _TELLING_GENES:
                telling = columns[np.argsort(-_merits(X, signs, weights)[columns])]
                self._search(telling[:_TELLING_GENES], is_faint)
                if (more := int(_TELLING_SHARE * len(columns))) > 2 * _TELLING_GENES:
                    self._search(telling[:more], is_faint)
                columns, is_faint = self._without_blanks(columns)
            self._search(columns, is_faint)
        return self._best[np.argsort(self._order)]

    def _start_from_widest(self, fold: int, sums: Floats, norms: list[int]) -> None:
        usable, costs = self._genes.usable[fold], self._folds.costs[fold]
        highs, lows = np.where(usable, sums, -np.inf), np.where(usable, sums, np.inf)
        # Equal genes must tie, however the product happened to round them.
        hair = _ROUNDING * max(highs.max(), -lows.min())
        first = np.argmax(highs >= highs.max() - hair)
        lows[first] = np.inf
        pair = np.array([first, np.argmax(lows <= lows.min() + hair)])
        high, low = self._genes.values(self._X, fold, pair).T
        z = self._folds.signs * (high - low)
        outer = pair_fit.outer_tangents(z, costs)
        for norm in norms:
            solved = pair_fit.minimise_pair(z, costs, outer, norm == L2, np.inf)
            self._best[fold, norm] = *solved, *pair

    def _bars(self) -> Floats:
        """Each fold's higher objective, as a share of the empty model's."""
        objectives = np.where(self._best[..., SLOPE], self._best[..., OBJECTIVE], 0).max(axis=1)
        return objectives / self._folds.costs.sum(axis=1)

    def _without_blanks(self, columns: Indices) -> tuple[Indices, Mask]:
        """The columns but for copies of a gene that is always at the floor; and the faint genes.

        Two genes that are both at the floor gain nothing from that sample, so a pair of genes
        that seldom leave it cannot win.
        """
        costs = self._folds.costs / self._folds.unit
        above = np.einsum("i,ij->j", costs.max(axis=0), self._floor != self._X)
        needed = (costs.sum(axis=1) * (1 - self._bars() * (1 + 2 * TIE))).min()
        copies = np.flatnonzero((above == 0) & self._genes.usable.all(axis=0))[1:]
        return np.setdiff1d(columns, copies), 2 * above < needed * (1 - _SINGLE)

    def _cuts(self) -> Cuts:
        """The low group should weigh about what the best pair's objective does."""
        share = self._bars()[: self._folds.starts[1]].mean()
        positive = self._weights @ (self._folds.signs > 0) / self._weights.sum()
        per_spread = max(_CUT_PER_SHARE * (share - _EASY_SHARE), 0)
        is_hard = share > min(positive, 1 - positive)  # no better than calling the larger class
        return Cuts(*map(np.float32, (share, per_spread, _CUT_PER_DISTANCE * is_hard)))

    def _spans(self, columns: Indices) -> Floats:
        """Genes x (lowest, highest), over the folds, of two levels: one for each class.

        Take all of one class, and enough of the other to weigh more than the best objective. As
        multipliers, these rule out any pair whose z they sum to zero or less. That sum is the
        difference between two genes' levels. So a winning pair's first gene has the higher level
        for one class and the lower for the other, and their spans meet.
        """
        costs, signs, fills = self._folds.costs, self._folds.signs, self._genes.fills
        bars = self._bars() * costs.sum(axis=1) * (1 + _SINGLE)
        multipliers = []
        for own in (signs > 0, signs < 0):
            shares = (bars - costs @ own).clip(0) / (costs @ ~own)
            multipliers.append(costs * np.where(own, 1, -shares[:, None]))
        weights = np.vstack(multipliers)
        totals = weights.sum(axis=1, keepdims=True)
        if totals.min() <= _SINGLE * costs.sum(axis=1).max():
            return np.tile([-np.inf, np.inf], (len(columns), 1))
        weights /= totals
        spans = np.empty((len(columns), 2))
        for at in _in_runs(len(columns), len(signs)):
            levels = weights @ (self._complete.take(columns[at], axis=1) - self._floor)
            if fills.size:
                drifts = fills.take(columns[at], axis=1) - self._common_fills[columns[at]]
                gaps = np.isnan(self._X.take(columns[at], axis=1)).astype(float)
                levels += (weights @ gaps) * np.tile(drifts, (2, 1))
            spans[at, 0], spans[at, 1] = levels.min(axis=0), levels.max(axis=0)
        hair = _ROUNDING * self._unit * np.abs(weights).sum(axis=1).max()
        return spans + np.array([-hair, hair])

    def _search(self, columns: Indices, is_faint: Mask) -> None:
        spans = self._spans(columns) if len(columns) > 2 * TILE else np.zeros((len(columns), 2))
        order = np.lexsort((spans[:, 0], is_faint[columns]))
        screen, lock = self._screen(columns[order], spans[order], is_faint), Lock()
        tiles = len(screen.tiles)
        progress = Progress(tiles, "blocks of gene pairs")

        def search(tile: int) -> None:
            with lock:
                found, cuts = self._best.copy(), self._cuts()
            room = pair_screen.Room.of(screen, self._folds)
            pair_screen.search_tile(screen, self._folds, self._genes, cuts, tile, room, found)
            with lock:
                for at in zip(*np.nonzero((found != self._best).any(axis=2)), strict=True):
                    pair_fit.keep_better(self._best[at], *found[at])
                progress.advance()

        # In a mixed order, so that the bar rises early and the pace is even.
        in_threads(search, np.argsort(np.arange(tiles) * _GOLDEN % 1).tolist())

    def _screen(self, columns: Indices, spans: Floats, is_faint: Mask) -> Screen:
        folds, starts = self._folds, np.arange(0, len(columns), TILE)
        genes, slots, shared = len(starts) * TILE, len(folds.weights), folds.held_out.shape[1]
        prices = np.array([2 / self._unit, self._unit**-2]) / folds.unit * (1 - folds.rounding)
        screen = Screen(
            columns=columns,
            exact=np.empty((len(columns), len(folds.signs))),
            by_gene=np.zeros((genes, slots), np.float32),
            tiles=np.empty((len(starts), slots, TILE), np.float32),
            levels=np.zeros(genes, np.float32),
            means=np.zeros(genes, np.float32),
            variances=np.zeros(genes, np.float32),
            outlines=np.zeros((len(starts), len(folds.lacking), len(FIELDS), TILE), np.float32),
            sums=np.empty((genes, shared), np.float32),
            slacks=np.empty((genes, 3, shared), np.float32),
            spans=spans,
            tile_spans=np.column_stack(
                [np.minimum.reduceat(spans[:, 0], starts), np.maximum.reduceat(spans[:, 1], starts)]
            ),
            is_faint=np.logical_and.reduceat(is_faint[columns], starts),
            prices=tuple(np.minimum(prices, _HUGE).clip(_TINY).astype(np.float32)),
        )
        for at in _in_runs(len(columns), slots):
            self._describe(screen, at)
        screen.tiles[:] = screen.by_gene.reshape(-1, TILE, slots).transpose(0, 2, 1)
        return screen

    def _describe(self, screen: Screen, at: slice) -> None:
        """Fill in the screen's tables for some of its genes."""
        folds, weights, columns = self._folds, self._weights, screen.columns[at]
        signs, costs, shared = folds.signs, folds.costs / folds.unit, screen.sums.shape[1]
        exact = screen.exact[at] = self._X.take(columns, axis=1).T
        values = (self._complete.take(columns, axis=1).T - self._floor) / self._unit
        screen.by_gene[at, folds.slots] = values * signs
        levels = screen.levels[at] = (values @ weights / weights.sum()).astype(np.float32)
        residuals = values - levels[:, None]
        screen.variances[at] = residuals**2 @ weights / weights.sum()
        slacks = np.tile(folds.rounding * (values @ costs.max(axis=0)), (len(costs), 1))
        if self._genes.fills.size:
            slacks += self._drifts(columns, np.isnan(exact))
        screen.slacks[at, 2] = slacks[:shared].T
        screen.sums[at] = values @ (signs * weights * (costs[:shared] > 0)).T
        screen.means[at] = values @ (signs * weights) / weights.sum()

        trained = (costs[folds.starts[:-1]] > 0) * weights
        trained[: shared > 0] = weights
        outlines = np.empty((len(folds.lacking), len(FIELDS), len(columns)))
        is_above = (exact != self._floor).astype(float).T
        outlines[:, pair_screen.SUM] = (trained * signs) @ values.T
        outlines[:, pair_screen.RIGHT_FIRST] = (trained * (signs > 0)) @ is_above
        outlines[:, pair_screen.RIGHT_SECOND] = (trained * (signs < 0)) @ is_above
        held_out = (costs[:shared] == 0) * weights
        for place, field in enumerate((pair_screen.SLACK_FIRST, pair_screen.SLACK_SECOND)):
            outlines[:, field] = slacks[folds.starts[:-1]]
            if shared:
                lost = held_out @ np.maximum((signs if place else -signs) * residuals, 0).T
                lost += slacks[:shared]
                screen.slacks[at, place], outlines[0, field] = lost.T, lost.max(axis=0)
        tiles, places = np.divmod(np.arange(at.start, at.stop), TILE)
        screen.outlines[tiles, :, :, places] = outlines.transpose(2, 0, 1)

    def _drifts(self, columns: Indices, is_missing: Mask) -> Floats:
        """Folds x genes: the most that a fold's own fill value adds to a sum of differences."""
        costs, is_positive = self._folds.costs / self._folds.unit, self._folds.signs > 0
        gaps = is_missing.T.astype(float)
        moved = np.maximum((costs * is_positive) @ gaps, (costs * ~is_positive) @ gaps)
        distances = self._genes.fills.take(columns, axis=1) - self._common_fills[columns]
        return moved * np.abs(distances) * self._genes.usable.take(columns, axis=1) / self._unit


def _in_runs(genes: int, samples: int) -> list[slice]:
    step = _VALUES_AT_ONCE // samples + 1
    return [slice(start, min(start + step, genes)) for start in range(0, genes, step)]


def _merits(X: Floats, signs: Floats, weights: Floats) -> Floats:
    """Roughly how well each gene tells the classes apart. No result depends on it."""
    contrast = weights * (signs - weights @ signs / weights.sum())
    variances = np.einsum("ij,ij->j", X, X) / len(X) - X.mean(axis=0) ** 2
    return (contrast @ X) ** 2 / np.maximum(variances, _TINY)


def _in_families(signs: Floats, costs: Floats) -> tuple[Indices, Folds]:
    """The folds' order, and the folds in that order. Samples are of one part if the same single
    folds hold them out."""
    unit = float(costs.max())
    weights = costs.min(axis=0, where=costs > 0, initial=np.inf) / unit
    weights = np.nan_to_num(weights, posinf=0).astype(np.float32)
    is_held = (costs == 0) & (weights > 0)
    shares = is_held @ weights / weights.sum()
    for is_single in (
        shares >= 0,
        (shares == 0) | (shares > _SMALL_SHARE),
        shares == 0,
        shares < 0,
    ):
        if is_single.sum() <= _MOST_SINGLES and (~is_single).sum() != 1:
            bits = 1 << np.arange(is_single.sum())
            codes, part_of = np.unique(bits @ is_held[is_single], return_inverse=True)
            patterns = codes[:, None] & bits > 0
            if (patterns.sum(axis=0) <= 2).all():
                break
    order, shared = np.argsort(is_single, kind="stable"), int((~is_single).sum())
    costs, is_held = costs[order], is_held[order]
    starts = np.unique(np.append(0, np.arange(shared, len(costs) + 1)))
    lacking = np.full((len(starts) - 1, 2), len(patterns))
    for row, pattern in zip(lacking[bool(shared) :], patterns.T, strict=True):
        row[: pattern.sum()] = np.flatnonzero(pattern)

    sizes = np.bincount(part_of)
    parts = np.append(0, np.cumsum(-(-sizes // UNROLL) * UNROLL))
    places = np.argsort(np.argsort(part_of, kind="stable"))
    slots = places + (parts[1:] - np.diff(parts) - np.cumsum(sizes) + sizes)[part_of]
    by_slot = np.zeros(parts[-1], np.float32)
    slot_weights = np.zeros((parts[-1] + 1, shared), np.float32)
    by_slot[slots], slot_weights[slots] = weights, (~is_held[:shared] * weights).T
    trained = (~is_held @ weights.astype(float)).astype(np.float32)
    family_weights = trained[starts[:-1]]
    family_weights[: shared > 0] = weights.sum()
    held = is_held[: starts[1]] @ np.column_stack([weights * (signs < 0), weights * (signs > 0)])
    return order, Folds(
        signs=signs,
        costs=costs,
        starts=starts,
        lacking=lacking,
        parts=parts,
        slots=slots,
        weights=by_slot,
        slot_weights=slot_weights,
        family_weights=family_weights,
        held_out=np.ascontiguousarray(held[:shared].T),
        held_range=np.array([held.min(axis=0), held.max(axis=0)], np.float32),
        trained=trained,
        unit=unit,
        rounding=(len(by_slot) + _BOUND_STEPS) * _SINGLE,
    )
