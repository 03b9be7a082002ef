"""Whether one new sample can be classified at all, and whether its probability can be trusted.

It is judged by the measures of `typical`. benchmarks/no_call.py tries the limits on real cohorts.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Scale
from invarix.models.company import are_z_scores, in_unrelated_order
from invarix.models.typical import (
    FEWEST_TO_CORRELATE,
    LEAST_LIKENESS,
    LIKENESS,
    MOST_SAMPLES,
    OFFSET,
    STRAYING,
    STRETCH,
    Typical,
    are_counts,
    as_logarithms,
    is_centred,
    known_medians,
)
from invarix.preprocess.impute import filled
from invarix.preprocess.scale import (
    FEATURES_TO_JUDGE_A_SAMPLE,
    LARGEST_LOGARITHM,
    LARGEST_TRANSFORMED,
    contradiction,
    resembles_logarithms,
)

_LEAST_STRAYING = 0.125  # two-colour arrays reach 0.2 to 0.6, shuffled genes 0
_CHANCE_ERRORS = 1.75  # standard errors of a chance correlation, which decide for a few genes
_LEAST_IF_CENTRED = 0.5  # z-scores keep a trace of the genes' order, and reach 0.4
_LEAST_STRAYING_BY_LIKENESS = 1 / 3  # real samples have over a half, z-scores about 0
_LEAST_ON_ONE_CHIP = 0.7  # the probe effects of frozen RMA alone give an array of noise 0.4
_LEAST_FACTOR, _LEAST_FACTOR_ALONE = 2, 4 / 3  # log2 is 3.32 times log10, and 1.44 times ln
_LEAST_DEPTH = 1 / 30  # of the training median; real libraries differ tenfold
_LEAST_DEPTH_OF_A_FEW = 1 / 15  # genes, whose total also rises and falls with the class
_DEEP_ENOUGH = 1e6  # reads, however deep the training libraries were
_FEWEST_READS = 5e5  # of a whole transcriptome, where training had no counts to compare with
_WHOLE_TRANSCRIPTOME = 5000
_MOST_DEPTH_OF_TPM = 1 / 2  # of the training counts; intensities are about as large as counts
_LEAST_SPREAD_OF_TPM = 0.55  # of its natural logarithms; values that are logarithms have less
_MOST_READS_TRIED = 5000  # for a signature's weakest gene

OUTSIDE = "outside the range of the training samples, so no probability; see `invarix adapt`"
_UNRELATED = "the order of its genes is unrelated to that of the training samples"
_Z_SCORES = "its values lie around 0 as z-scores or log ratios do, and unlike the training data"


class Tolerance(NamedTuple):
    """The changes of a sample that a model withstands."""

    any_scale: bool  # linear values or logarithms give the same class
    factor: bool  # so do the values times any factor
    offset: bool  # the score, and so the probability, is the same for brighter values
    stretch: bool  # and for values of more contrast


class Verdict(NamedTuple):
    called: bool
    note: str = ""  # where a sample is called, a note means that it gets no probability


class _Seen(NamedTuple):
    """A sample on the genes of one `Typical`."""

    typical: Typical
    values: Floats  # those that are known
    levels: Floats  # of the same genes
    measures: Floats

    @classmethod
    def each(cls, typical: Typical, values: Floats, scale: Scale) -> Iterator[Self]:
        for start in range(0, len(values), MOST_SAMPLES):
            block = values[start : start + MOST_SAMPLES]
            measures = typical.measures(as_logarithms(block, scale))
            for row, known, own in zip(block, ~np.isnan(block), measures, strict=True):
                yield cls(typical, row[known], typical.levels[known], own)

    @property
    def is_short(self) -> bool:
        return len(self.values) < FEATURES_TO_JUDGE_A_SAMPLE

    @property
    def depth(self) -> float:
        """Of counts, against the training samples'."""
        usual = 2**self.levels - 1
        if self.is_short:  # any of a signature's genes may be silent in one class
            return float(self.values.sum() / max(usual.sum(), 1))
        high = usual >= max(np.quantile(usual, 0.75), 1 / _LEAST_DEPTH)
        return float(np.median(self.values[high] / usual[high])) if high.any() else 1

    def beyond(self, measure: int) -> bool:
        low, high = self.typical.bounds[measure]
        value = self.measures[measure]
        return bool(value < low or (value > high and measure in (OFFSET, STRETCH)))

    def within(self, measure: int) -> bool:
        return not (self.beyond(measure) or np.isnan(self.typical.bounds[measure]).any())


