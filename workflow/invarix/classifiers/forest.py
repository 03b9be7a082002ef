"""Random forests: scikit-learn's trees, grown without the forest's checks for each tree."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from invarix.arrays import Indices
from invarix.errors import InputError
from invarix.models.classifier import Classifier
from invarix.models.learner import Task
from invarix.models.reference_predictors import ForestPredictor


class RandomForest(Classifier):
    """The trees of `RandomForestClassifier(n_trees, random_state=random_state)`.

    A tree depends on its number and not on `n_trees`, so a smaller forest is a prefix of a larger
    one. With `first_tree`, the trees before it are left out, to be grown elsewhere and joined.
    """

    def __init__(
        self, n_trees: int = 200, random_state: int | None = 0, first_tree: int = 0
    ) -> None:
        self.n_trees = n_trees
        self.random_state = random_state
        self.first_tree = first_tree

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[ForestPredictor]:
        if not 0 <= self.first_tree < self.n_trees:
            raise InputError("A forest needs at least one tree: raise n_trees.")
        random = check_random_state(self.random_state)
        seeds = random.randint(np.iinfo(np.int32).max, size=self.n_trees)[self.first_tree :]
        by_gene = np.ascontiguousarray(task.X.T, np.float32)  # a split reads one gene at a time
        for train in trains:
            X = by_gene.take(train, axis=1).T
            trees = _grow(X, task.codes[train], seeds)
            yield _as_predictor(trees, np.unique(task.codes[train]), len(task.classes))


def _grow(X: np.ndarray, codes: Indices, seeds: Indices) -> list[Any]:
    random = np.random.RandomState()  # seeding one again is far cheaper than making one per tree
    grower = DecisionTreeClassifier(max_features="sqrt", random_state=random)
    trees = []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for seed in seeds.tolist():
            random.seed(seed)
            drawn = np.bincount(random.randint(0, len(X), len(X)), minlength=len(X))
            random.seed(seed)
            trees.append(grower.fit(X, codes, drawn.astype(float), check_input=False).tree_)
    return trees


def _as_predictor(trees: Sequence[Any], present: Indices, class_count: int) -> ForestPredictor:
    def of_all_nodes(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children = np.column_stack([of_all_nodes("children_left"), of_all_nodes("children_right")])
    is_leaf = children[:, 0] < 0
    children += np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    features = of_all_nodes("feature")
    # A forest without a single split still needs a column for its leaves to point at.
    columns = np.unique(features[~is_leaf]) if not is_leaf.all() else np.zeros(1, np.intp)
    shares = np.zeros((len(features), class_count))
    shares[:, present] = of_all_nodes("value")[:, 0]
    tested = np.searchsorted(columns, features)
    return ForestPredictor(columns, roots, tested, of_all_nodes("threshold"), children, shares)
