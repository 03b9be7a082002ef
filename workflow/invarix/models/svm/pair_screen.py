"""Float32 screens that rule out nearly all gene pairs, for both norms and every fold at once.

A pair's gain is how far its objective lies below that of the empty model: the most, over slopes a,
of `sum(cost * min(1, a z)) - penalty(a)`. Divide the samples in any way into a low and a high
group. With S the weighted sum of all z, s that of the low group and M the weight of the high one,
the first term is at most `min(a S, M + a s)`: these are two feasible points of the dual. The bound
is nearly exact if the groups part at the right z, the cut. The steps:

1. For each pair whose genes' spans meet, guess the cut from the two genes' levels and spreads, and
   find M and s in one pass over the samples. Bound the gain once for each family of folds. What a
   fold's held-out samples can take from the loss is bounded gene by gene.
2. Bound the survivors' gain in the same way fold by fold, which needs no pass over the samples.
3. For those still left, find the cut by bisection, and take each fold's own M and s.
4. Solve the last few exactly, with `pair_fit`.

A gene's slack covers float32's rounding, and how far a fold's fill value lies from the pooled one.
"""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices, Mask
from invarix.compiled import kernel, lean_kernel, simd_kernel
from invarix.models.svm.fold_data import FoldGenes
from invarix.models.svm.pair_fit import L1, L2, OBJECTIVE, SLOPE, TIE, try_pair

Single: TypeAlias = np.float32
Singles: TypeAlias = NDArray[np.float32]
ByNorm: TypeAlias = tuple[Single, Single]
TILE = 128  # genes that are screened against one gene at a time
UNROLL = 4  # each part is padded to a multiple of this, with samples of no weight
# A gene's outline in a family: its weighted sum; what a fold can add to a pair's sums, with the
# gene first and with it second; and likewise the weight of the samples that it can order rightly.
SUM, SLACK_FIRST, SLACK_SECOND, RIGHT_FIRST, RIGHT_SECOND = FIELDS = range(5)
_BISECTIONS = 7
_ZERO, _HALF, _ONE, _TWO, _TINY = map(np.float32, (0, 0.5, 1, 2, 1e-30))
_FORWARD, _REVERSE, _BOTH = map(np.float32, (1, 2, 3))


class Folds(NamedTuple):
    """The folds, family by family. A family of several folds trains on all the parts.

    Any other is one fold, which lacks up to two parts. Singles are in units of the highest cost.
    """

    signs: Floats
    costs: Floats  # folds x samples
    starts: Indices  # each family's first fold, and then the number of folds
    lacking: Indices  # families x 2 parts; the part after the last is empty
    parts: Indices  # each part's first slot, and then the number of slots
    slots: Indices  # each sample's place in the screens
    weights: Singles  # per slot: the least cost in any fold that trains on it
    slot_weights: Singles  # slots x the folds of the first family: zero where it is held out
    family_weights: Singles
    held_out: Singles  # classes x the same folds: the weight that each holds out
    held_range: Singles  # the least and the most of that x classes
    trained: Singles  # per fold: the weight of the training samples
    unit: float
    rounding: float  # the relative error that a float32 bound can have


class Screen(NamedTuple):
    """The genes in search order. Singles are values in a common unit, times their sample's sign."""

    columns: Indices  # each one's place in the matrix
    exact: Floats  # genes x samples
    by_gene: Singles  # genes x slots
    tiles: Singles  # tiles x slots x TILE
    levels: Singles  # each gene's mean
    means: Singles  # of its signed values
    variances: Singles
    outlines: Singles  # tiles x families x fields x TILE
    sums: Singles  # genes x the folds of the first family
    slacks: Singles  # genes x (first, second, without held-out samples) x the same folds
    spans: Floats  # genes x (lowest, highest): two genes whose spans lie apart cannot win
    tile_spans: Floats
    is_faint: Mask  # per tile: no pair of genes from faint tiles can win
    prices: ByNorm  # the penalty at a slope of 1


