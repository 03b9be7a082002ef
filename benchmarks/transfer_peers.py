"""What a careful user would do instead of `auto`. Every peer weighs the classes equally."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from invarix.arrays import Floats, Indices
from invarix.preprocess.normalise import relative_ranks

# From the training values, classes and studies, and the test values, to the test samples' classes.
Method = Callable[[Floats, Indices, Indices, Floats], Indices]


def _logistic(norm: str, classes: int) -> BaseEstimator:
    if norm == "l2":
        model = LogisticRegression(class_weight="balanced", max_iter=1000)
        grid = {"C": np.logspace(-2, 2, 5)}
    else:
        model = LogisticRegression(
            l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=0
        )
        grid = {"C": np.logspace(-1, 2, 4)}
        if classes > 2:
            model, grid = OneVsRestClassifier(model), {"estimator__C": grid["C"]}
    return GridSearchCV(model, grid, cv=3, scoring="neg_log_loss")


def _on_best(genes: int, model: BaseEstimator, X: Floats, y: Indices, new: Floats) -> Indices:
    return make_pipeline(SelectKBest(k=min(genes, X.shape[1])), model).fit(X, y).predict(new)


def _rank_logistic(
    norm: str, genes: int, X: Floats, y: Indices, _: Indices, new: Floats
) -> Indices:
    return _on_best(genes, _logistic(norm, y.max() + 1), relative_ranks(X), y, relative_ranks(new))


def _rank_forest(X: Floats, y: Indices, _: Indices, new: Floats) -> Indices:
    forest = RandomForestClassifier(200, class_weight="balanced", random_state=0)
    return _on_best(1000, forest, relative_ranks(X), y, relative_ranks(new))


def _z_score_svm(X: Floats, y: Indices, _: Indices, new: Floats) -> Indices:
    svm = SVC(kernel="linear", class_weight="balanced")
    return make_pipeline(StandardScaler(), svm).fit(X, y).predict(new)


def _cohort_z_logistic(
    norm: str, genes: int, X: Floats, y: Indices, studies: Indices, new: Floats
) -> Indices:
    X = np.vstack([scale(X[studies == study]) for study in np.unique(studies)])
    return _on_best(genes, _logistic(norm, y.max() + 1), X, y, scale(new))


def _top_scoring_pairs(X: Floats, y: Indices, _: Indices, new: Floats) -> Indices:
    ranks = relative_ranks(X)
    votes = [_pair_votes(ranks, y == code, new) for code in range(y.max() + 1)]
    return np.argmax(votes, axis=0)


def _pair_votes(ranks: Floats, inside: np.ndarray, new: Floats) -> Floats:
    """The vote of the best 25 disjoint pairs among the 50 most raised and 50 most lowered genes."""
    ours, others = ranks[inside], ranks[~inside]
    order = np.argsort((ours.mean(0) - others.mean(0)) / (ours.std(0) + others.std(0) + 1e-9))
    raised, lowered = order[::-1][:50], order[:50]
    in_order = ranks[:, raised, None] > ranks[:, None, lowered]
    merits = in_order[inside].mean(axis=0) - in_order[~inside].mean(axis=0)
    votes = np.zeros(len(new))
    for _ in range(25):
        first, second = np.unravel_index(merits.argmax(), merits.shape)
        merits[first, :] = merits[:, second] = -np.inf
        votes += new[:, raised[first]] > new[:, lowered[second]]
    return votes


ONE_SAMPLE: dict[str, Method] = {
    "Ranks, best 500, l2 logistic": partial(_rank_logistic, "l2", 500),
    "Ranks, best 1,000, l1 logistic": partial(_rank_logistic, "l1", 1000),
    "k-TSP, 25 pairs": _top_scoring_pairs,
    "Ranks, best 1,000, forest": _rank_forest,
    "Training z-scores, linear SVM": _z_score_svm,
}
UNLABELLED: dict[str, Method] = {
    "Cohort z-scores, best 500, l2 logistic": partial(_cohort_z_logistic, "l2", 500),
    "Cohort z-scores, best 1,000, l1 logistic": partial(_cohort_z_logistic, "l1", 1000),
}
# The peer's ranks are over all shared genes, so it needs them all measured; `auto` needs only 20.
TWENTY_GENES: dict[str, Method] = {
    "Ranks, best 20, l2 logistic": partial(_rank_logistic, "l2", 20),
}
