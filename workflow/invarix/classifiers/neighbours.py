"""k nearest neighbours, with one Gram matrix for all folds."""

from collections.abc import Iterator, Sequence

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.errors import InputError
from invarix.models.classifier import Classifier
from invarix.models.learner import Task
from invarix.models.reference_predictors import (
    NeighbourPredictor,
    distances_from_products,
    nearest,
    neighbour_scores,
)


class NearestNeighbours(Classifier):
    """An equal vote of the `n_neighbors` training samples at the least Euclidean distance."""

    def __init__(self, n_neighbors: int = 3) -> None:
        self.n_neighbors = n_neighbors

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[NeighbourPredictor]:
        columns = np.arange(task.X.shape[1])
        for train in trains:
            self._require_neighbours(train)
            yield NeighbourPredictor(
                columns, task.X[train], task.codes[train], len(task.classes), int(self.n_neighbors)
            )

    def held_out_scores(self, task: Task, splits: Sequence[Split]) -> list[Floats]:
        gram = task.X @ task.X.T
        norms = gram.diagonal()
        distances, errors = distances_from_products(gram, norms, norms, task.X.shape[1])
        scores = []
        for train, test in splits:
            self._require_neighbours(train)
            among = distances[test].take(train, axis=1)
            queries = [task.X[row] for row in test]  # views: a copy would cost more than the fold
            chosen = nearest(among, errors[test], self.n_neighbors, queries, task.X, train)
            fold = neighbour_scores(task.codes[chosen], len(task.classes))
            scores.append(fold[:, 0] if fold.shape[1] == 1 else fold)
        return scores

    def _require_neighbours(self, train: Indices) -> None:
        if not 1 <= self.n_neighbors <= len(train):
            raise InputError(
                f"A vote of {self.n_neighbors} neighbours is impossible with {len(train)} "
                f"training samples. Choose from 1 to {len(train)} neighbours."
            )
