"""10 x 10 cross-validation of `auto` beside a grid search over as many linear SVMs."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.harness import Row, best_time, generated_counts, real_cohort, shape_of
from invarix import cross_predict
from invarix.arrays import Floats, Indices
from invarix.evaluation.splits import make_splits
from invarix.models.auto import INNER_FOLDS, SETTINGS_TRIED, AutoClassifier
from invarix.models.top_pairs import TopScoringPairs


def rows() -> Iterator[Row]:
    X, sheet = real_cohort("bcr_abl")
    y = np.unique(sheet["label"], return_inverse=True)[1]
    yield from _compare("bcr_abl", X, y)
    yield from _compare("bcr_abl, shuffled labels", X, np.random.default_rng(0).permutation(y))
    for samples, genes in ((30, 2000), (929, 20_684)):
        counts, y = generated_counts(samples, genes)
        yield from _compare("log counts", np.log2(counts + 1), y)


def _compare(name: str, X: Floats, y: Indices) -> Iterator[Row]:
    data, splits = f"{name}, {shape_of(X)}", make_splits(y, None, 10, 10, 0)
    train = splits[0][0]
    tried = SETTINGS_TRIED if len(X) < 500 else 1
    grid = {"C": np.logspace(-4, 1, tried) if tried > 1 else [1.0]}
    search = GridSearchCV(SVC(kernel="linear"), grid, cv=INNER_FOLDS, refit=False)
    peer = best_time(lambda: search.fit(X[train], y[train]), 1) * len(splits)

    def seconds(model: object) -> float:
        cross_predict(model, X[:, :300], y, splits[:2])
        return best_time(lambda: cross_predict(model, X, y, splits), budget=2)

    ours = seconds(AutoClassifier())
    peer_name = f"GridSearchCV, {SETTINGS_TRIED} settings"
    yield Row("auto", data, ours, peer_name, peer * SETTINGS_TRIED / tried, 10)
    yield Row("ktsp", data, seconds(TopScoringPairs()))
