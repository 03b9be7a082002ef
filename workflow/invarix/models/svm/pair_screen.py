"""The search of gene pairs: float32 screens rule out nearly all, and the rest are solved.

With z the signed differences of its two genes, a pair's objective is the least of
`penalty(a) + sum(cost * max(0, 1 - a z))` over slopes a >= 0. Its gain is how far that lies below
the objective of the empty model. With M the weight of the samples that it orders rightly, P their
summed differences and N those of the others, the gain is at most the best of
`min(a (P - N), M - a N) - penalty(a)`. The steps:

1. Bound M, P and N for all folds at once.
2. Take them fold by fold, and tighten the bound by treating the large differences apart.
3. Solve what is left in float64, by cutting planes (Kelley 1960).
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel, simd_kernel

Singles: TypeAlias = NDArray[np.float32]
TIE = 1e-10  # objectives this close, relatively, are equal, and the lower indices win
# The fields of a fold's best pair, held in one row of floats.
OBJECTIVE, LOWER_BOUND, SLOPE, FIRST, SECOND = range(5)
_STEEPEST = 1e150  # a slope at which only the wrongly ordered samples have a loss
TILE = 128  # genes per tile, and pairs per batch of the second screen
UNROLL = 4  # lists of samples are padded to a multiple of this, with a sample of no weight
STRIDE = TILE + 16  # between a batch's rows; a power of two would crowd them into few cache sets
_ZERO, _HALF, _ONE, _TINY = map(np.float32, (0, 0.5, 1, 1e-30))


class Terms(NamedTuple):
    """The constants of the gain's bound."""

    squared: bool  # the l2 penalty
    price: np.float32  # the penalty at a slope of 1, in the screen's units
    weight: np.float32  # of all samples
    most_held_out: np.float32  # the greatest weight that any fold leaves out
    rounding: np.float32  # the relative error that a float32 sum over the samples can have


class Screen(NamedTuple):
    """Values times their sample's sign, with genes in search order."""

    exact: Floats  # genes x samples
    genes: Indices  # each one's column in the matrix
    costs: Floats  # folds x samples
    terms: Terms
    tiles: Singles  # tiles x samples x TILE, in units of the largest value
    by_gene: Singles  # the same, as genes x samples
    weights: Singles  # each sample's least cost in any fold that trains on it
    sums: Singles  # per gene, weighted
    errors: Singles  # per gene, the most that rounding can add to a weighted sum
    held_out: Indices  # all rows, then the rows that each fold leaves out
    held_out_starts: Indices
    fold_weights: Floats  # of each fold's training rows


@simd_kernel
def _tangent(high: Floats, low: Floats, costs: Floats, a: float) -> tuple[float, float, float]:
    """The hinge loss at `a`, and the line `height - a * descent` that touches it there."""
    loss = height = descent = 0.0
    for i in range(len(costs)):
        z = high[i] - low[i]
        shortfall = 1 - a * z
        cost = costs[i] if shortfall > 0 else 0.0
        loss += cost * shortfall
        height += cost
        descent += cost * z
    return loss, height, descent


@kernel
def minimise_pair(
    high: Floats, low: Floats, costs: Floats, squared: bool, cutoff: float
) -> tuple[float, float, float]:
    """The least objective for z = high - low, a lower bound on it, and its slope a.

    The loss is convex, so two tangents bound it from below; each round replaces one by the tangent
    where they are lowest. Once that bound passes `cutoff`, the objective is given as infinite.
    """
    _, left_height, left_descent = _tangent(high, low, costs, 0.0)
    _, right_height, right_descent = _tangent(high, low, costs, _STEEPEST)
    if left_descent <= (0.0 if squared else 2.0):
        return left_height, left_height, 0.0
    objective = lower = a = np.inf
    for _ in range(len(costs) + 50):
        crossing = (left_height - right_height) / (left_descent - right_descent)
        a = min(max(crossing, right_descent / 2), left_descent / 2) if squared else crossing
        loss = left_height - a * left_descent if a < crossing else right_height - a * right_descent
        lower = (a * a if squared else 2 * a) + loss
        if lower > cutoff:
            return np.inf, lower, a
        a *= 1 + TIE / 100  # past the kink, where rounding leaves no loss
        loss, height, descent = _tangent(high, low, costs, a)
        objective = (a * a if squared else 2 * a) + loss
        if objective <= lower * (1 + TIE / 10):
            break
        if descent > (2 * a if squared else 2.0):
            left_height, left_descent = height, descent
        else:
            right_height, right_descent = height, descent
    return objective, lower, a


