"""How far another laboratory moves a model's scores, estimated from some of its samples.

The order of samples travels between laboratories better than the threshold does, because every
gene's bias adds up to one offset of the score. Each score is taken as two bell curves, its class
and the rest, with unknown offset, gap, spreads and class share. The posterior comes from importance
sampling with fixed draws, so the same samples always give the same answer.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices
from invarix.errors import InputError
from invarix.models.new_scores import NewScores, lead_direction, leads_of
from invarix.models.predictors import OrderPredictor, Predictor, midway

UNKNOWN = -1  # the code of a sample without a label
LEAST_PER_CLASS = 5  # unlabelled samples, when none is labelled
MOST_ODDS = 3.0  # for a class being absent, beyond which unlabelled samples are refused
LEAST_GAP = 0.2  # of training's: two classes that close are likelier one class cut in half

# The priors, as laboratories differ in docs/transfer.md. Lengths are in training gaps.
_ANY_DISTANCE, _SHORT_DISTANCE = (0.2, 1.8), (0.2, 0.4)  # of a laboratory; it scales what follows
_OFFSET_WIDTH, _OFFSET_TAILS = 0.25, 3  # Student's t
_OFFSET_WIDTH_OF_VALUES = 1.0  # for a model that reads more than the genes' order
_LOG_SHRINKAGE, _LOG_WIDTH = -0.25, 0.55  # of the gap, and of the spread
_CORRELATION = 0.75  # between those two
_EVENNESS = 5.0  # of the class shares: a Dirichlet's concentration
_OWN_SHIFT = 0.15  # of a single class, which says nothing about the classes without labels
# The interval and an operating point must hold in odd laboratories too, so they assume less.
_WARY_EVENNESS = 1.0
_WARY_TILT = 0.4  # of the log of one class's spread over the other's
# Real scores are not quite bell-shaped, and a large set would make too much of that.
_COUNTED_UNLABELLED_PER_CLASS, _COUNTED_LABELLED = 12, 50
_DRAWS, _TAILS, _KEPT = 16_000, 6, 300
_SIDES = np.array([[-0.5], [0.5]])


@dataclass(frozen=True)
class ScoreProfile:
    """Where each training class's held-out scores lie. Both fields are classes x scores."""

    means: Floats
    variances: Floats

    @classmethod
    def of(cls, scores: Floats, codes: Indices, studies: ArrayLike | None = None) -> Self:
        """With `studies`, one value per score, each study's own offset is taken out first."""
        scores = scores.reshape(len(codes), -1)
        in_class = np.eye(codes.max() + 1)[codes]
        if studies is not None:
            in_study = np.unique(studies)[None, :] == np.asarray(studies)[:, None]
            centred = in_study - in_study.mean(axis=1, keepdims=True)
            effects = np.linalg.lstsq(np.hstack([centred, in_class]), scores, rcond=None)[0]
            scores = scores - centred @ effects[: centred.shape[1]]
        shares = (in_class / in_class.sum(axis=0)).T
        means = shares @ scores
        return cls(means, shares @ (scores - means[codes]) ** 2)

    def lean(self, predictor: Predictor) -> Floats:
        """The part of these scores that `predictor` does not share, to be shifted away.

        `auto` puts its threshold midway between the classes. Where its held-out scores lie to one
        side, that is the luck of the folds, or the bias of the studies that they left out.
        """
        is_midway = isinstance(predictor, OrderPredictor) and predictor.offsets is None
        return midway(self.means) if is_midway else np.zeros(self.means.shape[1])

    def shifted(self, by: ArrayLike) -> Self:
        """The profile of the predictor that is shifted by as much."""
        return replace(self, means=self.means - np.asarray(by))


@dataclass(frozen=True)
class Adaptation:
    offsets: Floats  # per score: to be subtracted from it
    low: Floats  # the offsets' 95% interval
    high: Floats
    in_gaps: Floats  # the offsets, in distances between a training class and the rest
    gap: float  # the new laboratory's distance between classes, over that in training
    new_scores: NewScores  # where its next samples will lie on the first score
    scores: Floats  # of the samples that were used
    codes: Indices
    to_balance: Floats  # per score: the further offset that makes the classes' errors alike
    memberships: Floats  # samples x classes; zeros for a sample that was left out

    @property
    def labelled(self) -> int:
        return int(np.sum(self.codes != UNKNOWN))

    @property
    def unlabelled(self) -> int:
        return len(self.codes) - self.labelled

    @property
    def shares(self) -> Floats:
        return self.memberships.sum(axis=0) / self.memberships.sum()


