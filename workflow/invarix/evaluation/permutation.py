"""The label-permutation test: how often shuffled labels cross-validate as well as real ones."""

from dataclasses import dataclass, replace

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.evaluation.cross_validation import held_out_scores
from invarix.evaluation.metrics import rates
from invarix.evaluation.splits import group_codes, make_splits
from invarix.models.learner import Learner, Task
from invarix.preprocess.impute import filled, gene_means
from invarix.progress import with_progress

_STREAM = 5  # keeps these draws apart from others made from the run's seed
MOST_SAMPLES = 500  # more would take hours, and only tell what the intervals do
_FEWEST_SUBJECTS = 10  # of each class, however many samples they have


class LabelShuffler:
    """Shuffles labels as the study's design allows.

    Subjects of one class trade labels; a subject with several shuffles its own, as in pairs.
    """

    def __init__(self, codes: Indices, subjects: Indices) -> None:
        self._codes, self._subjects = codes, subjects
        self._first_codes = codes[np.unique(subjects, return_index=True)[1]]
        self._mixed = np.bincount(subjects, codes != self._first_codes[subjects]) > 0
        self._by_subject = np.argsort(subjects, kind="stable")

    def shuffled(self, random: np.random.Generator, times: int) -> Indices:
        """Times x samples."""
        between, whole = np.tile(self._first_codes, (times, 1)), ~self._mixed
        between[:, whole] = random.permuted(between[:, whole], axis=1)
        codes = between[:, self._subjects]
        rows = self._by_subject[self._mixed[self._subjects[self._by_subject]]]
        order = np.argsort(self._subjects[rows] + random.random((times, len(rows))), axis=1)
        codes[:, rows] = self._codes[rows][order]
        return codes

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
    samples: int


def permutation_test(
    classifier: Learner, task: Task, folds: int, permutations: int, seed: int
) -> PermutationResult:
    """p = (b + 1) / (n + 1), where b of n shuffles do at least as well as the real labels.

    Real and shuffled labels are treated alike, each with stratified folds drawn for it.
    The AUC decides between equal balanced accuracies, whose many ties would inflate p.
    """
    task = _prepared(task, seed)
    shuffler = LabelShuffler(task.codes, group_codes(task.groups, len(task.codes)))

    def statistic(number: int) -> tuple[float, float]:
        random = np.random.default_rng([seed, _STREAM, number])
        codes = shuffler.shuffled(random, 1)[0] if number else task.codes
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
        len(task.codes),
    )


def _merit(
    classifier: Learner, task: Task, codes: Indices, folds: int, seed: int
) -> tuple[float, float]:
    splits = make_splits(codes, task.groups, folds, 1, seed)
    scores = np.concatenate(held_out_scores(classifier, replace(task, codes=codes), splits))
    found = rates(codes[np.concatenate([test for _, test in splits])], scores)
    return round(found["balanced_accuracy"], 12), round(found["auc"], 12)


def _prepared(task: Task, seed: int) -> Task:
    """On the usable genes, without gaps. No shuffle changes these, so the test stays exact."""
    if len(task.X) > MOST_SAMPLES:
        task = task.subset(_some_subjects(task, seed))
    X = task.X
    if task.counted is not None:
        X = X.compress(task.usable(np.arange(len(X))), axis=1)
    if np.isnan(X).any():
        means = gene_means(X)
        X = filled(X, means).compress(~np.isnan(means), axis=1)
    return replace(task, X=X, counted=None, threshold=None)


def _some_subjects(task: Task, seed: int) -> Indices:
    """The rows of random subjects, with classes as nearly equal as may be."""
    subjects = group_codes(task.groups, len(task.X))
    order = np.random.default_rng([seed, _STREAM]).permutation(subjects.max() + 1)[subjects]
    turns = np.empty(len(subjects), np.intp)
    for own in (task.codes == code for code in range(len(task.classes))):
        turns[own] = np.unique(order[own], return_inverse=True)[1]
    last = max(np.sort(turns)[MOST_SAMPLES], _FEWEST_SUBJECTS)
    return np.flatnonzero(turns < last)
