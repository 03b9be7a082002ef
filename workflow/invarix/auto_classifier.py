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
from invarix.evaluation.cross_validation import fit_folds, held_out_scores, task_of
from invarix.evaluation.splits import make_splits
from invarix.evaluation.threshold import inner_splits, offsets_of
from invarix.models.auto import AutoLearner
from invarix.models.fitted import FittedModel, named_dataset, numbered_dataset
from invarix.models.portable import PortableModel
from invarix.models.screening import apparent_scale
from invarix.preprocess.normalise import Preprocessing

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
        check_consistent_length(y, studies, groups)
        if named is not None:
            self.feature_names_in_ = np.array(named.features, object)
        self.classes_, codes = np.unique(y, return_inverse=True)
        names = list(map(str, self.classes_))
        # A dataset sorts its labels as text, which would put 10 before 2.
        labels = names if names == sorted(names) else [f"{code:09}" for code in range(len(names))]
        fields = {"label": np.array(labels)[codes], "study": studies, "group": groups}
        dataset = _described(numbered_dataset(values) if named is None else named, fields)
        self.model_ = replace(self._fitted(dataset), classes=names)
        return self

    def _fitted(self, dataset: Dataset) -> PortableModel:
        task, everyone = (
            task_of(dataset, Preprocessing(dataset.scale)),
            np.arange(len(dataset.matrix)),
        )
        (predictor,) = fit_folds(self, task, [everyone])
        if task.studies is None:
            splits = make_splits(task.codes, task.groups, _FOLDS, 1, self.random_state)
        else:
            splits = inner_splits(task, everyone)
        scores = np.concatenate(held_out_scores(self, replace(task, threshold=None), splits))
        return PortableModel.build(
            dataset,
            {"model": "auto"} | ({"max_genes": self.max_genes} if self.max_genes else {}),
            predictor,
            scores - offsets_of(predictor.details),
            np.concatenate([test for _, test in splits]),
        )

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


def _described(dataset: Dataset, fields: dict[str, Any]) -> Dataset:
    """With those of the samples' `fields` that are given, and with a scale."""
    given = {key: np.asarray(own, str).tolist() for key, own in fields.items() if own is not None}
    dataset = replace(dataset, sample_table=dataset.sample_table | given)
    if dataset.scale != "unstated":
        return dataset
    # Stacked studies have no one scale, so none of their values is taken for a count.
    return replace(dataset, scale="log2" if dataset.studies else apparent_scale(dataset.matrix))
