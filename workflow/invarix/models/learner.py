"""What cross-validation asks of a method. It needs no scikit-learn, which is slow to load."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from invarix.arrays import Floats, Indices, Mask, Split
from invarix.models.predictors import Predictor, join_classes

Derived = TypeVar("Derived")
Scored: TypeAlias = tuple[Predictor, Floats]
_FEWEST_USABLE = 10


@dataclass(frozen=True)
class Task:
    """Labelled samples, ready for a classifier."""

    X: Floats  # C-contiguous, samples x features
    codes: Indices  # each sample's position in `classes`
    classes: NDArray[Any]
    groups: Indices | None = None  # for a classifier that splits its training set again
    studies: Indices | None = None  # each sample's cohort, where several were stacked
    counted: Mask | None = None  # if X comes from counts: where there were enough reads to trust
    # Moves a fold's threshold, given the scores that its own rows had when they were held out.
    threshold: Callable[[Predictor, "Task", Indices, Floats], Predictor] | None = None
    _derived: dict[Hashable, tuple[Floats, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def from_labels(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        groups: Indices | None = None,
        studies: ArrayLike | None = None,
    ) -> Self:
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) < 2:
            raise ValueError("The samples hold only one class; a classifier needs two.")
        numbered = None if studies is None else np.unique(studies, return_inverse=True)[1]
        if numbered is not None and numbered.shape != codes.shape:
            raise ValueError("`studies` must hold one value per sample.")
        return cls(np.ascontiguousarray(X, np.float64), codes, classes, groups, numbered)

    def subset(self, rows: Indices) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        studies = None if self.studies is None else self.studies[rows]
        X, codes = self.X[rows], self.codes[rows]
        counted = None if self.counted is None else self.counted[rows]
        return replace(
            self, X=X, codes=codes, groups=groups, studies=studies, counted=counted, _derived={}
        )

    def usable(self, train: Indices) -> Mask:
        """The genes that a fit on these rows may use. The barely counted show a library's depth.

        Half of the smallest class is enough, which keeps a gene that only one class expresses.
        """
        everything = np.ones(self.X.shape[1], bool)
        if (counted := self.counted) is None:
            return everything
        totals = self.derived("counted", lambda _: counted.sum(axis=0))
        found = totals - np.delete(counted, train, axis=0).sum(axis=0)
        enough = found >= np.unique(self.codes[train], return_counts=True)[1].min() / 2
        return enough if enough.sum() >= _FEWEST_USABLE else everything

    def derived(self, key: Hashable, compute: Callable[[Floats], Derived]) -> Derived:
        """`compute(X)`, kept for later calls and for copies that differ only in their labels."""
        if key not in self._derived or self._derived[key][0] is not self.X:
            self._derived[key] = (self.X, compute(self.X))
        return self._derived[key][1]

    @property
    def positives(self) -> range:
        """The class that is +1 in each two-class problem."""
        return range(1, 2) if len(self.classes) == 2 else range(len(self.classes))

    def signs(self, positive: int) -> Floats:
        return np.where(self.codes == positive, 1.0, -1.0)


class Learner(ABC):
    """A method that fits many training sets in one call, so that they can share work."""

    # Whether it deals with NaN and heeds `Task.usable`. Otherwise each fold is prepared for it.
    takes_missing: ClassVar[bool] = False

    @abstractmethod
    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterable[Predictor]:
        """One predictor per set of training rows, each as if fitted on those rows alone."""

    def scored_predictors(self, task: Task, splits: Sequence[Split]) -> Iterator[Scored]:
        """Each split's predictor and its held-out scores. Overridden where a fit leaves them."""
        return scored(self.fit_predictors(task, [train for train, _ in splits]), task, splits)

    def held_out_scores(self, task: Task, splits: Sequence[Split]) -> list[Floats]:
        """The scores alone. Overridden where they come cheaper than the predictors."""
        return [scores for _, scores in self.scored_predictors(task, splits)]


def scored(
    predictors: Iterable[Predictor], task: Task, splits: Sequence[Split]
) -> Iterator[Scored]:
    for predictor, (_, test) in zip(predictors, splits, strict=True):
        yield predictor, predictor.signature_scores(task.X[np.ix_(test, predictor.columns)])


class TwoClassLearner(Learner):
    """A method for two classes, which takes on more by one against all."""

    @abstractmethod
    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterable[Predictor]:
        """As `fit_predictors`, for the class `positive` (+1) against all others (-1)."""

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        by_class = [self.fit_two_class(task, positive, trains) for positive in task.positives]
        yield from map(join_classes, zip(*by_class, strict=True))
