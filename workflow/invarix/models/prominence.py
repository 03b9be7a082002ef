"""Choosing genes whose difference between classes is likely to outlast a change of laboratory."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices, Mask
from invarix.preprocess.normalise import relative_ranks

Prominences = NDArray[np.float32]

GENES_PER_SIDE = 150  # raised, and as many lowered, for each class
WEIGHT_POWER = 1.5  # above 1, so that a few strong genes outweigh many that noise put on the list
# Between laboratories, a gene's prominence moves in proportion to 1 + its prominence.
BIAS_VARIANCE = 0.6  # of that movement at prominence 0, in variances of the median gene
PAIR_CANDIDATES = 200
PAIR_POWER = 4
_BLOCK = 1 << 17  # values at a time, to keep the temporaries in the processor's cache


def prominence(X: Floats) -> Prominences:
    """`-log(1 - rank)` among each sample's measured genes; NaN stays NaN.

    It spreads out the well-expressed genes, and presses together those near the noise floor,
    whose order differs most between laboratories.
    """
    result = np.empty(X.shape, np.float32)
    for rows in _blocks(X):
        missing = np.isnan(X[rows])
        ranks = relative_ranks(np.where(missing, np.inf, X[rows]))
        ranks *= (X.shape[1] + 1) / (X.shape[1] + 1 - missing.sum(axis=1, keepdims=True))
        ranks[missing] = np.nan
        result[rows] = -np.log1p(-ranks)
    return result


def _blocks(X: NDArray[np.floating]) -> list[slice]:
    step = max(_BLOCK // X.shape[1], 16)
    return [slice(start, start + step) for start in range(0, len(X), step)]


def class_mean_weights(codes: Indices, studies: Indices, members: Mask) -> Floats:
    """Sets x classes x samples: the weights that give each class's mean in each set of `members`.

    They solve `value = class mean + study effect` by least squares. So classes are compared within
    each study, however unevenly the studies hold them, and the means are the average study's.
    """
    classes, count = codes.max() + 1, codes.max() + studies.max() + 2
    design = np.eye(count)[codes] + np.eye(count)[classes + studies]
    used = design.T * members[:, None, :]
    slight_ridge = np.diag(np.arange(count) >= classes) * 1e-6  # centres the study effects
    return np.linalg.inv(used @ design + slight_ridge)[:, :classes] @ used


def against_the_rest(classes: int) -> Floats:
    """Scores x classes: each score's class, less the average of the others."""
    contrasts = (classes * np.eye(classes) - 1) / (classes - 1)
    return contrasts[1:] if classes == 2 else contrasts


@dataclass(frozen=True)
class Contrasts:
    """Each score's class against the rest, gene by gene. Every field is scores x genes."""

    differences: Prominences
    midpoints: Prominences
    variances: Prominences  # expected in another laboratory

    @classmethod
    def of_sets(
        cls, values: Prominences, codes: Indices, members: Mask, mean_weights: Floats
    ) -> list[Self]:
        """One for each set of `members`, from a single pass over the values."""
        in_class = members[:, None, :] & (codes == np.arange(codes.max() + 1)[:, None])
        shares = (in_class / in_class.sum(axis=2, keepdims=True)).reshape(-1, len(codes))
        weights = np.vstack([mean_weights.reshape(shares.shape), shares]).astype(np.float32)
        sums = np.zeros((3, len(shares), values.shape[1]), np.float32)
        for rows in _blocks(values):
            sums[:2] += (weights[:, rows] @ values[rows]).reshape(sums[:2].shape)
            sums[2] += weights[len(shares) :, rows] @ np.square(values[rows])
        means, plain_means, squares = sums.reshape(3, *in_class.shape[:2], -1)
        # Around the mean of all studies, so a gene on which they disagree counts as noisy.
        spreads = np.maximum(squares + means * (means - 2 * plain_means), 0)
        return [cls._of_moments(*moments) for moments in zip(means, spreads, strict=True)]

    @classmethod
    def _of_moments(cls, means: Prominences, spreads: Prominences) -> Self:
        signs = against_the_rest(len(means)).astype(np.float32)
        halves = np.abs(signs) / 2
        midpoints, own = halves @ means, halves @ spreads
        middle = own.shape[1] // 2
        typical = np.partition(own, middle, axis=1)[:, [middle]]
        bias = (BIAS_VARIANCE * typical + 1e-5) * np.square(1 + midpoints)
        return cls(signs @ means, midpoints, own + bias)

    def signature(self, max_genes: int | None = None) -> tuple[Indices, Floats]:
        """The genes, and their weights in each score.

        A gene weighs by how far it stands out from those that just missed the list.
        """
        strengths = self.differences / np.sqrt(self.variances)
        listed = min(GENES_PER_SIDE, strengths.shape[1] // 2)
        ends = [_highest(side, listed + 1) for row in strengths for side in (row, -row)]
        in_turn = np.column_stack(ends)
        cuts = np.take_along_axis(strengths, in_turn[-1].reshape(-1, 2), axis=1)
        if strengths.shape[1] <= 2 * GENES_PER_SIDE:  # every gene is listed
            listed, cuts = listed + 1, np.zeros_like(cuts)
        in_turn = in_turn[:listed].ravel()
        genes = in_turn[np.sort(np.unique(in_turn, return_index=True)[1])]
        if max_genes is not None and max_genes < len(genes):
            genes = self._best_together(genes[: max(max_genes, PAIR_CANDIDATES)], max_genes)
        chosen = strengths[:, genes].astype(np.float64)
        excess = chosen - np.clip(chosen, np.minimum(cuts[:, 1:], 0), np.maximum(cuts[:, :1], 0))
        return genes, np.sign(excess) * np.abs(excess) ** WEIGHT_POWER

    def _best_together(self, genes: Indices, count: int) -> Indices:
        """A short signature tells only by its genes overtaking one another. So drop, in rounds,
        the genes that take least part in such pairs, with an equal say for every class."""
        if len(genes) <= count:
            return genes
        merits = self._reversals(genes) ** PAIR_POWER
        kept = np.arange(len(genes))
        while len(kept) > count:
            parts = merits.sum(axis=2)
            worth = (parts / (parts.sum(axis=1, keepdims=True) + 1e-30)).sum(axis=0)
            staying = np.sort(np.argsort(-worth, kind="stable")[: max(count, len(kept) * 7 // 8)])
            kept, merits = kept[staying], merits[:, staying][:, :, staying]
        return genes[kept]

    def _reversals(self, genes: Indices) -> Prominences:
        """Scores x genes x genes: how much likelier one gene is to exceed the other in the class
        than in the rest, in another laboratory."""
        half, middle, variance = (
            self.differences[:, genes] / 2,
            self.midpoints[:, genes],
            self.variances[:, genes],
        )
        scale = 0.85 / np.sqrt(variance[:, :, None] + variance[:, None, :])  # tanh for normal odds

        def lead(levels: Prominences) -> Prominences:
            return np.tanh((levels[:, :, None] - levels[:, None, :]) * scale)

        return np.abs(lead(middle + half) - lead(middle - half)) / 2


def _highest(values: Prominences, count: int) -> Indices:
    """The positions of the `count` highest values, highest first. Ties go to the earlier."""
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