@dataclass(frozen=True)
class Screen:
    """The checks of one model, for the samples of one file."""

    scale: Scale
    tolerance: Tolerance
    check_scale: bool = True
    same_chip: bool = False  # the samples are arrays of the chip that the model was trained on
    signature_alone: bool = False  # the file has few of the training data's other genes
    other_genes: bool = False  # the file lacks genes on which the probabilities were calibrated
    has_negatives: bool = False  # in any sample, so the file holds neither counts nor TPM
    has_order: bool = False  # a real sample's genes can be told from shuffled ones

    def judge(
        self, samples: Floats, parts: Sequence[tuple[Typical, Floats]], filled_in: Mask
    ) -> list[Verdict]:
        """Each sample from all its values and, in `parts`, those of each `Typical`'s genes.

        The first part decides whether the sample is called, and all decide on its probability.
        """
        # A training mean is on the training scale, so it cannot stand among values on another.
        strict = replace(self, tolerance=self.tolerance._replace(any_scale=False))
        views = (_Seen.each(typical, values, self.scale) for typical, values in parts)
        verdicts = [
            (strict if has_means else self)._judge(sample, [own for own in seen if own.values.size])
            for sample, has_means, *seen in zip(samples, filled_in, *views, strict=True)
        ]
        for reason, rows in self._faults_in_company(parts):
            for row in rows:
                if verdicts[row].called:
                    verdicts[row] = Verdict(False, reason)
        return verdicts

    def _faults_in_company(
        self, parts: Sequence[tuple[Typical, Floats]]
    ) -> Iterator[tuple[str, Indices]]:
        rows = np.flatnonzero(np.fmax.reduce(parts[0][1], 1) > np.fmin.reduce(parts[0][1], 1))
        measured = []
        for typical, values in parts:
            genes = np.isnan(values[rows]).sum(axis=0) < len(rows) / 2
            if genes.sum() >= FEWEST_TO_CORRELATE:
                values = values[np.ix_(rows, genes)]
                whole = filled(values, known_medians(values)) if np.isnan(values).any() else values
                measured.append((typical, whole, typical.ranks[:, genes]))
        if not measured:
            return
        typical, values, _ = measured[0]
        if self.check_scale and not typical.may_be_z_scores and are_z_scores(values):
            yield _Z_SCORES, rows[[not _centred_on_itself(parts[0][1][row]) for row in rows]]
        if self.has_order and (self.check_scale or values.shape[1] >= FEATURES_TO_JUDGE_A_SAMPLE):
            unrelated = np.all([in_unrelated_order(*part) for _, *part in measured], axis=0)
            yield _UNRELATED, rows[unrelated]

    def _judge(self, sample: Floats, seen: list[_Seen]) -> Verdict:
        known = sample[~np.isnan(sample)] if np.isnan(sample.sum()) else sample
        if not known.size:
            return Verdict(False, "it has no values")
        if not np.ptp(known) and (known.size >= FEWEST_TO_CORRELATE or not known[0]):
            return Verdict(False, f"all its values are {known[0]:g}")
        if not seen:
            return Verdict(True)
        checks = [self._wrong_scale, _standardised_by_gene] if self.check_scale else []
        for check in (*checks, self._too_shallow, self._unlike):
            if reason := check(known, seen[0]):
                return Verdict(False, reason)
        matter = {
            LIKENESS: True,
            OFFSET: not self.tolerance.offset,
            STRETCH: not self.tolerance.stretch,
        }
        outside = any(
            part.beyond(measure) for part in seen for measure in matter if matter[measure]
        )
        outside |= self.other_genes or _other_kind(known, seen[0])
        return Verdict(True, OUTSIDE if outside else "")

    def _wrong_scale(self, sample: Floats, seen: _Seen) -> str:
        scale, tolerance = self.scale, self.tolerance
        trained = f"the model was trained on `scale: {scale}`, but the sample"
        if scale == "counts" and seen.typical.counts and _totals_a_million(sample):
            few = sample.size < _WHOLE_TRANSCRIPTOME
            if not (
                tolerance.factor and (_are_scaled_counts(sample) or (few and seen.within(LIKENESS)))
            ):
                return f"{trained} totals a million, as TPM does; give counts"
        elif self.signature_alone and not self.has_negatives and _resembles_tpm(seen):
            return f"{trained} has small fractions, as TPM does; give counts"
        if tolerance.any_scale:
            return ""
        if fault := contradiction(sample, scale):
            return f"{trained} {fault}"
        if scale != "log2":
            logged = resembles_logarithms(seen.values, np.maximum(seen.levels, 0))
            if logged and (seen.beyond(STRETCH) or not seen.within(OFFSET)):
                return f"{trained} looks already transformed (it reaches {sample.max():.4g})"
        elif not tolerance.factor and (factor := _other_base(seen)):
            return f"{trained} has {factor:.2g} times the usual values, as on another scale"
        return ""

    def _too_shallow(self, sample: Floats, seen: _Seen) -> str:
        total = sample.sum()
        if total >= _DEEP_ENOUGH or not are_counts(sample):
            return ""
        if seen.typical.counts and self.scale == "counts":
            least = _LEAST_DEPTH_OF_A_FEW if seen.is_short else _LEAST_DEPTH
            return f"it has under {least:.0%} of the usual reads" if seen.depth < least else ""
        sparse = sample.size >= _WHOLE_TRANSCRIPTOME and np.mean(sample == 0) > 0.25
        return f"it has only {total:,.0f} reads" if sparse and total < _FEWEST_READS else ""

    def _unlike(self, sample: Floats, seen: _Seen) -> str:
        # A short signature's genes lie close together, so another assay may put them in any order.
        unsure = seen.is_short and (self.signature_alone or not self.check_scale)
        if unsure or _other_kind(sample, seen):
            return ""
        chance = _CHANCE_ERRORS / np.sqrt(max(len(seen.values) - 3, 1))
        limit = max(chance, _LEAST_ON_ONE_CHIP if self.same_chip else LEAST_LIKENESS)
        likeness, straying = seen.measures[[LIKENESS, STRAYING]]
        strays_unlike = straying < _LEAST_STRAYING and seen.beyond(STRAYING) and not seen.is_short
        if likeness < limit and (seen.beyond(LIKENESS) or strays_unlike):
            return _UNRELATED
        return ""


