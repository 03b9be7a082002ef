"""A classifier as a diagnostic test: its rates with their intervals, and the data of its plots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices
from invarix.evaluation import intervals
from invarix.evaluation.intervals import UNDEFINED, Allowance, Estimate
from invarix.evaluation.metrics import Target, auc
from invarix.evaluation.splits import group_codes
from invarix.models.predictors import predicted_codes

_OF_A_CLASS = ("sensitivity", "specificity", "ppv", "npv")
_ENDS = ("", "_low", "_high")
RATES = ("accuracy", "balanced_accuracy", "auc", *_OF_A_CLASS, "brier")
RATE_COLUMNS = tuple(rate + end for rate in RATES for end in _ENDS)
CLASS_COLUMNS = ("class", "samples", *(r + end for r in (*_OF_A_CLASS, "auc") for end in _ENDS))

_UNEQUAL = 1.5  # the largest class over the smallest, from which plain accuracy misleads
_SAMPLES_PER_BIN = 15
_THRESHOLDS = np.arange(1, 100) / 100


# In cross-validation each sample also trains the models that test the others, so their errors go
# together: on noise, that doubles the variance of a linear score's mean. Strays are mostly
# downwards, as a held-out sample pulls its class's training mean away from itself, and as the saved
# model has learnt from more samples than any fold's. The factors come from benchmarks/coverage.py.
_ONE_CLASS = Allowance(1.3, 1.6)
_ALL_CLASSES = Allowance(1.5, 1.6)
_AREA = Allowance(1.7, 2.6)
_PROBABILITIES = Allowance(1.1, 1.1)
_DIFFERENCE = Allowance(2.2, 2.2)
# Probabilities are calibrated on models of three fifths of the samples. Up to this many subjects,
# and ever less beyond, that can cost this share of the Brier score.
_STILL_LEARNING, _CALIBRATION_COST = 100, 0.2
_LUCK_OF_THE_FOLDS = 0.35  # added to each factor, over the number of repeats


@dataclass(frozen=True)
class Performance:
    """What a model said of samples that it was not trained on. A test cohort is one repeat.

    Predictive values, and all that comes from `probabilities`, hold at the target's class shares.
    """

    codes: Indices
    scores: Floats  # repeats x samples, and x classes if there are more than two
    groups: ArrayLike | None
    target: Target
    probabilities: Floats | None = None  # repeats x samples x classes
    cross_validated: bool = False
    decided: Indices | None = None  # repeats x samples: the calls, if `scores` do not imply them

    def among(self, rows: Indices) -> Self:
        return replace(
            self,
            codes=self.codes[rows],
            scores=self.scores[:, rows],
            groups=self.subjects[rows],
            probabilities=None if self.probabilities is None else self.probabilities[:, rows],
            decided=self.calls[:, rows],
        )

    def rates(self) -> dict[str, float]:
        """The `RATE_COLUMNS`, NaN where the samples or the target do not define one."""
        positive = self.target.positive
        of_a_class = [UNDEFINED] * 4 if positive is None else self._of_class(positive)
        accuracy = intervals.share(
            self.right, self.subjects, self.allowing(_ALL_CLASSES), self._alike
        )
        overall = [accuracy, self._balanced_accuracy(), self._mean_auc()]
        return dict(zip(RATE_COLUMNS, _flat([*overall, *of_a_class, self._brier()]), strict=True))

    def class_rows(self, classes: Sequence[str]) -> list[dict[str, Any]]:
        """The `CLASS_COLUMNS` of each class, taken against all others."""
        rows = (
            [name, int(self._sizes[code]), *_flat([*self._of_class(code), self._auc(code)])]
            for code, name in enumerate(classes)
        )
        return [dict(zip(CLASS_COLUMNS, row, strict=True)) for row in rows]

    def unrecognised(self) -> list[int]:
        """The classes that the model finds less often than guessing would.

        One that an operating point gives up on purpose is not among them.
        """
        chance, rights = 1 / len(self._sizes), (self.right, replace(self, decided=None).right)
        found = {c: max(right[self.codes == c].mean() for right in rights) for c in self._present}
        return [code for code, share in found.items() if share < chance]

    def holds_within(self, strata: Sequence[str]) -> bool:
        """Whether the calls clearly beat guessing among samples of one stratum, such as a plate.

        A stratum's classes weigh the same, so no rule on the stratum alone can. "" is none.
        """
        names, levels = np.unique(strata, return_inverse=True)
        cells = np.zeros((len(names), len(self._sizes)))
        np.add.at(cells, (levels, self.codes), 1)
        classes = np.count_nonzero(cells, axis=1)
        # By the harmonic mean of its classes' sizes, as in Cochran, Mantel and Haenszel's test.
        worth = classes / np.divide(1, cells, out=np.zeros_like(cells), where=cells > 0).sum(axis=1)
        weights = (worth * (classes > 1) * (names != ""))[levels] / cells[levels, self.codes]
        if not weights.any():
            return False
        found = intervals.wilson(
            float(np.average(self.right, weights=weights)),
            intervals.effective_size(self.subjects, weights),
            self.allowing(_ALL_CLASSES),
        )
        return bool(found.low > np.average(1 / classes[levels], weights=weights))

    @property
    def unequal(self) -> bool:
        sizes = self._sizes[self._present]
        return bool(sizes.max() >= _UNEQUAL * sizes.min())

    @property
    def prevalence_brier(self) -> float:
        """The Brier score of giving every sample the class shares as its probabilities."""
        return float(1 - self.target.shares @ self.target.shares) / 2

    def calibration_curve(self) -> list[dict[str, float]]:
        """Samples in bins of like probability, and how often that class was the true one.

        The class is the positive one or, without one, each sample's likeliest.
        """
        if (probabilities := self._weighable_probabilities) is None:
            return []
        mean = probabilities.mean(axis=0)
        positive = self.target.positive
        claimed = mean.argmax(axis=1) if positive is None else np.full(len(mean), positive)
        predicted = mean[np.arange(len(mean)), claimed]
        bins = int(np.clip(len(mean) // _SAMPLES_PER_BIN, 2, 10))
        edges = np.quantile(predicted, np.linspace(0, 1, bins + 1)[1:-1])
        bin_of = np.searchsorted(edges, predicted)
        rows = []
        for members in (bin_of == number for number in np.unique(bin_of)):
            weights = self._weights[members]
            observed, low, high = intervals.wilson(
                float(np.average((claimed == self.codes)[members], weights=weights)),
                intervals.effective_size(self.subjects[members], weights),
            )
            rows.append(
                {
                    "predicted": float(np.average(predicted[members], weights=weights)),
                    "observed": observed,
                    "observed_low": low,
                    "observed_high": high,
                    "samples": int(members.sum()),
                }
            )
        return rows

    def decision_curve(self) -> list[dict[str, float]]:
        """The net benefit of acting from each probability up (Vickers and Elkin 2006)."""
        probabilities, positive = self._weighable_probabilities, self.target.positive
        if probabilities is None or positive is None:
            return []
        rows = []
        for threshold in _THRESHOLDS.tolist():
            harm = threshold / (1 - threshold)
            gains = self._weights * np.where(self.codes == positive, 1, -harm)
            acted = (probabilities[..., positive] >= threshold).mean(axis=0)
            model, everyone = float(gains @ acted), float(gains.sum())
            rows.append({"threshold": threshold, "model": model, "treat_all": everyone})
        return rows

    @cached_property
    def right(self) -> Floats:
        """Each sample's share of right calls."""
        return (self.calls == self.codes).mean(axis=0)

    @cached_property
    def subjects(self) -> Indices:
        return group_codes(self.groups, len(self.codes))

    def allowing(self, usual: Allowance) -> Allowance:
        if not self.cross_validated:
            return Allowance()
        luck = _LUCK_OF_THE_FOLDS / len(self.scores)
        return Allowance(usual.below + luck, usual.above + luck)

    @cached_property
    def calls(self) -> Indices:
        if self.decided is not None:
            return self.decided
        return np.array([predicted_codes(scores) for scores in self.scores])

    @cached_property
    def _alike(self) -> float:
        """How alike a subject's samples are, by their scores, which show it better than calls."""
        scores = self.scores.mean(axis=0)
        own = scores if scores.ndim == 1 else scores[np.arange(len(scores)), self.codes]
        return intervals.likeness_within(_within_classes(own, self.codes), self.subjects)

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.target.shares))

    @property
    def _present(self) -> list[int]:
        return np.flatnonzero(self._sizes).tolist()

    @cached_property
    def _weights(self) -> Floats:
        """What makes the samples a population of the target's class shares. They add up to 1."""
        return self.target.shares[self.codes] / self._sizes[self.codes]

    @property
    def _weighable_probabilities(self) -> Floats | None:
        return self.probabilities if self._sizes.all() else None

    def _balanced_accuracy(self) -> Estimate:
        """The wider, at each end, of two intervals.

        Joining the classes' own allows for a small class that is harder than the rest. One over
        reweighted samples allows for subjects that span classes.
        """
        allowance = self.allowing(_ALL_CLASSES)
        classes = (self.codes == code for code in self._present)
        joined = intervals.mean_of(
            [
                intervals.share(self.right[own], self.subjects[own], allowance, self._alike)
                for own in classes
            ]
        )
        size = intervals.effective_size(self.subjects, 1 / self._sizes[self.codes], self._alike)
        pooled = intervals.wilson(joined.value, size, allowance)
        return Estimate(joined.value, min(joined.low, pooled.low), max(joined.high, pooled.high))

    def _of_class(self, code: int) -> list[Estimate]:
        """Sensitivity, specificity, PPV and NPV."""
        own = self.codes == code
        right = ((self.calls == code) == own).mean(axis=0)

        def sides(usual: Allowance) -> list[Estimate]:
            allowance = self.allowing(usual)
            return [
                intervals.share(right[s], self.subjects[s], allowance, self._alike)
                for s in (own, ~own)
            ]

        found, cleared = sides(_ALL_CLASSES)  # a predictive value rests on both
        prevalence = float(self.target.shares[code])
        return [
            *sides(_ONE_CLASS),
            _predictive_value(found, cleared, prevalence),
            _predictive_value(cleared, found, 1 - prevalence),
        ]

    def _auc(self, code: int) -> Estimate:
        own = self.codes == code
        if own.all() or not own.any():
            return UNDEFINED
        scores = self.scores[..., code] if self.scores.ndim == 3 else self.scores * (2 * code - 1)
        value = float(np.mean([auc(own.astype(np.intp), repeat) for repeat in scores]))
        first, second = (
            intervals.effective_size(self.subjects[side], alike=self._alike) for side in (own, ~own)
        )
        return intervals.area(value, first, second, self.allowing(_AREA))

    def _mean_auc(self) -> Estimate:
        if self.scores.ndim == 2 or len(self._present) == 1:
            return self._auc(1)
        # Mistaking one class for another lowers the curves of both.
        return intervals.mean_of([self._auc(code) for code in self._present], shared_by=2)

    def _brier(self) -> Estimate:
        """Half the squared distance to the truth: of two classes, the usual (p - y)^2."""
        if (probabilities := self._weighable_probabilities) is None:
            return UNDEFINED
        truth = np.eye(len(self._sizes))[self.codes]
        losses = np.square(probabilities - truth).sum(axis=2).mean(axis=0) / 2
        value = float(self._weights @ losses)
        deviations = self._weights * _within_classes(losses, self.codes)
        # Half a confident mistake is imagined, as a cohort may have met none by luck.
        unseen = 0.5 / intervals.effective_size(self.subjects, self._weights) ** 2
        variance = intervals.variance_of_sum(deviations, self.subjects) + unseen
        size = max(value * (1 - value), unseen**0.5) / variance
        _, worst, best = intervals.wilson(1 - value, size, self.allowing(_PROBABILITIES))
        cost = _CALIBRATION_COST * min(1, _STILL_LEARNING / (self.subjects.max() + 1))
        return Estimate(value, float((1 - best) * (1 - cost * self.cross_validated)), 1 - worst)


