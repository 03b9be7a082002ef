"""Fitted decision rules. They need only NumPy, so a saved model starts quickly."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Floats, Indices
from invarix.preprocess.impute import filled
from invarix.preprocess.normalise import relative_ranks

# Beyond this share, errors rise steeply: docs/transfer.md has the measurement.
MAX_ABSENT_WEIGHT = 0.4


def predicted_codes(scores: Floats) -> Indices:
    """The class of each sample: one score from zero up means class 1; of several, the highest."""
    return (scores >= 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def midway(means: Floats) -> Floats:
    """From classes x scores: the offsets that put each boundary as near as may be midway between
    its two classes."""
    if means.shape[1] == 1:
        return means.mean(axis=0)
    own = means.diagonal()
    return (own[:, None] - means + means.T - own).mean(axis=1) / 2


@dataclass(frozen=True)
class Predictor(ABC):
    """A decision rule over the signature `columns` of a matrix.

    Every field is an array or a JSON value, so that one routine can store any predictor.
    """

    tolerates_absent: ClassVar[bool] = False  # whether a NaN only takes away its gene's part

    columns: Indices
    offsets: Floats | None = field(default=None, kw_only=True)  # subtracted from the scores
    fill: Floats | None = field(default=None, kw_only=True)  # per column, for missing values
    details: dict[str, Any] = field(default_factory=dict, kw_only=True)  # facts about the fit

    def scores(self, X: Floats) -> Floats:
        """One score per sample for two classes, otherwise one per sample and class."""
        return self.signature_scores(X.take(self.columns, axis=1))

    def signature_scores(self, values: Floats) -> Floats:
        """The same, from the signature's columns alone."""
        if self.fill is not None:
            values = filled(values, self.fill)
        scores = self._score(values)
        if self.offsets is not None:
            scores = scores - self.offsets
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def shifted(self, by: ArrayLike) -> Self:
        """The same rule with each score lower by its entry of `by`."""
        before = 0.0 if self.offsets is None else self.offsets
        return replace(self, offsets=before + np.atleast_1d(np.asarray(by, np.float64)))

    def absent_weight(self, values: Floats) -> Floats:
        """Per sample, the share of a score's weight that lies on NaN values; the largest share
        where there are several scores. In a rule without weights, the genes count alike."""
        return self._absent_shares(values).max(axis=1)

    def _absent_shares(self, values: Floats) -> Floats:
        stakes = self._stakes()
        totals = np.maximum(stakes.sum(axis=1), np.finfo(float).tiny)
        return np.einsum("ij,kj->ik", np.isnan(values), stakes) / totals

    def _stakes(self) -> Floats:
        weights = self.column_weights()
        return np.ones((1, len(self.columns))) if weights is None else np.abs(weights)

    @abstractmethod
    def _score(self, values: Floats) -> Floats:
        """Samples x scores from the signature's values. No row may depend on another."""

    def column_weights(self) -> Floats | None:
        """Scores x columns: how each signature gene pulls, where the rule has such weights."""
        return None

    def among(self, selected: Indices) -> Self:
        """The same rule for the whole matrix, having been fitted on its columns `selected`."""
        return replace(self, columns=selected[self.columns])

    @classmethod
    def one_against_all(cls, parts: Sequence[Self]) -> "Predictor":
        """Join the two-class rules of each class against the rest."""
        raise NotImplementedError(f"{cls.__name__} is fitted on all classes at once")


def join_classes(parts: Sequence[Predictor]) -> Predictor:
    """One rule from each class's rule against the rest, all fitted on the same samples."""
    if len(parts) == 1:
        return parts[0]
    joint = parts[0].one_against_all(parts)
    if parts[0].fill is None:
        return joint
    fill = np.empty(len(joint.columns))
    for part in parts:
        fill[np.searchsorted(joint.columns, part.columns)] = part.fill
    return replace(joint, fill=fill)


def joint_columns(parts: Sequence[Predictor]) -> tuple[Indices, list[Indices]]:
    columns = np.unique(np.concatenate([part.columns for part in parts]))
    return columns, [np.searchsorted(columns, part.columns) for part in parts]


def _joint_details(parts: Sequence[Predictor]) -> dict[str, Any]:
    return {key: [part.details[key] for part in parts] for key in parts[0].details}


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    weights: Floats  # scores x columns
    intercepts: Floats

    def _score(self, values: Floats) -> Floats:
        # BLAS would round a row differently according to its neighbours.
        return np.einsum("ij,kj->ik", values, self.weights) + self.intercepts

    def column_weights(self) -> Floats:
        return self.weights

    @classmethod
    def one_against_all(cls, parts: Sequence[Self]) -> Self:
        columns, positions = joint_columns(parts)
        weights = np.zeros((len(parts), len(columns)))
        for row, part, position in zip(weights, parts, positions, strict=True):
            row[position] = part.weights[0]
        intercepts = np.concatenate([part.intercepts for part in parts])
        return cls(columns, weights, intercepts, details=_joint_details(parts))