def _other_kind(sample: Floats, seen: _Seen) -> bool:
    """Ratios to a reference order genes unlike intensities, so neither can judge the other."""
    return is_centred(seen.values) != is_centred(seen.levels) and not _centred_on_itself(sample)


def _other_base(seen: _Seen) -> float | None:
    """The factor by which both the size and the contrast of a sample's logarithms have changed."""
    if seen.within(STRETCH) or np.isnan(seen.measures[STRETCH]):
        return None
    contrast = seen.measures[STRETCH] - np.nan_to_num(seen.typical.bounds[STRETCH].mean())
    size = np.log(np.linalg.norm(seen.values) / np.linalg.norm(seen.levels))
    if is_centred(seen.levels):
        size = contrast
    # Platforms differ too, so a small factor counts only if nothing else has changed.
    least = _LEAST_FACTOR_ALONE if seen.within(LIKENESS) else _LEAST_FACTOR
    changed = size * contrast > 0 and min(abs(size), abs(contrast)) > np.log(least)
    return float(np.exp(size)) if changed else None


def _standardised_by_gene(sample: Floats, seen: _Seen) -> str:
    if not is_centred(seen.values) or is_centred(seen.levels) or _centred_on_itself(sample):
        return ""
    likeness, straying = seen.measures[[LIKENESS, STRAYING]]
    if seen.is_short:
        # On a signature alone, z-scores follow the pattern of a class as closely as real values do.
        unlike = not seen.within(OFFSET)
    else:
        unlike = likeness < np.fmin(_LEAST_IF_CENTRED, seen.typical.bounds[LIKENESS].mean())
        unlike |= seen.beyond(STRAYING) and straying < _LEAST_STRAYING_BY_LIKENESS * likeness
    return _Z_SCORES if unlike else ""


def _centred_on_itself(sample: Floats) -> bool:
    """Subtracting a sample's own mean or median keeps the order of its genes."""
    by_median = abs(np.median(sample)) < 1e-9 and np.sum(sample == 0) <= 1 + len(sample) / 100
    return bool(by_median or abs(sample.mean()) < 1e-3 * sample.std())


def apparent_scale(values: Floats) -> Scale:
    """For a model of the genes' order, whose scale matters only in judging a library's depth."""
    if are_counts(some := values[:MOST_SAMPLES]):
        return "counts"
    return "linear" if (some > LARGEST_TRANSFORMED).any() else "log2"


def _totals_a_million(sample: Floats) -> bool:
    return bool(abs(sample.sum() / 1e6 - 1) < 0.02) and not are_counts(sample)


def _are_scaled_counts(sample: Floats) -> bool:
    """Counts per million are multiples of one read's worth; TPM, divided by lengths, is not."""
    values, times = np.unique(sample[sample > 0], return_counts=True)
    steps = np.diff(values[times >= 3][:11])
    if len(steps) < 10 or steps.max() > 2.1 * steps.min():
        return False
    return not _is_of_rounding(steps.mean())


def _resembles_tpm(seen: _Seen) -> bool:
    """For a part of a profile, whose total says nothing."""
    positive = seen.values[seen.values > 0]
    if not seen.typical.counts or len(positive) < FEWEST_TO_CORRELATE / 2:
        return False
    if np.mean(positive % 1 == 0) > 0.25 or seen.depth > _MOST_DEPTH_OF_TPM:
        return False
    if positive.max() > LARGEST_LOGARITHM:
        return not _share_a_step(positive)
    unlogged = (positive, 2**positive - 1)
    return np.log(positive).std() > _LEAST_SPREAD_OF_TPM and not any(map(_share_a_step, unlogged))


def _share_a_step(positive: Floats) -> bool:
    """Whether a few values are whole multiples of one read's worth."""
    lowest = np.unique(positive)[:FEWEST_TO_CORRELATE]
    steps = lowest[0] / np.arange(1, _MOST_READS_TRIED)
    reads = lowest / steps[:, None]
    fitting = steps[np.abs(reads - np.rint(reads)).max(axis=1) < 0.02]
    return bool(len(fitting)) and not _is_of_rounding(fitting[0])


def _is_of_rounding(step: float) -> bool:
    return abs(math.remainder(np.log10(step), 1)) < 0.01