class Cuts(NamedTuple):
    """Where the groups should part. No result depends on it."""

    low_share: Single  # of the weight, in the low group
    # The cut is twice the mean of z. Its size is limited by the sum of these multiples of the
    # pair's standard deviation, and of the distance between its levels.
    per_spread: Single
    per_distance: Single


class Room(NamedTuple):
    """The arrays that one search works in."""

    by_fold: Singles  # norms x folds: the gain that a pair needs
    by_family: Singles
    distances: Singles  # per gene of a tile, between its level and the home gene's
    cuts: Singles
    lows: Singles  # parts, an empty one and their total x (low weights, low sums) of a tile
    passed: Singles  # per gene of a tile: the orders in which its pair survives
    z: Singles  # per slot, and one more
    rows: Indices
    fold_lows: Singles  # per fold of the first family
    fold_sums: Singles
    marks: Singles
    exact_z: Floats

    @classmethod
    def of(cls, screen: Screen, folds: Folds) -> Self:
        def singles(*shape: int) -> Singles:
            return np.zeros(shape, np.float32)

        slots, shared = len(folds.weights), screen.sums.shape[1]
        return cls(
            by_fold=singles(2, len(folds.costs)),
            by_family=singles(2, len(folds.lacking)),
            distances=singles(TILE),
            cuts=singles(TILE),
            lows=singles(len(folds.parts) + 1, 2 * TILE),
            passed=singles(TILE),
            z=singles(slots + 1),
            rows=np.zeros(slots + UNROLL, np.intp),
            fold_lows=singles(shared),
            fold_sums=singles(shared),
            marks=singles(shared),
            exact_z=np.zeros(len(folds.signs)),
        )


@simd_kernel
def _reaches(
    S: Single, M: Single, s: Single, right: Single, prices: ByNorm, needed: ByNorm
) -> Single:
    """1 if `min(a S, M + a s, right) - penalty(a)` can be as much as either norm needs, or else 0.

    Flags are Singles throughout, since a wider type would halve the width of the vector loops.
    """
    S, M, rise, per_square = max(S, _ZERO), max(M, _ZERO), max(s, _ZERO), _HALF / prices[L2]
    kink = min(M / (max(S - s, _ZERO) + _TINY), right / (S + _TINY))
    end = max(right - M, _ZERO) / (rise + _TINY)
    a1 = max(kink, end) if s > prices[L1] else kink
    a2 = min(max(kink, min(end, rise * per_square)), S * per_square)
    l1_gain = min(a1 * S, M + a1 * rise) - prices[L1] * a1
    l2_gain = min(a2 * S, M + a2 * rise) - prices[L2] * a2 * a2
    return _ONE if (l1_gain >= needed[L1]) | (l2_gain >= needed[L2]) else _ZERO


@kernel
def _needed_gains(folds: Folds, best: Floats, by_fold: Singles, by_family: Singles) -> None:
    """Norms x folds, and norms x families: what a pair must gain to beat the best so far."""
    for norm in range(2):
        for family in range(len(folds.lacking)):
            by_family[norm, family] = np.inf
            for f in range(folds.starts[family], folds.starts[family + 1]):
                bar = best[f, norm, OBJECTIVE] * (1 + TIE) if best[f, norm, SLOPE] else -np.inf
                gain = folds.trained[f] - bar / folds.unit - folds.rounding * len(folds.signs)
                by_fold[norm, f] = gain if gain > 0 else -np.inf  # the bounds can be below zero
                by_family[norm, family] = min(by_family[norm, family], by_fold[norm, f])


@simd_kernel
def _guess_cuts(screen: Screen, gene: int, tile: int, cuts: Cuts, room: Room) -> None:
    level, levels, distances = screen.levels[gene], screen.levels[tile * TILE :], room.distances
    variance, variances, out = screen.variances[gene], screen.variances[tile * TILE :], room.cuts
    mean, means = screen.means[gene], screen.means[tile * TILE :]
    for j in range(TILE):
        distances[j] = level - levels[j]
    for j in range(TILE):
        most = cuts.per_spread * np.sqrt(variance + variances[j])
        most += cuts.per_distance * abs(distances[j])
        out[j] = max(min(_TWO * (mean - means[j]), most), -most)


