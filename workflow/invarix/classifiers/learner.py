"""What cross-validation asks of a method. It needs no scikit-learn, which is slow to load."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.predictors import Predictor
from invarix.classifiers.task import Task


class Learner(ABC):
    """A method that fits many training sets in one call, so that they can share work."""

    @abstractmethod
    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterable[Predictor]:
        """One predictor per set of training rows, each as if fitted on those rows alone."""

    def held_out_scores(self, task: Task, splits: Sequence[Split]) -> list[Floats]:
        """Each split's held-out scores. Overridden where they come cheaper than the predictors."""
        predictors = self.fit_predictors(task, [train for train, _ in splits])
        return [
            predictor.scores(task.X[test])
            for predictor, (_, test) in zip(predictors, splits, strict=True)
        ]


class TwoClassLearner(Learner):
    """A method for two classes, which takes on more by one against all."""

    @abstractmethod
    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterable[Predictor]:
        """As `fit_predictors`, for the class `positive` (+1) against all others (-1)."""

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        by_class = [self.fit_two_class(task, positive, trains) for positive in task.positives]
        for parts in zip(*by_class, strict=True):
            yield parts[0] if len(parts) == 1 else parts[0].one_against_all(parts)
