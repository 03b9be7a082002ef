"""Train on one cohort and test on another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.bootstrap import intervals
from invarix.evaluation.cross_validation import fit_folds
from invarix.evaluation.fitting import preprocessing_for
from invarix.evaluation.metrics import rates
from invarix.evaluation.tasks import task_of
from invarix.models import build_learner


@dataclass(frozen=True)
class Validation:
    codes: Indices  # the test labels, as positions in the training classes
    scores: Floats
    features: int  # in the signature
    filled: int  # missing test values that took their training mean

    def rates_with_intervals(self, subjects: list[str] | None, seed: int) -> dict[str, float]:
        row = rates(self.codes, self.scores)
        for name, (low, high) in intervals(self.codes, self.scores, subjects, seed).items():
            row |= {f"{name}_low": low, f"{name}_high": high}
        return row


def validate(train: Dataset, test: Dataset, model: Mapping[str, Any], seed: int) -> Validation:
    """Fit on all of `train` and score each sample of `test` alone. Both come from `align`."""
    task = task_of(train, preprocessing_for(train, model))
    (predictor,) = fit_folds(build_learner(model, seed), task, [np.arange(len(task.X))])
    X = preprocessing_for(test, model).apply(test.matrix)
    filled = int(np.isnan(X.take(predictor.columns, axis=1)).sum())
    if filled and predictor.fill is None:
        predictor = replace(predictor, fill=task.X.take(predictor.columns, axis=1).mean(axis=0))
    codes = np.array([train.classes.index(label) for label in test.samples["label"]], np.intp)
    return Validation(codes, predictor.scores(X), len(predictor.columns), filled)
