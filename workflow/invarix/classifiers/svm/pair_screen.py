"""Float32 screens that rule out nearly every gene pair before any is solved.

A pair's gain is how far it lowers the objective of the empty model. With M the weight of the
samples that it orders rightly, P their summed differences and N those of the others, the gain is
at most the best of `min(a (P - N), M - a N) - penalty(a)`. The first screen bounds M, P and N for
all folds at once, the second takes them fold by fold, and what is left is solved in float64.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.classifiers.svm.pair_objective import OBJECTIVE, TIE, keep_better, minimise_pair
from invarix.compiled import kernel, simd_kernel

Singles: TypeAlias = NDArray[np.float32]
TILE = 128  # genes per tile, and pairs per batch of the second screen
UNROLL = 4  # samples are padded to a multiple of this
_ZERO, _HALF, _ONE, _TWO, _TINY = map(np.float32, (0, 0.5, 1, 2, 1e-30))


class Screen(NamedTuple):
    """Values times their sample's sign, with genes in search order."""

    exact: Floats  # genes x samples
    genes: Indices  # each one's column in the matrix
    costs: Floats  # folds x samples
    squared: bool  # the l2 penalty
    tiles: Singles  # tiles x (samples x TILE), divided by `unit`
    by_gene: Singles  # the same, as genes x samples
    unit: float
    weights: Singles  # each sample's least cost in any fold that trains on it
    sums: Singles  # per gene, weighted
    errors: Singles  # per gene, the most that rounding can add to a weighted sum
    held_out: Indices  # all rows, then the rows that each fold leaves out
    held_out_starts: Indices
    fold_weights: Floats  # of each fold's training rows
    most_held_out: float  # the greatest weight that any fold leaves out


@simd_kernel
def _gain_bound(
    right: np.float32, P: np.float32, N: np.float32, squared: bool, price: np.float32
) -> np.float32:
    a = right / (P + _TINY)
    lead = max(P - N, _ZERO)
    capped = min(a, lead * _HALF / price)
    return capped * (lead - price * capped) if squared else a * (lead - price)


@simd_kernel
def _least_kept(
    weight: np.float32, total: np.float32, squares: np.float32, removed: np.float32
) -> np.float32:
    """What must remain of a sum of positive terms when the heaviest `removed` weight is taken."""
    share = min(removed / (weight + _TINY), _ONE)
    spread = max(weight * squares - total * total, _ZERO)
    return max(total * (_ONE - share) - np.sqrt(share * (_ONE - share) * spread), _ZERO)


