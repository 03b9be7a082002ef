"""A linear rule on the order of its signature's genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.classifiers.predictors import LinearPredictor, Predictor, joint_columns
from invarix.preprocessing.ranks import relative_ranks


@dataclass(frozen=True)
class RankPredictor(Predictor):
    """Each score ranks its own member genes within the sample, and weighs those ranks.

    So it is monotone invariant, and needs no gene beyond the signature.
    """

    members: Indices  # scores x genes per score, as positions in `columns`
    weights: Floats  # the same shape
    intercepts: Floats

    @classmethod
    def on_ranks_of(cls, genes: Indices, emphasis: Floats, rule: LinearPredictor) -> Self:
        """From a rule that was fitted on the relative ranks of `genes`, times `emphasis`."""
        weights = np.zeros((1, len(genes)))  # a gene of no weight still takes up a rank
        weights[:, rule.columns] = rule.weights
        members = np.arange(len(genes))[None, :]
        return cls(genes, members, weights * emphasis, rule.intercepts, details=rule.details)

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

    @classmethod
    def one_against_all(cls, parts: Sequence[Self]) -> Self:
        columns, positions = joint_columns(parts)
        return cls(
            columns,
            np.vstack([at[part.members] for part, at in zip(parts, positions, strict=True)]),
            np.vstack([part.weights for part in parts]),
            np.concatenate([part.intercepts for part in parts]),
        )