@simd_kernel
def _low_groups(gene: Singles, tile: Singles, folds: Folds, cuts: Singles, lows: Singles) -> None:
    """Each part's low weight and low sum, of a gene against a tile; the last row is their total."""
    weights, parts = folds.weights, folds.parts
    for j in range(2 * TILE):
        lows[len(parts), j] = 0
    for part in range(len(parts) - 1):
        for j in range(2 * TILE):
            lows[part, j] = 0
        for i in range(np.uintp(parts[part]), np.uintp(parts[part + 1]), np.uintp(UNROLL)):
            i1, i2, i3 = i + np.uintp(1), i + np.uintp(2), i + np.uintp(3)
            x0, x1, x2, x3 = gene[i], gene[i1], gene[i2], gene[i3]
            w0, w1, w2, w3 = weights[i], weights[i1], weights[i2], weights[i3]
            for j in range(TILE):
                z0, z1, cut = x0 - tile[i, j], x1 - tile[i1, j], cuts[j]
                z2, z3 = x2 - tile[i2, j], x3 - tile[i3, j]
                c0, c1 = w0 if z0 <= cut else _ZERO, w1 if z1 <= cut else _ZERO
                c2, c3 = w2 if z2 <= cut else _ZERO, w3 if z3 <= cut else _ZERO
                lows[part, j] += c0 + c1 + c2 + c3
                lows[part, TILE + j] += c0 * z0 + c1 * z1 + c2 * z2 + c3 * z3
        for j in range(2 * TILE):
            lows[len(parts), j] += lows[part, j]


@simd_kernel
def _credited(
    S: Single, M: Single, s: Single, distance: Single, held: Single
) -> tuple[Single, Single]:
    """S and M, less the gain that held-out samples take along if the genes' levels favour them."""
    M, P = max(M, _ZERO), max(S - s, _ZERO)
    share = min(held, M) * min(distance * M, P) / (M * P + _TINY)
    return S - share * P, M - share * M


@simd_kernel
def _bound_family(
    own: Singles, others: Singles, folds: Folds, prices: ByNorm, needed: ByNorm, room: Room
) -> Single:
    """Step 1 for the family of several folds. Returns more than zero if any pair passes."""
    lows, distances, passed, passes = room.lows, room.distances, room.passed, _ZERO
    weight, held, last = folds.family_weights[0], folds.held_range, len(lows) - 1
    least_negative, least_positive = held[0, 0], held[0, 1]
    most_negative, most_positive = held[1, 0], held[1, 1]
    total, first, second = own[SUM], own[SLACK_FIRST], own[SLACK_SECOND]
    right_first, right_second = own[RIGHT_FIRST], own[RIGHT_SECOND]
    for j in range(TILE):
        low, s, S = lows[last, j], lows[last, TILE + j], total - others[SUM, j]
        is_above, distance = distances[j] > _ZERO, abs(distances[j])
        held_back = least_positive if is_above else least_negative
        own_S, M = _credited(S, weight - low, s, distance, held_back)
        slack = first + others[SLACK_SECOND, j]
        slack += distance * (most_negative if is_above else most_positive)
        right = min(right_first + others[RIGHT_SECOND, j], weight)
        forward = _reaches(own_S + slack, M, s + slack, right, prices, needed)
        held_back = least_negative if is_above else least_positive
        own_S, M = _credited(-S, low, s - S, distance, held_back)
        slack = second + others[SLACK_FIRST, j]
        slack += distance * (most_positive if is_above else most_negative)
        right = min(right_second + others[RIGHT_FIRST, j], weight)
        reverse = _reaches(own_S + slack, M, s - S + slack, right, prices, needed)
        passed[j] = flags = _FORWARD * forward + _REVERSE * reverse
        passes += flags
    return passes