@simd_kernel
def _accumulate(gene: Singles, tile: Singles, weights: Singles, sums: Singles) -> None:
    """M, P, the positive differences' squares, and all squares, of one gene against a tile."""
    for k in range(4):
        for j in range(TILE):
            sums[k * TILE + j] = 0
    for block in range(len(weights) // UNROLL):
        i = block * UNROLL
        x0, x1, x2, x3 = gene[i], gene[i + 1], gene[i + 2], gene[i + 3]
        w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        rows = tile[i * TILE :]
        for j in range(TILE):
            z0, z1 = x0 - rows[j], x1 - rows[TILE + j]
            z2, z3 = x2 - rows[2 * TILE + j], x3 - rows[3 * TILE + j]
            c0, c1 = w0 if z0 > _ZERO else _ZERO, w1 if z1 > _ZERO else _ZERO
            c2, c3 = w2 if z2 > _ZERO else _ZERO, w3 if z3 > _ZERO else _ZERO
            s0, s1, s2, s3 = z0 * z0, z1 * z1, z2 * z2, z3 * z3
            sums[j] += c0 + c1 + c2 + c3
            sums[TILE + j] += c0 * z0 + c1 * z1 + c2 * z2 + c3 * z3
            sums[2 * TILE + j] += c0 * s0 + c1 * s1 + c2 * s2 + c3 * s3
            sums[3 * TILE + j] += w0 * s0 + w1 * s1 + w2 * s2 + w3 * s3


@simd_kernel
def _bound_all_folds(
    sums: Singles,
    differences: Singles,
    errors: Singles,
    own: Singles,
    squared: bool,
    gains: Singles,
) -> None:
    """Upper bounds on any fold's gain, for both orders of each pair."""
    own_sum, own_error, weight, removed, price, rounding = (
        own[0], own[1], own[2], own[3], own[4], own[5],
    )  # fmt: skip
    for j in range(TILE):
        M, P = sums[j], sums[TILE + j]
        N = max(P - (own_sum - differences[j]), _ZERO)
        error = own_error + errors[j] + rounding * (P + N)
        spare, spare_squares = rounding * weight, rounding * sums[3 * TILE + j] + _TINY
        positive_squares = sums[2 * TILE + j] + spare_squares
        negative_squares = sums[3 * TILE + j] - sums[2 * TILE + j] + spare_squares
        right, wrong = M + spare, weight - M + spare
        kept = _least_kept(wrong, max(N - error, _ZERO), negative_squares, removed)
        gains[j] = _gain_bound(right, P + error, max(kept - error, _ZERO), squared, price)
        kept = _least_kept(right, max(P - error, _ZERO), positive_squares, removed)
        gains[TILE + j] = _gain_bound(wrong, N + error, max(kept - error, _ZERO), squared, price)


@simd_kernel
def _subtract_rows(differences: Singles, weights: Singles, rows: Indices, sums: Singles) -> None:
    for row in rows:
        weight, values = weights[row], differences[row * TILE :]
        for j in range(TILE):
            z = values[j]
            right = weight if z > _ZERO else _ZERO
            sums[j] -= right
            sums[TILE + j] -= right * z
            sums[2 * TILE + j] -= (right - weight) * z


@simd_kernel
def _bound_fold(
    sums: Singles, errors: Singles, own: Singles, squared: bool, needed: np.float32, gains: Singles
) -> int:
    spare, price, passed = own[2] * own[5], own[4], 0
    for j in range(TILE):
        P, N = sums[TILE + j] + errors[j], max(sums[2 * TILE + j] - errors[j], _ZERO)
        gains[j] = _gain_bound(sums[j] + spare, P, N, squared, price)
        passed += gains[j] >= needed
    return passed


@kernel
def _needed_gain(screen: Screen, best: Floats, fold: int) -> float:
    return screen.fold_weights[fold] - best[fold, OBJECTIVE] * (1 + TIE)


@kernel
def _least_needed(screen: Screen, best: Floats) -> float:
    needed = np.inf
    for fold in range(len(best)):
        needed = min(needed, _needed_gain(screen, best, fold))
    return needed


@kernel
def _finish_batch(
    screen: Screen, pairs: Indices, own: Singles, differences: Singles, best: Floats
) -> None:
    """Screen a batch of pairs fold by fold, and solve those that could still win."""
    by_gene, weights, exact, costs = screen.by_gene, screen.weights, screen.exact, screen.costs
    errors, gains = np.zeros(TILE, np.float32), np.zeros(TILE, np.float32)
    totals, sums = np.zeros(3 * TILE, np.float32), np.zeros(3 * TILE, np.float32)
    for j in range(len(pairs)):
        first, second = pairs[j, 0], pairs[j, 1]
        for i in range(len(weights)):
            differences[i * TILE + j] = by_gene[first, i] - by_gene[second, i]
    _subtract_rows(differences, weights, screen.held_out[: screen.held_out_starts[0]], totals)
    for j in range(len(pairs)):
        errors[j] = screen.errors[pairs[j, 0]] + screen.errors[pairs[j, 1]]
        errors[j] -= own[5] * (totals[TILE + j] + totals[2 * TILE + j])
    for fold in range(len(best)):
        for j in range(3 * TILE):
            sums[j] = -totals[j]
        rows = screen.held_out[screen.held_out_starts[fold] : screen.held_out_starts[fold + 1]]
        _subtract_rows(differences, weights, rows, sums)
        needed = np.float32(_needed_gain(screen, best, fold))
        if not _bound_fold(sums, errors, own, screen.squared, needed, gains):
            continue
        for j in range(len(pairs)):
            if gains[j] >= needed:
                first, second = pairs[j, 0], pairs[j, 1]
                cutoff = best[fold, OBJECTIVE] * (1 + TIE)
                objective, lower, a = minimise_pair(
                    exact[first], exact[second], costs[fold], screen.squared, cutoff
                )
                if objective <= cutoff:
                    genes = float(screen.genes[first]), float(screen.genes[second])
                    keep_better(best[fold], objective, lower, a, genes[0], genes[1])


@kernel
def search_tile(screen: Screen, home: int, best: Floats) -> None:
    """Improve `best` with the pairs of a gene in tile `home` and a later gene."""
    weights, gene_count = screen.weights, len(screen.genes)
    sums, gains = np.zeros(4 * TILE, np.float32), np.zeros(2 * TILE, np.float32)
    differences = np.zeros(len(weights) * TILE, np.float32)
    own = np.zeros(6, np.float32)
    for weight in weights:
        own[2] += weight
    own[3] = screen.most_held_out * (1 + 1e-6)
    own[4] = min(screen.unit**-2 if screen.squared else 2 / screen.unit, 1e30) * (1 - 1e-6) + 1e-37
    own[5] = (len(weights) + 50) * 1.2e-7
    pairs, count, needed = np.empty((TILE, 2), np.intp), 0, _least_needed(screen, best)
    for tile in range(home, len(screen.tiles)):
        start = tile * TILE
        for gene in range(home * TILE, min((home + 1) * TILE, gene_count)):
            _accumulate(screen.by_gene[gene], screen.tiles[tile], weights, sums)
            own[0], own[1] = screen.sums[gene], screen.errors[gene]
            _bound_all_folds(
                sums, screen.sums[start:], screen.errors[start:], own, screen.squared, gains
            )
            for k in range(2 * TILE):
                other = start + k % TILE
                if gains[k] >= needed and gene < other < gene_count:
                    pairs[count, k // TILE], pairs[count, 1 - k // TILE] = gene, other
                    count += 1
                    if count == TILE:
                        _finish_batch(screen, pairs, own, differences, best)
                        count, needed = 0, _least_needed(screen, best)
    _finish_batch(screen, pairs[:count], own, differences, best)
