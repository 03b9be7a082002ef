"""Any installed scikit-learn classifier, named in the config. It has no model file."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from invarix.arrays import Floats, Indices
from invarix.errors import InputError
from invarix.models.classifier import Classifier
from invarix.models.learner import Task
from invarix.models.predictors import Predictor

_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class EstimatorPredictor(Predictor):
    estimator: Any  # fitted on the codes of the classes

    def _score(self, values: Floats) -> Floats:
        estimator = self.estimator
        if hasattr(estimator, "decision_function"):
            return np.reshape(estimator.decision_function(values), (len(values), -1))
        if hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(values)
        else:
            probabilities = np.eye(len(estimator.classes_))[estimator.predict(values)]
        scores = np.log(np.maximum(probabilities, _LEAST_PROBABILITY, dtype=float))
        # A tie goes to the first class, as in the estimator's own `predict`.
        return np.diff(scores) - _LEAST_PROBABILITY if scores.shape[1] == 2 else scores


class NamedEstimator(Classifier):
    """`estimator` is a class's full name, and `params` its arguments."""

    def __init__(
        self, estimator: str, params: Mapping[str, Any] | None = None, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.params = params
        self.random_state = random_state

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        kind, columns = classifier_class(self.estimator), np.arange(task.X.shape[1])
        for train in trains:
            try:
                fitted = self._unfitted(kind, task).fit(task.X[train], task.codes[train])
            except (TypeError, ValueError) as error:
                raise InputError(f"{self.estimator} could not be fitted: {error}") from None
            yield EstimatorPredictor(columns, fitted)

    def _unfitted(self, kind: type, task: Task) -> Any:
        given = dict(self.params or {})
        if isinstance(weights := given.get("class_weight"), Mapping):
            labels = list(map(str, task.classes))
            if unknown := {*map(str, weights)} - {*labels}:
                raise ValueError(f"class_weight names {sorted(unknown)}; the classes are {labels}.")
            given["class_weight"] = {labels.index(str(label)): w for label, w in weights.items()}
        given.pop("decision_function_shape", None)  # scores must be one per class
        estimator = kind(**given)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=self.random_state)
        return estimator


def classifier_class(name: str) -> type:
    """The class of that name. Nothing else is returned, so that a config can call nothing else."""
    *path, last = parts = name.split(".")
    is_public = all(part.isidentifier() and not part.startswith("_") for part in parts)
    found = None
    if path and is_public and path[0] not in sys.stdlib_module_names:
        try:
            found = getattr(import_module(".".join(path)), last, None)
        except ImportError as error:
            raise InputError(f"`estimator: {name}` cannot be loaded: {error}.") from None
    if not isinstance(found, type) or not {BaseEstimator, ClassifierMixin} <= {*found.__mro__}:
        raise InputError(
            f"`estimator: {name}` is not a scikit-learn classifier. "
            "Give the full name of one's class, such as sklearn.svm.SVC."
        )
    return found