def _predictive_value(found: Estimate, cleared: Estimate, share: float) -> Estimate:
    """By Bayes' rule, from the shares of a class that are found and of the rest that are not."""
    return intervals.function_of(
        lambda hit, clear: share * hit / (share * hit + (1 - share) * (1 - clear)), found, cleared
    )


def _within_classes(values: Floats, codes: Indices) -> Floats:
    """Less their class's mean."""
    return values - np.bincount(codes, values)[codes] / np.bincount(codes)[codes]


def _flat(estimates: Sequence[Estimate]) -> list[float]:
    return [round(number, 12) for estimate in estimates for number in estimate]


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


def paired_difference(first: Performance, second: Performance) -> Difference:
    """The balanced accuracy of `first` less that of `second`, on the same samples and folds.

    Folds and repeats reuse the samples, so a test over folds would find differences that are not
    there. Here each subject gives one paired difference, inflated like the other rates.
    """
    codes, subjects = first.codes, first.subjects
    weights = 1 / (np.bincount(codes)[codes] * len(np.unique(codes)))
    leads = first.right - second.right
    value = float(weights @ leads)
    # One subject on which they disagree is imagined, after Agresti and Min (2005).
    unseen = 1 / intervals.effective_size(subjects, weights) ** 2
    variance = intervals.variance_of_sum(weights * _within_classes(leads, codes), subjects) + unseen
    error = math.sqrt(first.allowing(_DIFFERENCE).below * variance)
    low, high = np.clip(value + intervals.Z * error * np.array([-1, 1]), -1, 1).tolist()
    return Difference(value, low, high, math.erfc(abs(value) / error / math.sqrt(2)))