def estimate_offsets(
    profile: ScoreProfile, scores: Floats, codes: Indices | None = None, by_order: bool = True
) -> Adaptation:
    """From the new laboratory's scores and, where known, its samples' classes.

    The caller vouches that the unlabelled samples, if there are any, hold every class. A model
    that does not go `by_order` of the genes takes on a platform's whole bias, so moves further.
    """
    codes = np.full(len(scores), UNKNOWN) if codes is None else np.asarray(codes)
    classes, unlabelled = len(profile.means), int((codes == UNKNOWN).sum())
    has_labels = unlabelled < len(codes)
    if not has_labels and unlabelled < LEAST_PER_CLASS * classes:
        raise InputError(
            f"{unlabelled} unlabelled samples are too few to adapt a model of {classes} classes. "
            f"Give at least {LEAST_PER_CLASS * classes}, or the labels of a few."
        )
    scores = scores.reshape(len(codes), -1)
    width = _OFFSET_WIDTH if by_order else _OFFSET_WIDTH_OF_VALUES
    axes = [_Axis.of(profile, at, width) for at in range(scores.shape[1])]
    fits = [axis.fit(column, codes) for axis, column in zip(axes, scores.T, strict=True)]
    gap = float(np.mean([fit.gap for fit in fits]))
    memberships = _memberships(np.column_stack([fit.inside for fit in fits]), codes)
    is_one_sided = max(fit.log_odds_absent for fit in fits) > np.log(MOST_ODDS)
    if unlabelled and (is_one_sided or gap < LEAST_GAP or memberships.sum(axis=0).min() < 1):
        if has_labels:  # these suffice
            return _from_labels_alone(profile, scores, codes, by_order)
        raise InputError(
            "These samples' scores look as if a class were absent, and adapting to such a set "
            "would harm the model. Give the labels of a few samples (one class is enough), or "
            "more samples of every class."
        )
    gaps = np.array([axis.gap for axis in axes])
    offsets, low, high = np.array([(fit.offset, *fit.interval) for fit in fits]).T
    to_balance = np.array([axes[0].balance(gap)]) if classes == 2 else midway(profile.means)
    return Adaptation(
        offsets * gaps,
        low * gaps,
        high * gaps,
        offsets,
        gap,
        fits[0].new_scores,
        scores,
        codes,
        to_balance,
        memberships,
    )


def to_operating_point(
    profile: ScoreProfile, found: Adaptation, positive: int, rate: str, asked: float
) -> Floats:
    """The further offsets that give the asked sensitivity or specificity in that laboratory.

    Training's threshold plays no part: its margin was for an offset that is now known.
    """
    classes, keeps_cases = len(profile.means), rate == "sensitivity"
    if classes == 2:
        protected = positive if keeps_cases else 1 - positive
        return found.new_scores.threshold(protected, asked) - found.offsets
    # What decides is the positive class's lead, which is taken as one more score.
    others = np.where(np.arange(classes) == positive, -np.inf, profile.means)
    variances = profile.variances[:, positive] + profile.variances[range(classes), others.argmax(1)]
    of_lead = ScoreProfile(
        *(np.tile(own[:, None], classes) for own in (leads_of(profile.means, positive), variances))
    )
    leads = leads_of(found.scores - found.offsets, positive)
    fit = _Axis.of(of_lead, positive, _OFFSET_WIDTH).fit(leads, found.codes)
    return fit.new_scores.threshold(int(keeps_cases), asked) * lead_direction(classes, positive)


def _from_labels_alone(
    profile: ScoreProfile, scores: Floats, codes: Indices, by_order: bool
) -> Adaptation:
    known = codes != UNKNOWN
    found = estimate_offsets(profile, scores[known], codes[known], by_order)
    memberships = np.zeros((len(codes), len(profile.means)))
    memberships[known] = found.memberships
    return replace(found, memberships=memberships)


