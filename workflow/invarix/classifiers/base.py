"""What all classifiers share: each fits many training sets in one call, and `fit` is one set."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.predictors import Predictor, predicted_codes
from invarix.classifiers.task import Task


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier whose fitted state is one `Predictor`."""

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit_task(self._validated_task(X, y))

    def _validated_task(self, X: ArrayLike, y: ArrayLike) -> Task:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        return Task.from_labels(X, y)

    def _fit_task(self, task: Task) -> Self:
        (self.predictor_,) = self.fit_predictors(task, [np.arange(len(task.X))])
        self.classes_ = task.classes
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.predictor_.scores(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        codes = predicted_codes(self.decision_function(X))
        return self.classes_[codes]


class TwoClassClassifier(Classifier):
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


class LinearCoefficients:
    """`coef_` and `intercept_`, shaped as in scikit-learn's LinearSVC."""

    predictor_: Predictor
    n_features_in_: int

    @property
    def coef_(self) -> Floats:
        weights = self.predictor_.column_weights()
        if weights is None:
            raise AttributeError("This model has no coefficients.")
        coefficients = np.zeros((len(weights), self.n_features_in_))
        coefficients[:, self.predictor_.columns] = weights
        return coefficients

    @property
    def intercept_(self) -> Floats:
        return getattr(self.predictor_, "intercepts", np.zeros(len(self.coef_)))
