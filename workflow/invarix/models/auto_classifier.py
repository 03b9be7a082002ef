"""`auto` as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from invarix.dataset import Dataset
from invarix.evaluation.splits import make_splits
from invarix.models.auto import AutoLearner
from invarix.models.fitted import FittedModel, named_dataset, numbered_dataset
from invarix.models.learner import Task
from invarix.models.portable import PortableModel
from invarix.models.screening import apparent_scale

_FOLDS = 10
_CHECKS: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class AutoClassifier(FittedModel, AutoLearner, ClassifierMixin, BaseEstimator):
    """The recommended model, on values of any scale. `max_genes` bounds its signature.

    `fit` also cross-validates, since probabilities and `adapt` need held-out scores.
    `random_state` draws those folds, and changes no class.
    """

    def __init__(self, max_genes: int | None = None, random_state: int = 0) -> None:
        self.max_genes = max_genes
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        studies: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`studies` and `groups` give each sample's study and subject."""
        named = named_dataset(X)
        values, y = validate_data(self, X if named is None else named.matrix, y, **_CHECKS)
        check_classification_targets(y)
        dataset = numbered_dataset(values) if named is None else named
        if named is not None:
            self.feature_names_in_ = np.array(named.features, object)
        groups = dataset.groups if groups is None else groups
        task = Task.from_labels(values, y, _codes(groups, y), _codes(studies, y))
        splits = make_splits(task.codes, task.groups, _FOLDS, 1, self.random_state)
        (predictor,) = self.fit_predictors(task, [np.arange(len(values))])
        # A dataset sorts its labels as text, which these keep in the order of `classes_`.
        labels = {"sample": dataset.samples, "label": [f"{code:09}" for code in task.codes]}
        if task.studies is not None:
            labels["study"] = list(map(str, task.studies))
        scale = apparent_scale(values) if dataset.scale == "unstated" else dataset.scale
        model = PortableModel.build(
            replace(dataset, sample_table=labels, scale=scale),
            {"model": "auto"} | ({"max_genes": self.max_genes} if self.max_genes else {}),
            predictor,
            np.concatenate(self.held_out_scores(task, splits)),
            np.concatenate([test for _, test in splits]),
        )
        self.classes_ = task.classes
        self.model_ = replace(model, classes=list(map(str, task.classes)))
        return self

    def _samples(self, X: Any) -> Dataset:
        check_is_fitted(self)
        if (named := named_dataset(X)) is not None and hasattr(self, "feature_names_in_"):
            return named
        # Where either side lacks names, scikit-learn warns and goes by position.
        values = validate_data(self, X if named is None else named.matrix, reset=False, **_CHECKS)
        dataset = numbered_dataset(values)
        names = getattr(self, "feature_names_in_", dataset.features)
        return replace(dataset, feature_table={"feature": list(names)})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = True  # two features give it a single comparison
        return tags


def _codes(values: ArrayLike | None, y: Any) -> Any:
    if values is None:
        return None
    check_consistent_length(values, y)
    return np.unique(np.asarray(values, str), return_inverse=True)[1]