def _memberships(inside: Floats, codes: Indices) -> Floats:
    by_class = np.hstack([1 - inside, inside]) if inside.shape[1] == 1 else inside + 1e-12
    known = codes != UNKNOWN
    by_class[known] = np.eye(by_class.shape[1])[codes[known]]
    return by_class / by_class.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class _Laboratories:
    """Draws from the prior. One that is far from the training laboratory is so in every way."""

    distances: Floats
    gaps: Floats
    scales: Floats  # 2 x draws: of the spreads of the rest, and of the score's own class
    shares: Floats  # of the score's own class
    steps: Floats  # how far each draw's offset lies from the best for it, in standard errors

    @classmethod
    def drawn(cls, classes: int, between: tuple[float, float]) -> Self:
        random = np.random.default_rng(0)
        distances = random.uniform(*between, _DRAWS)
        common, apart, steps = random.standard_t(_TAILS, (3, _DRAWS))
        related = _CORRELATION * common + (1 - _CORRELATION**2) ** 0.5 * apart
        return cls(
            distances,
            np.exp(distances * (_LOG_SHRINKAGE + _LOG_WIDTH * common)),
            np.tile(np.exp(distances * (_LOG_SHRINKAGE + _LOG_WIDTH * related)), (2, 1)),
            random.beta(_EVENNESS, _EVENNESS * (classes - 1), _DRAWS),
            steps,
        )

    def wary(self, classes: int) -> Self:
        random = np.random.default_rng(1)
        tilts = np.exp(_SIDES * _WARY_TILT * random.standard_t(_TAILS, _DRAWS))
        shares = random.beta(_WARY_EVENNESS, _WARY_EVENNESS * (classes - 1), _DRAWS)
        return replace(self, scales=self.scales * tilts, shares=shares)


@dataclass(frozen=True)
class _Fit:
    offset: float
    interval: tuple[float, float]
    gap: float
    new_scores: NewScores
    inside: Floats  # per sample: the chance that it is of the score's class
    log_odds_absent: float  # of the unlabelled samples lying all on one side


