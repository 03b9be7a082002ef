"""Choosing genes whose difference between classes is likely to outlast a change of laboratory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.preprocess.normalise import relative_ranks

Prominences = NDArray[np.float32]

GENES_PER_SIDE = 150  # raised, and as many lowered, for each class
MOST_GENES = 2100  # which more than seven classes share
WEIGHT_POWER = 1.5  # above 1, so that a few strong genes outweigh many that noise put on the list
HALF_SAY = 20  # samples per class at which a study has half the say of a very large one
PAIR_CANDIDATES = 200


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


def _blocks(X: Floats) -> Iterator[slice]:
    """Few enough rows at a time to keep the temporaries in the processor's cache."""
    step = (1 << 17) // X.shape[1] + 1
    return (slice(start, start + step) for start in range(0, len(X), step))


def class_mean_weights(sizes: Floats) -> Floats:
    """Classes x studies x classes: what a sample of each study and class weighs in a class's mean.

    They solve `value = class mean + study effect` by least squares. So classes are compared within
    each study, however unevenly the studies hold them, and the means are the average study's.
    """
    studies, classes = sizes.shape
    design = np.hstack([np.tile(np.eye(classes), (studies, 1)), np.eye(studies).repeat(classes, 0)])
    slight_ridge = np.diag(np.arange(classes + studies) >= classes) * 1e-6  # centres the effects
    inverse = np.linalg.inv(design.T * sizes.ravel() @ design + slight_ridge)
    return (inverse[:classes] @ design.T).reshape(classes, studies, classes)


@cache
def against_the_rest(classes: int) -> Floats:
    """Scores x classes: each score's class, less the average of the others."""
    contrasts = (classes * np.eye(classes) - 1) / (classes - 1)
    return contrasts[1:] if classes == 2 else contrasts


@dataclass(frozen=True)
class Contrasts:
    """Each score's class against the rest, gene by gene."""

    means: Prominences  # classes x genes; the other fields are scores x genes
    variances: Prominences  # expected in another laboratory
    strengths: Prominences  # differences, in standard deviations

    @classmethod
    def of(cls, sizes: Floats, sums: Prominences, squares: Prominences) -> Self:
        """From the samples' number, and their values' sums, by study and class."""
        held = sizes.any(axis=1)
        if held.sum() > 1:
            return cls._of_studies(sizes[held], sums[held], squares[held])
        study = held.argmax()
        counts = sizes[study, :, None].astype(np.float32)
        means = sums[study] / counts
        return cls._of_moments(means, squares[study] / counts - np.square(means))

    @classmethod
    def _of_moments(
        cls, means: Prominences, spreads: Prominences, between: Floats | int = 0
    ) -> Self:
        signs = against_the_rest(len(means)).astype(np.float32)
        halves = np.abs(signs) / 2
        own = np.maximum(halves @ spreads, 0)
        middle = own.shape[1] // 2
        typical = np.partition(own, middle, axis=1)[:, [middle]]
        # Another laboratory moves a gene in proportion to 1 + its prominence.
        variances = own + between + (typical + 1e-5) * np.square(1 + halves @ means)
        return cls(means, variances, signs @ means / np.sqrt(variances))

    @classmethod
    def _of_studies(cls, sizes: Floats, sums: Prominences, squares: Prominences) -> Self:
        """Average the studies' own strengths, each on a common scale, so that none drowns the
        others. A gene whose level differs between them counts as noisy."""
        counts = sizes[:, :, None].astype(np.float32)
        means = np.tensordot(class_mean_weights(sizes).astype(np.float32), sums)
        effects = (sums - counts * means).sum(axis=1) / counts.sum(axis=1)
        own_means = np.where(counts > 0, sums / np.maximum(counts, 1), means + effects[:, None])
        scatter = squares - sums * own_means
        # A class of few samples in a study, or none, borrows the spread of that class in all.
        spreads = (scatter + scatter.sum(axis=0) / counts.sum(axis=0)) / (counts + 1)
        between = effects.var(axis=0)
        parts = [cls._of_moments(*each, between) for each in zip(own_means, spreads, strict=True)]

        signs = against_the_rest(sizes.shape[1])
        inside, outside = sizes @ (signs > 0).T, sizes @ (signs < 0).T
        per_class = 2 * inside * outside / (inside + outside) + 1e-6
        says = per_class / (per_class + HALF_SAY)
        says = (says / says.sum(axis=0)).astype(np.float32)[:, :, None]
        strengths = np.array([part.strengths for part in parts])
        scales = np.sqrt(np.square(strengths).mean(axis=2, keepdims=True)) + 1e-12
        strengths = (says / scales * strengths).sum(axis=0) * (says * scales).sum(axis=0)
        return cls(means, (says * [part.variances for part in parts]).sum(axis=0), strengths)

    def signature(self, max_genes: int | None = None) -> tuple[Indices, Floats]:
        """The genes, and their weights in each score.

        A gene weighs by how far it stands out from those that just missed the list.
        """
        strengths = self.strengths
        share = max(MOST_GENES // len(strengths), 2)
        listed = min(GENES_PER_SIDE, min(strengths.shape[1], share) // 2)
        ends = [_highest(side, listed + 1) for row in strengths for side in (row, -row)]
        in_turn = np.column_stack(ends)
        cuts = np.take_along_axis(strengths, in_turn[-1].reshape(-1, 2), axis=1)
        if listed == strengths.shape[1] // 2:  # every gene is listed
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
        merits = np.square(np.square(self._reversals(genes)))  # the clearest pairs count most
        kept = np.arange(len(genes))
        while len(kept) > count:
            parts = merits.sum(axis=2)
            worth = (parts / (parts.sum(axis=1, keepdims=True) + 1e-30)).sum(axis=0)
            staying = np.sort(np.argsort(-worth, kind="stable")[: max(count, len(kept) * 7 // 8)])
            kept, merits = kept[staying], merits.take(staying, axis=1).take(staying, axis=2)
        return genes[kept]

    def _reversals(self, genes: Indices) -> Prominences:
        """Scores x genes x genes: how much likelier one gene is to exceed the other in the class
        than in the rest, in another laboratory."""
        variance = self.variances[:, genes]
        half = self.strengths[:, genes] * np.sqrt(variance) / 2
        halves = np.abs(against_the_rest(len(self.means))).astype(np.float32) / 2
        middle = halves @ self.means[:, genes]
        scale = 0.85 / np.sqrt(variance[:, :, None] + variance[:, None, :])  # tanh for normal odds

        def lead(levels: NDArray[np.floating]) -> NDArray[np.floating]:
            return np.tanh((levels[:, :, None] - levels[:, None, :]) * scale)

        return np.asarray(np.abs(lead(middle + half) - lead(middle - half)) / 2, np.float32)


def _highest(values: Prominences, count: int) -> Indices:
    """The positions of the `count` highest values, highest first. Ties go to the earlier."""
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