@kernel
def keep_better(
    best: Floats, objective: float, lower: float, a: float, first: float, second: float
) -> None:
    earlier = first < best[FIRST] or (first == best[FIRST] and second < best[SECOND])
    if a > 0 and objective < best[OBJECTIVE] * (1 + TIE if earlier else 1 - TIE):
        best[OBJECTIVE], best[LOWER_BOUND], best[SLOPE] = objective, lower, a
        best[FIRST], best[SECOND] = first, second


@simd_kernel
def _gain_bound(M: np.float32, P: np.float32, N: np.float32, terms: Terms) -> np.float32:
    a, price = M / (P + _TINY), terms.price
    lead = max(P - N, _ZERO)
    capped = min(a, lead * _HALF / price)
    return capped * (lead - price * capped) if terms.squared else a * (lead - price)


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
        for j in range(TILE):
            z0, z1 = x0 - tile[i, j], x1 - tile[i + 1, j]
            z2, z3 = x2 - tile[i + 2, j], x3 - tile[i + 3, j]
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
    gene_sum: np.float32,
    gene_error: np.float32,
    tile_sums: Singles,
    tile_errors: Singles,
    terms: Terms,
    needed: np.float32,
    gains: Singles,
) -> int:
    """Bound any fold's gain for both orders of each pair, and count those that reach `needed`."""
    passed = 0
    weight, removed, rounding = terms.weight, terms.most_held_out, terms.rounding
    for j in range(TILE):
        M, P = sums[j], sums[TILE + j]
        N = max(P - (gene_sum - tile_sums[j]), _ZERO)
        error = gene_error + tile_errors[j] + rounding * (P + N)
        spare, spare_squares = rounding * weight, rounding * sums[3 * TILE + j] + _TINY
        positive_squares = sums[2 * TILE + j] + spare_squares
        negative_squares = sums[3 * TILE + j] - sums[2 * TILE + j] + spare_squares
        right, wrong = M + spare, weight - M + spare
        kept = _least_kept(wrong, max(N - error, _ZERO), negative_squares, removed)
        gains[j] = _gain_bound(right, P + error, max(kept - error, _ZERO), terms)
        kept = _least_kept(right, max(P - error, _ZERO), positive_squares, removed)
        gains[TILE + j] = _gain_bound(wrong, N + error, max(kept - error, _ZERO), terms)
        passed += max(gains[j], gains[TILE + j]) >= needed
    return passed