@dataclass(frozen=True)
class _Axis:
    """One score, in units that put its class at 0.5 and the rest at -0.5 in training."""

    midpoint: float
    gap: float
    places: Floats  # of each class
    spreads: Floats  # of each class
    side_spreads: Floats  # of the rest, and of the score's own class
    own: int
    offset_width: float

    @classmethod
    def of(cls, profile: ScoreProfile, at: int, offset_width: float) -> Self:
        means, variances = profile.means[:, at], profile.variances[:, at]
        own = 1 if len(means) == 2 else at
        rest = np.arange(len(means)) != own
        gap, midpoint = means[own] - means[rest].mean(), (means[own] + means[rest].mean()) / 2
        if not gap > 0:
            raise InputError(
                "The model does not tell its classes apart in its own held-out samples, so there "
                "is nothing to adapt."
            )
        # A class's spread is partly its own and partly chance: take it halfway to the common one.
        variances = np.maximum(variances / gap**2, 0.01)
        variances = np.sqrt(variances * variances.mean())
        places = (means - midpoint) / gap
        sides = np.array([variances[rest].mean() + places[rest].var(), variances[own]])
        return cls(midpoint, gap, places, np.sqrt(variances), np.sqrt(sides), own, offset_width)

    def fit(self, scores: Floats, codes: Indices) -> _Fit:
        values, known = (scores - self.midpoint) / self.gap, codes != UNKNOWN
        counted = min(int((~known).sum()), _COUNTED_UNLABELLED_PER_CLASS * len(self.places))
        typical = _evenly_among(values[~known], counted)
        draws = _Laboratories.drawn(len(self.places), _ANY_DISTANCE)
        offsets, logs = self._weighed(values[known], codes[known], typical, draws)
        evidence = np.logaddexp.reduce(logs)
        # Where the model is about right as it is, a set of one class does the most harm.
        near = _Laboratories.drawn(len(self.places), _SHORT_DISTANCE)
        one_sided = [
            self._weighed(values[known], codes[known], typical, replace(near, shares=shares))[1]
            for shares in (np.zeros(_DRAWS), np.ones(_DRAWS))
        ]
        absent = np.logaddexp.reduce(np.ravel(one_sided)) - np.log(2) - evidence
        weights = np.exp(logs - evidence)
        offset, gap = weights @ offsets, weights @ draws.gaps
        scales, share = draws.scales @ weights, weights @ draws.shares
        rest, own = self._log_sides(values - offset, gap, scales, share)
        inside = np.exp(own - np.logaddexp(rest, own))

        draws = draws.wary(len(self.places))
        offsets, logs = self._weighed(values[known], codes[known], typical, draws)
        weights = np.exp(logs - np.logaddexp.reduce(logs))
        low, high = np.quantile(offsets, [0.025, 0.975], weights=weights, method="inverted_cdf")
        kept = np.searchsorted(np.cumsum(weights), (np.arange(_KEPT) + 0.5) / _KEPT)
        new_scores = NewScores(
            self.midpoint + self.gap * (offsets + _SIDES * draws.gaps)[:, kept],
            self.gap * self.side_spreads[:, None] * draws.scales[:, kept],
            (scores[known & (codes != self.own)], scores[codes == self.own]),
        )
        return _Fit(offset, (low, high), gap, new_scores, inside, absent)

    def balance(self, gap: float) -> float:
        """The score that is as many spreads from either side. Midway is safer only for as long
        as the offset is unknown."""
        return self.midpoint + gap * self.gap * (
            self.side_spreads[0] / self.side_spreads.sum() - 0.5
        )

    def _weighed(
        self, labelled: Floats, codes: Indices, unlabelled: Floats, draws: _Laboratories
    ) -> tuple[Floats, Floats]:
        """For each draw, an offset near the one that fits it best, and the log of their weight."""
        gaps, scales, shares = draws.gaps, draws.scales, draws.shares
        worth = np.minimum(_COUNTED_LABELLED / np.bincount(codes)[codes], 1)
        if len(np.unique(codes)) < len(self.places):
            worth /= 1 + np.bincount(codes)[codes] * (_OWN_SHIFT / self.spreads[codes]) ** 2
        spreads = self.spreads[codes, None] * scales[(codes == self.own).astype(int)]
        centred = labelled[:, None] - self.places[codes, None] * gaps
        within = (np.square(self.side_spreads[:, None] * scales) * [1 - shares, shares]).sum(axis=0)
        loose = 1 / (within + gaps**2 * shares * (1 - shares))
        precisions = worth @ spreads**-2 + len(unlabelled) * loose
        pulls = worth @ (centred / spreads**2)
        pulls += (unlabelled.sum() - len(unlabelled) * gaps * (shares - 0.5)) * loose
        offsets = (pulls + draws.steps * np.sqrt(precisions)) / precisions

        logs = _log_student(offsets, draws.distances * self.offset_width, _OFFSET_TAILS)
        logs -= _log_student(draws.steps / np.sqrt(precisions), precisions**-0.5, _TAILS)
        logs += worth @ _log_normal(centred - offsets, spreads)
        sides = self._log_sides(unlabelled[:, None] - offsets, gaps, scales, shares)
        return offsets, logs + np.logaddexp(*sides).sum(axis=0)

    def _log_sides(
        self, values: Floats, gaps: Floats, scales: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        """The log densities of being of the rest, and of the score's class, at these values."""
        with np.errstate(divide="ignore"):
            rest, own = np.log1p(-shares), np.log(shares)
        return (
            rest + _log_normal(values + gaps / 2, self.side_spreads[0] * scales[0]),
            own + _log_normal(values - gaps / 2, self.side_spreads[1] * scales[1]),
        )


def _log_normal(values: Floats, spreads: Floats) -> Floats:
    return -np.square(values / spreads) / 2 - np.log(spreads)


def _log_student(values: Floats, widths: Floats, freedom: int) -> Floats:
    return -(freedom + 1) / 2 * np.log1p(np.square(values / widths) / freedom) - np.log(widths)


def _evenly_among(values: Floats, count: int) -> Floats:
    """`count` evenly spaced quantiles; the values themselves if there are that many."""
    if count == len(values):
        return values
    return np.quantile(values, (np.arange(count) + 0.5) / count, method="hazen")