@dataclass(frozen=True)
class PairVotePredictor(Predictor):
    """Each pair votes +1 where its first gene is at least its second, otherwise -1."""

    pairs: Indices  # pairs x 2, as positions in `columns`
    weights: Floats  # scores x pairs

    def _score(self, values: Floats) -> Floats:
        first, second = self.pairs.T
        votes = np.where(values.take(first, axis=1) >= values.take(second, axis=1), 1.0, -1.0)
        return np.einsum("ij,kj->ik", votes, self.weights)

    def column_weights(self) -> Floats:
        signs = np.zeros((len(self.pairs), len(self.columns)))
        np.put_along_axis(signs, self.pairs, np.array([[1.0, -1.0]]), axis=1)
        return self.weights @ signs

    @classmethod
    def one_against_all(cls, parts: Sequence[Self]) -> Self:
        columns, positions = joint_columns(parts)
        pairs = np.concatenate([at[part.pairs] for part, at in zip(parts, positions, strict=True)])
        owners = np.repeat(np.arange(len(parts)), [len(part.pairs) for part in parts])
        weights = np.zeros((len(parts), len(pairs)))
        weights[owners, np.arange(len(pairs))] = np.concatenate([p.weights[0] for p in parts])
        return cls(columns, pairs, weights, details=_joint_details(parts))


@dataclass(frozen=True)
class PairPredictor(Predictor):
    """`slope` times the first column less the second: its sign only compares the two."""

    slope: float
    merit: float  # from 0 to 1: the share of an empty model's objective that the pair saves

    def _score(self, values: Floats) -> Floats:
        return self.slope * (values[:, :1] - values[:, 1:])

    def column_weights(self) -> Floats:
        return np.array([[self.slope, -self.slope]])

    @classmethod
    def one_against_all(cls, parts: Sequence[Self]) -> PairVotePredictor:
        # A monotone change alters the sizes of differences, so classes compete by merit instead.
        pair = np.array([[0, 1]])
        return PairVotePredictor.one_against_all(
            [
                PairVotePredictor(p.columns, pair, np.array([[1 + p.merit]]), details=p.details)
                for p in parts
            ]
        )


def on_ladder(values: Floats, ladder: Floats) -> Floats:
    """Each sample's lowest value becomes the ladder's lowest rung, and so on up (quantile
    normalisation). `ladder` is one rising row, or one for each sample."""
    twice = np.rint(relative_ranks(values) * (2 * values.shape[1] + 2)).astype(np.intp) - 2
    rungs = np.repeat(np.atleast_2d(ladder), 2, axis=1)
    with_halves = (rungs[:, :-1] + rungs[:, 1:]) / 2  # tied values may stand between two rungs
    return np.take_along_axis(with_halves, twice, axis=1)


@dataclass(frozen=True)
class OrderPredictor(Predictor):
    """A sample's genes take the rungs of a fixed ladder in their order, and each score weighs how
    far they then stand from their centres. So it is monotone invariant, and reads no other gene.

    An absent gene takes its usual rung away with it, and the others make up its weight.
    """

    tolerates_absent = True

    ladder: Floats  # per column, rising
    centres: Floats  # scores x columns: the level midway between the score's class and the rest
    weights: Floats  # scores x columns
    intercepts: Floats

    def _score(self, values: Floats) -> Floats:
        absent, ladder = np.isnan(values), self.ladder
        if absent.any():
            in_usual_order = absent[:, np.argsort(self.centres.mean(axis=0), kind="stable")]
            ladder = ladder[np.argsort(in_usual_order, axis=1, kind="stable")]
        levels = np.where(absent, 0, on_ladder(np.where(absent, np.inf, values), ladder))
        # BLAS would round a row differently according to its neighbours.
        sums = np.einsum("ij,kj->ik", levels, self._pulls)
        sums -= np.einsum("ij,kj->ik", ~absent, self._pulls * self.centres)
        return sums / np.maximum(1 - self._absent_shares(values), 1e-3) + self.intercepts

    def column_weights(self) -> Floats:
        return self.weights

    @property
    def _pulls(self) -> Floats:
        # The rungs have a fixed sum, so a gene of no weight still serves as the others' yardstick.
        return self.weights - self.weights.mean(axis=1, keepdims=True)

    def _stakes(self) -> Floats:
        return np.abs(self._pulls)


@dataclass(frozen=True)
class RankPredictor(Predictor):
    """Each score ranks its own member genes within the sample, and weighs those ranks.

    It is the rule of `auto` in model files of format 1.
    """

    members: Indices  # scores x genes per score, as positions in `columns`
    weights: Floats  # the same shape
    intercepts: Floats

    def _score(self, values: Floats) -> Floats:
        sums = [
            np.einsum("ij,j->i", relative_ranks(values.take(members, axis=1)), weights)
            for members, weights in zip(self.members, self.weights, strict=True)
        ]
        return np.column_stack(sums) + self.intercepts

    def column_weights(self) -> Floats:
        weights = np.zeros((len(self.members), len(self.columns)))
        np.put_along_axis(weights, self.members, self.weights, axis=1)
        return weights
