"""The baseline that ignores expression."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.utils import Tags

from invarix.arrays import Indices
from invarix.models.classifier import Classifier
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor


class MajorityClass(Classifier):
    """Always the largest training class; of equally large ones, the first.

    Scores are +1 and -1, not class shares. Shares differ between folds, against the held-out
    labels, and would pull a pooled AUC below 0.5.
    """

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[LinearPredictor]:
        for train in trains:
            largest = np.bincount(task.codes[train]).argmax()
            scores = np.where(np.array(task.positives) == largest, 1.0, -1.0)
            yield LinearPredictor(np.zeros(0, np.intp), np.zeros((len(scores), 0)), scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