@simd_kernel
def _bound_single(
    own: Singles,
    others: Singles,
    folds: Folds,
    family: int,
    prices: ByNorm,
    needed: ByNorm,
    room: Room,
) -> Single:
    """Step 1 for a family of one fold, where an order with a sum below zero can hardly gain."""
    lows, passed, passes, weight = room.lows, room.passed, _ZERO, folds.family_weights[family]
    last, one, other = len(lows) - 1, folds.lacking[family, 0], folds.lacking[family, 1]
    total, own_slack = own[SUM], own[SLACK_FIRST]
    right_first, right_second = own[RIGHT_FIRST], own[RIGHT_SECOND]
    least_sum = min(
        prices[L1] * weight / max(weight - needed[L1], _TINY),
        _TWO * np.sqrt(max(needed[L2], _ZERO) * prices[L2]),
    )
    for j in range(TILE):
        low = lows[last, j] - lows[one, j] - lows[other, j]
        s = lows[last, TILE + j] - lows[one, TILE + j] - lows[other, TILE + j]
        S, slack = total - others[SUM, j], own_slack + others[SLACK_FIRST, j]
        forward = right_first + others[RIGHT_SECOND, j]
        reverse = right_second + others[RIGHT_FIRST, j]
        is_forward = S > _ZERO
        M, s = weight - low if is_forward else low, s if is_forward else s - S
        right = min(forward if is_forward else reverse, weight)
        flags = _reaches(abs(S) + slack, M, s + slack, right, prices, needed)
        flags *= _FORWARD if is_forward else _REVERSE
        passed[j] = flags = _BOTH if slack - abs(S) >= least_sum else flags
        passes += flags
    return passes


@simd_kernel
def _bound_folds(
    screen: Screen, folds: Folds, u: int, v: int, M: Single, s: Single, needed: Singles
) -> Single:
    """Step 2: how many folds of the first family the pair could win."""
    sums, slacks, prices, passes = screen.sums, screen.slacks, screen.prices, _ZERO
    distance = screen.levels[u] - screen.levels[v]
    wrong_side, weight = folds.held_out[0 if distance > _ZERO else 1], folds.family_weights[0]
    for f in range(len(wrong_side)):
        S = sums[u, f] - sums[v, f] + slacks[u, 2, f] + slacks[v, 2, f]
        own = s + slacks[u, 0, f] + slacks[v, 1, f] + abs(distance) * wrong_side[f]
        passes += _reaches(S, M, own, weight, prices, (needed[L1, f], needed[L2, f]))
    return passes


@simd_kernel
def _mark_folds(
    screen: Screen, folds: Folds, u: int, v: int, low_share: Single, room: Room
) -> Single:
    """Step 3: mark the folds of the first family that the pair could win, and count them."""
    first, second, weights, costs = (
        screen.by_gene[u],
        screen.by_gene[v],
        folds.weights,
        folds.slot_weights,
    )
    z, rows, low, s, marks = room.z, room.rows, room.fold_lows, room.fold_sums, room.marks
    slots, target, total = len(weights), low_share * folds.family_weights[0], _ZERO
    for i in range(slots):
        z[i] = first[i] - second[i]
        total += weights[i] * abs(z[i])
    cut, step = _ZERO, total / folds.family_weights[0]
    for _ in range(_BISECTIONS):
        weight = _ZERO
        for i in range(slots):
            own = weights[i]
            weight += own if z[i] <= cut + step else _ZERO
        cut, step = cut + step if weight <= target else cut, step * _HALF
    count = np.uintp(0)
    for i in range(slots):
        rows[count] = i
        count += np.uintp(z[i] <= cut)
    for k in range(UNROLL):
        rows[np.intp(count) + k] = slots  # which has no cost
    for f in range(len(low)):
        low[f] = s[f] = 0
    for k in range(0, np.intp(count), UNROLL):
        i0, i1, i2, i3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        z0, z1, z2, z3 = z[i0], z[i1], z[i2], z[i3]
        for f in range(len(low)):
            c0, c1, c2, c3 = costs[i0, f], costs[i1, f], costs[i2, f], costs[i3, f]
            low[f] += c0 + c1 + c2 + c3
            s[f] += c0 * z0 + c1 * z1 + c2 * z2 + c3 * z3
    sums, slacks, prices = screen.sums, screen.slacks, screen.prices
    trained, needed, passes = folds.trained, room.by_fold, _ZERO
    for f in range(len(low)):
        slack = slacks[u, 2, f] + slacks[v, 2, f]
        S, weight, bar = sums[u, f] - sums[v, f] + slack, trained[f], (needed[L1, f], needed[L2, f])
        marks[f] = mark = _reaches(S, weight - low[f], s[f] + slack, weight, prices, bar)
        passes += mark
    return passes


