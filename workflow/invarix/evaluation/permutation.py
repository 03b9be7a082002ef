"""The label-permutation test: how often shuffled labels cross-validate as well as real ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.evaluation.cross_validation import held_out_scores
from invarix.evaluation.metrics import rates
from invarix.evaluation.splits import group_codes, make_splits
from invarix.models.learner import Learner, Task
from invarix.progress import with_progress

_STREAM = 5  # keeps these draws apart from others made from the run's seed


class LabelShuffler:
    """Shuffles labels as the study's design allows.

    Subjects of one class trade labels; a subject with several shuffles its own, as in pairs.
    """

    def __init__(self, codes: Indices, subjects: Indices) -> None:
        self._codes, self._subjects = codes, subjects
        self._first_codes = codes[np.unique(subjects, return_index=True)[1]]
        self._mixed = np.bincount(subjects, codes != self._first_codes[subjects]) > 0
        self._by_subject = np.argsort(subjects, kind="stable")

    def shuffled(self, random: np.random.Generator) -> Indices:
        within = np.empty_like(self._codes)
        order = np.lexsort((random.random(len(within)), self._subjects))
        within[self._by_subject] = self._codes[order]
        between = self._first_codes.copy()
        between[~self._mixed] = random.permutation(between[~self._mixed])
        return np.where(self._mixed[self._subjects], within, between[self._subjects])

    @property
    def description(self) -> str:
        if len(self._mixed) == len(self._codes):
            return "between samples"
        if self._mixed.all():
            return "within each subject"
        if self._mixed.any():
            return "within subjects that have several classes, and between the others"
        return "between whole subjects"


@dataclass(frozen=True)
class PermutationResult:
    observed: float  # the balanced accuracy of one cross-validation
    null: Floats  # the same for each shuffle
    p_value: float
    shuffled: str  # how, in words


def permutation_test(
    classifier: Learner, task: Task, folds: int, permutations: int, seed: int
) -> PermutationResult:
    """p = (b + 1) / (n + 1), where b of n shuffles do at least as well as the real labels.

    Real and shuffled labels are treated alike, each with stratified folds drawn for it.
    The AUC decides between equal balanced accuracies, whose many ties would inflate p.
    """
    task = replace(task, X=_compressed(classifier, task.X), threshold=None)
    shuffler = LabelShuffler(task.codes, group_codes(task.groups, len(task.codes)))

    def statistic(number: int) -> tuple[float, float]:
        random = np.random.default_rng([seed, _STREAM, number])
        codes = shuffler.shuffled(random) if number else task.codes
        return _merit(classifier, task, codes, folds, int(random.integers(2**32)))

    observed = statistic(0)
    numbers = with_progress(range(1, permutations + 1), permutations, "permutations")
    null = [statistic(number) for number in numbers]
    as_good = sum(merit >= observed for merit in null)
    return PermutationResult(
        observed[0],
        np.array([balanced for balanced, _ in null]),
        (as_good + 1) / (permutations + 1),
        shuffler.description,
    )


def _merit(
    classifier: Learner, task: Task, codes: Indices, folds: int, seed: int
) -> tuple[float, float]:
    splits = make_splits(codes, task.groups, folds, 1, seed)
    scores = np.concatenate(held_out_scores(classifier, replace(task, codes=codes), splits))
    found = rates(codes[np.concatenate([test for _, test in splits])], scores)
    return round(found["balanced_accuracy"], 12), round(found["auc"], 12)


def _compressed(classifier: Any, X: Floats) -> Floats:
    """A narrow matrix with the inner products of `X`, if these are all that the classifier sees.

    It spares every shuffle the Gram matrix of all genes, which is most of an l2 SVM's work.
    """
    invariance = getattr(classifier, "invariance", "monotone")
    by_products = getattr(classifier, "norm", None) == "l2" and invariance != "monotone"
    if not by_products or X.shape[1] < 4 * len(X) or np.isnan(X).any():
        return X
    if invariance in ("shift", "affine"):
        X = X - X.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(X @ X.T)
    root = vectors * np.sqrt(np.maximum(values, 0) / 2)
    return np.hstack([root, -root])  # each row sums to zero, so centring it again changes nothing
