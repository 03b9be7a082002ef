"""What the training samples were like, as a model file keeps it.

A sample is set against that by four measures. Its likeness is the correlation of its genes' ranks
with their mean ranks in the nearest class, as Fisher's z. Ratios to a reference have no such order,
but the same genes stray far from the middle in every sample, so that is correlated too. No
increasing function of the sample changes either. Its offset and stretch compare its logarithms with
the training medians, and count only for a model that they can mislead.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Scale
from invarix.models.company import is_about_one
from invarix.preprocess.impute import filled, gene_medians
from invarix.preprocess.normalise import relative_ranks
from invarix.preprocess.scale import FEATURES_TO_JUDGE_A_SAMPLE

LIKENESS, STRAYING, OFFSET, STRETCH = MEASURES = range(4)
WATCHED = 400  # genes by which a new sample is judged; a chance correlation is then under 0.1
FEWEST_TO_CORRELATE = 8
MOST_SAMPLES = 300  # suffice to show a cohort's range
_RANGE = 3.0  # robust standard deviations either side of the training median
_LEAST_REACH = np.array([0.1, 0.1, 0.1, 0.05])  # so that a few like samples set no narrow range
LEAST_LIKENESS = 0.2  # other platforms reach 0.3 to 0.9, shuffled genes 0
_LEAST_ORDER = 0.35  # a sample's usual correlation with the mean ranks
_MOST_LEVEL_OF_Z_SCORES = 0.5  # of the genes' medians, as a root mean square


@dataclass(frozen=True)
class Typical:
    """What the training samples were like on some genes. NaN in `bounds` means unknown."""

    genes: list[str]
    levels: Floats  # medians of the values in the file, as logarithms
    ranks: Floats  # classes x genes: mean relative ranks within a sample
    strays: Floats  # mean distances of those ranks from the middle
    bounds: Floats  # for each measure, the lowest and highest that are usual
    counts: bool  # whether the values were read counts

    @classmethod
    def of(cls, genes: list[str], values: Floats, codes: Indices, scale: Scale) -> Self:
        classes = (np.flatnonzero(codes == code) for code in np.unique(codes))
        rows = np.concatenate(
            [spaced(own, max(MOST_SAMPLES // (codes.max() + 1), 5)) for own in classes]
        )
        values, members = values[rows], np.eye(codes.max() + 1)[codes[rows]]
        logs, ranks = as_logarithms(values, scale), _ranks(values)
        sizes = np.maximum(members.sum(axis=0), 1)
        means = members.T @ ranks / sizes[:, None]
        counts = scale == "counts" and are_counts(values)
        typical = cls(
            genes, known_medians(logs), means, _strays(ranks).mean(axis=0), _unknown(), counts
        )
        bounds = typical._bounds(logs, ranks, members @ means, members / np.maximum(sizes - 1, 1))
        # Where genes hardly differ in level, as in z-scores, only their choice by class makes the
        # training samples alike, and new samples need not be.
        if logs.size and typical.levels.std() < np.nanmean(np.abs(logs - typical.levels)):
            pooled = typical.measures(logs, means.mean(axis=0, keepdims=True))
            bounds[LIKENESS, 0] = min(bounds[LIKENESS, 0], np.median(pooled[:, LIKENESS]))
        return replace(typical, bounds=bounds)

    @classmethod
    def of_medians(cls, genes: list[str], medians: Floats, scale: Scale) -> Self:
        """From a model file of format 1, which says nothing of the training samples' spread."""
        kept = spaced(np.arange(len(genes)), WATCHED)
        genes = [genes[at] for at in kept]
        levels, bounds = as_logarithms(medians[kept], scale), _unknown()
        if len(genes) >= FEATURES_TO_JUDGE_A_SAMPLE and levels.std() > 1 and not is_centred(levels):
            bounds[LIKENESS, 0] = LEAST_LIKENESS
        ranks = _ranks(levels[None])
        return cls(genes, levels, ranks, _strays(ranks[0]), bounds, scale == "counts")

    @property
    def may_be_z_scores(self) -> bool:
        size = np.sqrt(np.mean(self.levels**2))
        spread = self.levels.std() * np.exp(self.bounds[STRETCH].mean())
        return bool(size < _MOST_LEVEL_OF_Z_SCORES and (np.isnan(spread) or is_about_one(spread)))

    @property
    def has_order(self) -> bool:
        """Whether some genes rank above others in every class."""
        return bool(self.ranks.mean(axis=0).std() * np.sqrt(12) > _LEAST_ORDER)

    def moved_to(self, values: Floats, memberships: Floats, scale: Scale) -> Self:
        """For the laboratory of these samples, each with its chance of being in each class."""
        seen = np.flatnonzero(~np.isnan(values).all(axis=0))
        rows = spaced(np.arange(len(values)), MOST_SAMPLES)
        values, memberships, count = values[np.ix_(rows, seen)], memberships[rows], len(rows)
        logs, ranks = as_logarithms(values, scale), _ranks(values)
        expected = memberships @ self.ranks[:, seen]
        shift = (ranks - expected).mean(axis=0)
        moved = replace(
            self,
            genes=[self.genes[at] for at in seen],
            levels=known_medians(logs),
            ranks=self.ranks[:, seen] + shift,
            strays=_strays(ranks).mean(axis=0),
            counts=scale == "counts" and are_counts(values),
        )
        shares = np.full(memberships.shape, 1 / (count - 1))
        bounds = moved._bounds(logs, ranks, expected + shift, shares)
        # A few samples, or those of one class, show less spread than the laboratory has.
        reach = np.fmax(np.ptp(bounds, axis=1), np.ptp(self.bounds, axis=1)) / 2
        widened = bounds.mean(axis=1, keepdims=True) + np.outer(reach, [-1, 1]) * (1 + 1 / count)
        return replace(moved, bounds=widened)

    def measures(
        self, logs: Floats, ranks: Floats | None = None, strays: Floats | None = None
    ) -> Floats:
        """Samples x `MEASURES`, each on the genes that it has. The stretch is a logarithm.

        `ranks` and `strays` replace the typical ones, and may differ from sample to sample.
        """
        known = ~np.isnan(logs)
        count = known.sum(axis=1)

        def deviations(values: Floats, mask: Mask = known) -> Floats:
            values = np.where(mask, values, 0)
            return (values - values.sum(-1, keepdims=True) / mask.sum(-1, keepdims=True)) * mask

        with np.errstate(divide="ignore", invalid="ignore"):
            own = _unit(deviations(relative_ranks(np.where(known, logs, np.inf))))
            classes = _unit(deviations(self.ranks if ranks is None else ranks, known[:, None]))
            likeness = np.arctanh((own[:, None] * classes).sum(-1).max(axis=1).clip(-0.999, 0.999))
            usual = _unit(deviations(self.strays if strays is None else strays))
            straying = np.arctanh((_unit(deviations(np.abs(own))) * usual).sum(-1) * 0.999)
            offset = np.nansum(logs - self.levels, axis=1) / count
            spreads = [np.linalg.norm(deviations(part), axis=1) for part in (logs, self.levels)]
            stretch = np.log(spreads[0] / spreads[1])
        measures = np.column_stack([likeness, straying, offset, stretch])
        measures[np.ix_(count < FEWEST_TO_CORRELATE, [LIKENESS, STRAYING, STRETCH])] = np.nan
        return np.where(np.isfinite(measures), measures, np.nan)

    def _bounds(self, logs: Floats, ranks: Floats, expected: Floats, shares: Floats) -> Floats:
        """The range of the samples' measures, each without its own share in what is typical."""
        of_others = self.ranks - shares[:, :, None] * (ranks - expected)[:, None]
        measures = self.measures(logs, of_others, len(logs) * self.strays - _strays(ranks))
        bounds = _unknown()
        for bound, column, least in zip(bounds, measures.T, _LEAST_REACH, strict=True):
            if len(column := column[~np.isnan(column)]):
                low, middle, high = np.quantile(column, [0.02, 0.5, 0.98], method="inverted_cdf")
                spread = 1.4826 * np.median(np.abs(column - middle))
                reach = max(_RANGE * spread * (1 + 3 / len(column)), least)
                bound[:] = min(low - 1e-6, middle - reach), max(high + 1e-6, middle + reach)
        return bounds


def is_centred(values: Floats) -> bool:
    return bool(np.count_nonzero(values < 0) >= len(values) / 10 >= np.sum(np.abs(values) > 3.5))


def are_counts(values: Floats) -> bool:
    """Estimated counts are fractions only for genes that share reads."""
    positive = values[values > 0]
    return bool(
        positive.size and np.mean(positive == np.rint(positive)) > 0.25 and not (values < 0).any()
    )


def as_logarithms(values: Floats, scale: Scale) -> Floats:
    return values if scale == "log2" else np.sign(values) * np.log2(1 + np.abs(values))


def spaced(rows: Indices, most: int) -> Indices:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.intp)]


def _ranks(values: Floats) -> Floats:
    """Relative ranks within each sample, in which a missing value takes its gene's median."""
    return relative_ranks(filled(values, known_medians(values))) if values.size else values


def _strays(ranks: Floats) -> Floats:
    return np.abs(ranks - 0.5)


def _unknown() -> Floats:
    return np.full((len(MEASURES), 2), np.nan)


def known_medians(values: Floats) -> Floats:
    return np.nan_to_num(gene_medians(values))


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
