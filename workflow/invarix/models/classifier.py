"""Learners as scikit-learn estimators: `fit` is the case of one training set."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from invarix.arrays import Floats
from invarix.models.learner import Learner, Task, TwoClassLearner
from invarix.models.predictors import Predictor, predicted_codes


class Classifier(ClassifierMixin, BaseEstimator, Learner):
    """A scikit-learn classifier whose fitted state is one `Predictor`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        return self._fit_task(Task.from_labels(X, y))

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


class TwoClassClassifier(TwoClassLearner, Classifier):
    """A scikit-learn classifier that takes on more than two classes by one against all."""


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