@kernel
def _solve(
    screen: Screen, folds: Folds, genes: FoldGenes, u: int, v: int, f: int, z: Floats, best: Floats
) -> None:
    """Step 4."""
    (usable, fills), first, second = genes, screen.columns[u], screen.columns[v]
    if usable[f, first] and usable[f, second]:
        filled = (fills[f, first], fills[f, second]) if fills.size else (0.0, 0.0)
        values = screen.exact[u], screen.exact[v]
        try_pair(values, (first, second), filled, folds.signs, folds.costs[f], z, best[f])


@kernel
def _apart(one: Floats, other: Floats) -> bool:
    return one[1] < other[0] or other[1] < one[0]


@lean_kernel
def search_tile(
    screen: Screen,
    folds: Folds,
    genes: FoldGenes,
    cuts: Cuts,
    home: int,
    room: Room,
    best: Floats,
) -> None:
    """Improve `best`, folds x norms x fields, with the pairs of a gene of `home` and a later one.

    Fits of slope zero are left as they are. The search is quick if the genes' spans rise.
    """
    size, prices, lows, passed = len(screen.columns), screen.prices, room.lows, room.passed
    for tile in range(home, len(screen.tiles)):
        span = screen.tile_spans[tile]
        if (screen.is_faint[home] and screen.is_faint[tile]) or _apart(
            screen.tile_spans[home], span
        ):
            continue
        _needed_gains(folds, best, room.by_fold, room.by_family)
        for gene in range(home * TILE, min((home + 1) * TILE, size)):
            if _apart(screen.spans[gene], span):
                continue
            _guess_cuts(screen, gene, tile, cuts, room)
            _low_groups(screen.by_gene[gene], screen.tiles[tile], folds, room.cuts, lows)
            for family in range(len(folds.lacking)):
                own, others = (
                    screen.outlines[home, family, :, gene % TILE],
                    screen.outlines[tile, family],
                )
                needed = room.by_family[L1, family], room.by_family[L2, family]
                start, stop = folds.starts[family], folds.starts[family + 1]
                is_shared = stop - start > 1
                if is_shared:
                    passes = _bound_family(own, others, folds, prices, needed, room)
                else:
                    passes = _bound_single(own, others, folds, family, prices, needed, room)
                for j in range(TILE if passes else 0):
                    other = tile * TILE + j
                    for way in range(2 if passed[j] and gene < other < size else 0):
                        u, v = (other, gene) if way else (gene, other)
                        if passed[j] == (_FORWARD if way else _REVERSE):
                            continue
                        if not is_shared:
                            _solve(screen, folds, genes, u, v, start, room.exact_z, best)
                            continue
                        M, s = lows[-1, j], lows[-1, TILE + j]
                        if way:
                            s -= own[SUM] - others[SUM, j]
                        else:
                            M = folds.family_weights[0] - M
                        if not _bound_folds(screen, folds, u, v, M, s, room.by_fold):
                            continue
                        if _mark_folds(screen, folds, u, v, cuts.low_share, room):
                            for f in range(stop):
                                if room.marks[f]:
                                    _solve(screen, folds, genes, u, v, f, room.exact_z, best)