@simd_kernel
def _take_rows(
    differences: Singles, weights: Singles, rows: Indices, cuts: Singles, sums: Singles
) -> None:
    """Take `rows` out of each pair's M, P and P - N, and out of its M and P above the cut."""
    for block in range(len(rows) // UNROLL):
        at = block * UNROLL
        r0, r1, r2, r3 = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        w0, w1, w2, w3 = weights[r0], weights[r1], weights[r2], weights[r3]
        for j in range(TILE):
            z0, z1 = differences[r0, j], differences[r1, j]
            z2, z3, cut = differences[r2, j], differences[r3, j], cuts[j]
            c0, c1 = w0 if z0 > _ZERO else _ZERO, w1 if z1 > _ZERO else _ZERO
            c2, c3 = w2 if z2 > _ZERO else _ZERO, w3 if z3 > _ZERO else _ZERO
            h0, h1 = w0 if z0 > cut else _ZERO, w1 if z1 > cut else _ZERO
            h2, h3 = w2 if z2 > cut else _ZERO, w3 if z3 > cut else _ZERO
            sums[j] -= c0 + c1 + c2 + c3
            sums[TILE + j] -= c0 * z0 + c1 * z1 + c2 * z2 + c3 * z3
            sums[2 * TILE + j] -= w0 * z0 + w1 * z1 + w2 * z2 + w3 * z3
            sums[3 * TILE + j] -= h0 + h1 + h2 + h3
            sums[4 * TILE + j] -= h0 * z0 + h1 * z1 + h2 * z2 + h3 * z3


@simd_kernel
def _bound_fold(
    sums: Singles, errors: Singles, terms: Terms, needed: np.float32, gains: Singles
) -> int:
    spare, passed = terms.weight * terms.rounding, 0
    for j in range(TILE):
        M, P, error = sums[j] + spare, sums[TILE + j], errors[j]
        N = max(P - sums[2 * TILE + j] - error, _ZERO)
        high_M, high_P = sums[3 * TILE + j] + spare, sums[4 * TILE + j]
        low_P = P - high_P + error
        # Either the small differences cancel part of N, or the large ones gain all their weight.
        cancels = low_P <= N
        split = _gain_bound(
            high_M if cancels else M - high_M + spare + spare,
            high_P + error if cancels else low_P,
            N - low_P if cancels else N,
            terms,
        )
        gains[j] = split if cancels else high_M + max(split, _ZERO)
        passed += gains[j] >= needed
    return passed


@kernel
def _needed_gain(weight: float, objective: float) -> np.float32:
    return np.float32(weight - objective * (1 + TIE))


@kernel
def _least_needed(weights: Floats, best: Floats) -> np.float32:
    needed = np.float32(np.inf)
    for fold in range(len(best)):
        needed = min(needed, _needed_gain(weights[fold], best[fold, OBJECTIVE]))
    return needed


@kernel
def _finish_batch(screen: Screen, pairs: Indices, differences: Singles, best: Floats) -> None:
    """Screen a batch of pairs fold by fold, and solve those that could still win."""
    by_gene, weights, exact, costs = screen.by_gene, screen.weights, screen.exact, screen.costs
    errors, cuts = np.zeros(TILE, np.float32), np.zeros(TILE, np.float32)
    totals, sums = np.zeros(5 * TILE, np.float32), np.zeros(5 * TILE, np.float32)
    gains = np.zeros(TILE, np.float32)
    for j in range(len(pairs)):
        first, second = pairs[j, 0], pairs[j, 1]
        for i in range(len(weights)):
            differences[i, j] = by_gene[first, i] - by_gene[second, i]
    everyone = screen.held_out[: screen.held_out_starts[0]]
    _take_rows(differences, weights, everyone, cuts, sums)
    for j in range(len(pairs)):
        cuts[j] = sums[TILE + j] / (sums[j] - _TINY)
        errors[j] = screen.errors[pairs[j, 0]] + screen.errors[pairs[j, 1]]
        errors[j] += 2 * screen.terms.rounding * (sums[2 * TILE + j] - 2 * sums[TILE + j])
    _take_rows(differences, weights, everyone, cuts, totals)
    for fold in range(len(best)):
        for j in range(len(sums)):
            sums[j] = -totals[j]
        rows = screen.held_out[screen.held_out_starts[fold] : screen.held_out_starts[fold + 1]]
        _take_rows(differences, weights, rows, cuts, sums)
        needed = _needed_gain(screen.fold_weights[fold], best[fold, OBJECTIVE])
        if not _bound_fold(sums, errors, screen.terms, needed, gains):
            continue
        for j in range(len(pairs)):
            if gains[j] >= needed:
                first, second = pairs[j, 0], pairs[j, 1]
                cutoff = best[fold, OBJECTIVE] * (1 + TIE)
                objective, lower, a = minimise_pair(
                    exact[first], exact[second], costs[fold], screen.terms.squared, cutoff
                )
                if objective <= cutoff:
                    genes = float(screen.genes[first]), float(screen.genes[second])
                    keep_better(best[fold], objective, lower, a, genes[0], genes[1])


@kernel
def search_tile(screen: Screen, home: int, best: Floats) -> None:
    """Improve `best` with the pairs of a gene in tile `home` and a later gene."""
    weights, gene_count = screen.weights, len(screen.genes)
    sums, gains = np.zeros(4 * TILE, np.float32), np.zeros(2 * TILE, np.float32)
    differences = np.zeros((len(weights), STRIDE), np.float32)
    pairs, count, needed = np.empty((TILE, 2), np.intp), 0, _least_needed(screen.fold_weights, best)
    for tile in range(home, len(screen.tiles)):
        start = tile * TILE
        tile_sums, tile_errors = screen.sums[start:], screen.errors[start:]
        for gene in range(home * TILE, min((home + 1) * TILE, gene_count)):
            _accumulate(screen.by_gene[gene], screen.tiles[tile], weights, sums)
            gene_sum, gene_error = screen.sums[gene], screen.errors[gene]
            if not _bound_all_folds(
                sums, gene_sum, gene_error, tile_sums, tile_errors, screen.terms, needed, gains
            ):
                continue
            for k in range(2 * TILE):
                other = start + k % TILE
                if gains[k] >= needed and gene < other < gene_count:
                    pairs[count, k // TILE], pairs[count, 1 - k // TILE] = gene, other
                    count += 1
                    if count == TILE:
                        _finish_batch(screen, pairs, differences, best)
                        count, needed = 0, _least_needed(screen.fold_weights, best)
    _finish_batch(screen, pairs[:count], differences, best)
