"""The decision rules of the reference models: nearest neighbours, forests and small networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.models.predictors import Predictor

_EPSILON = float(np.finfo(float).eps)


def vote_scores(shares: Floats) -> Floats:
    """Each class's share of the votes; of two classes, the lead of the second.

    A tie goes to the first class, as in scikit-learn.
    """
    if shares.shape[1] > 2:
        return shares
    lead = shares[:, 1:] - shares[:, :1]
    return np.where(lead == 0, -_EPSILON, lead)


def squared_norms(values: Floats) -> Floats:
    return np.einsum("ij,ij->i", values, values)


def distances_from_products(
    products: Floats, query_norms: Floats, sample_norms: Floats, features: int
) -> tuple[Floats, Floats]:
    """Squared distances, and for each query a bound on their rounding error."""
    distances = query_norms[:, None] + sample_norms - 2 * products
    return distances, 4 * (features + 2) * _EPSILON * (query_norms + sample_norms.max())


def nearest(
    distances: Floats,
    errors: Floats,
    count: int,
    queries: Sequence[Floats],
    samples: Floats,
    rows: Indices,
) -> Indices:
    """Each query's `count` nearest among `samples[rows]`; of equally near ones, the first.

    Where rounding in `distances` could change the answer, it is settled by direct differences.
    """
    order = np.argsort(distances, axis=1)
    limits = np.take_along_axis(distances, order[:, count - 1 : count], axis=1)
    contenders = distances <= limits + 2 * errors[:, None]
    chosen = rows[order[:, :count]]
    for query in np.flatnonzero(contenders.sum(axis=1) > count).tolist():
        close = rows[contenders[query]]
        exact = squared_norms(samples[close] - queries[query])
        chosen[query] = close[np.argsort(exact, kind="stable")[:count]]
    return chosen


def neighbour_scores(codes: Indices, class_count: int) -> Floats:
    """Scores from the classes of each query's neighbours."""
    return vote_scores(np.eye(class_count)[codes].mean(axis=1))


@dataclass(frozen=True)
class NeighbourPredictor(Predictor):
    samples: Floats  # the training samples x columns
    codes: Indices
    class_count: int
    neighbours: int

    def _score(self, values: Floats) -> Floats:
        distances, errors = distances_from_products(
            values @ self.samples.T,
            squared_norms(values),
            squared_norms(self.samples),
            len(self.columns),
        )
        rows = np.arange(len(self.samples))
        chosen = nearest(distances, errors, self.neighbours, list(values), self.samples, rows)
        return neighbour_scores(self.codes[chosen], self.class_count)


@dataclass(frozen=True)
class ForestPredictor(Predictor):
    """The nodes of all trees in one table. A leaf is its own child."""

    roots: Indices  # per tree
    tested: Indices  # per node: a position in `columns`
    thresholds: Floats  # per node: a larger value goes to the second child
    children: Indices  # nodes x 2
    shares: Floats  # nodes x classes

    def _score(self, values: Floats) -> Floats:
        values = values.astype(np.float32)  # as scikit-learn rounds them before it splits
        rows = np.arange(len(values))[:, None]
        nodes = np.tile(self.roots, (len(values), 1))
        for _ in self.tested:  # no path is longer, even in a damaged file
            above = values[rows, self.tested[nodes]] > self.thresholds[nodes]
            nodes, before = self.children[nodes, above.astype(np.intp)], nodes
            if np.array_equal(nodes, before):
                break
        return vote_scores(self.shares[nodes].mean(axis=1))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One forest of the trees of all parts, which were grown on the same samples."""
        columns, first = np.unique(np.concatenate([p.columns for p in parts]), return_index=True)
        starts = np.cumsum([0, *(len(part.tested) for part in parts[:-1])])
        tested = np.concatenate([np.searchsorted(columns, p.columns)[p.tested] for p in parts])
        children = np.concatenate([p.children + at for p, at in zip(parts, starts, strict=True)])
        tested[children[:, 0] == children[:, 1]] = 0  # the leaves, as in a forest grown whole
        fills = [part.fill for part in parts if part.fill is not None]
        return cls(
            columns,
            np.concatenate([part.roots + at for part, at in zip(parts, starts, strict=True)]),
            tested,
            np.concatenate([part.thresholds for part in parts]),
            children,
            np.concatenate([part.shares for part in parts]),
            fill=np.concatenate(fills)[first] if fills else None,
            details=parts[0].details,
        )


@dataclass(frozen=True)
class NetworkPredictor(Predictor):
    """A projection, layers of tanh units, and a linear layer that gives the log odds."""

    centre: Floats  # per column
    basis: Floats  # components x columns
    widths: Indices  # of each layer's output
    weights: Floats  # each layer's inputs x outputs, flattened, one layer after another
    biases: Floats  # likewise

    def _score(self, values: Floats) -> Floats:
        # BLAS would round a row differently according to its neighbours.
        signal = np.einsum("ij,kj->ik", values - self.centre, self.basis)
        sizes = self.widths * [len(self.basis), *self.widths[:-1]]
        weights = np.split(self.weights, np.cumsum(sizes)[:-1])
        biases = np.split(self.biases, np.cumsum(self.widths)[:-1])
        for flat, bias in zip(weights, biases, strict=True):
            summed = np.einsum("ij,jk->ik", signal, flat.reshape(-1, len(bias))) + bias
            signal = np.tanh(summed)
        return summed[:, 1:] - summed[:, :1] if summed.shape[1] == 2 else summed
