"""`operating_point`: a threshold that keeps an asked sensitivity or specificity on new samples.

Of n + 1 like samples, the new one is as likely as any other to score lowest. So a threshold at the
k-th lowest of n held-out scores misses k / (n + 1) of new samples on average, whatever their
distribution (Wilks 1941). The usual quantile, at k / n or above, misses more.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.evaluation.intervals import effective_size
from invarix.evaluation.metrics import Target
from invarix.evaluation.splits import group_codes, make_splits
from invarix.models.learner import Task
from invarix.models.new_scores import lead_direction, leads_of
from invarix.models.predictors import Predictor

INNER_FOLDS = 5
DETAILS = "operating_point"  # the entry of `Predictor.details`
_TIE = 1e-9  # of the scores' size: keeps a score that equals the threshold on the protected side


@dataclass(frozen=True)
class OperatingPoint:
    positive: str
    rate: str  # sensitivity or specificity
    asked: float

    @classmethod
    def of(cls, dataset: Dataset) -> Self | None:
        if not dataset.operating_point:
            return None
        if (positive := Target.of(dataset).positive) is None:
            raise InputError(
                f"Dataset '{dataset.name}': with {len(dataset.classes)} classes, `operating_point` "
                f"needs `positive:` to name the class to find, one of {listed(dataset.classes)}."
            )
        ((rate, asked),) = dataset.operating_point.items()
        return cls(dataset.classes[positive], rate, asked)

    @property
    def needed(self) -> int:
        """The fewest subjects whose lowest score is low enough."""
        return math.ceil(round(self.asked / (1 - self.asked), 9))

    def __call__(
        self, predictor: Predictor, task: Task, rows: Indices, scores: Floats
    ) -> Predictor:
        """Shifted by what `scores` show, which `rows` had when they were held out."""
        if self.positive not in task.classes:  # leaving out a batch can take a whole class away
            return predictor
        positive = task.classes.tolist().index(self.positive)
        side = 1 if self.rate == "sensitivity" else -1
        protected = (task.codes[rows] == positive) == (side > 0)
        leads, rows = side * leads_of(scores, positive)[protected], rows[protected]
        if len(rows) < 2:
            raise _too_few()
        subjects = rows if task.groups is None else task.groups[rows]
        studies = np.zeros_like(rows) if task.studies is None else task.studies[rows]
        weights, size = _weights_and_size(leads, subjects, studies)
        bound = lower_bound(leads, weights, size, self.asked) - _TIE * (np.abs(leads).max() or 1)
        offsets = side * bound * lead_direction(len(task.classes), positive)
        record = {
            "positive": self.positive,
            self.rate: self.asked,
            "offsets": offsets.tolist(),
            "subjects": len(np.unique(subjects)),
            "worth": round(size, 1),
            "needed": self.needed,
        }
        return replace(predictor.shifted(offsets), details=predictor.details | {DETAILS: record})


def offsets_of(details: Mapping[str, Any]) -> Floats:
    """What an operating point took from the scores of the predictor with these `details`."""
    return np.array(details[DETAILS]["offsets"] if DETAILS in details else [0.0])


def inner_splits(task: Task, train: Indices) -> list[Split]:
    """Within `train`: each study that can be spared, or else folds that keep groups whole."""
    codes = task.codes[train]
    subjects = group_codes(None if task.groups is None else task.groups[train], len(train))
    splits = []
    if task.studies is not None:
        studies = task.studies[train]
        for held in (studies == study for study in np.unique(studies)):
            rest = ~np.isin(subjects, subjects[held])
            if len(np.unique(codes[rest])) == len(task.classes):
                splits.append((np.flatnonzero(rest), np.flatnonzero(held)))
    if len({code for _, held in splits for code in codes[held]}) < len(task.classes):
        try:
            splits = make_splits(codes, subjects, INNER_FOLDS, 1, 0)
        except InputError:
            raise _too_few() from None
    return [(train[rest], train[held]) for rest, held in splits]


def lower_bound(values: Floats, weights: Floats, size: float, share: float) -> float:
    """What a new value exceeds with chance `share`, if these count as `size` independent ones.

    Where they are too few to reach so far, the tail is taken to be that of a bell curve.
    """
    order = np.argsort(values)
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) * size + 0.5
    rank = (size + 1) * (1 - share)
    bound = float(np.interp(max(rank, 1), ranks, values[order]))
    if rank > 1 - 1e-9:
        return bound
    from scipy.special import stdtrit

    reached, wanted = stdtrit(max(size - 1, 1), [size / (size + 1), share])
    return bound - float(values.std(ddof=1) * math.sqrt(1 + 1 / size) * (wanted - reached))


def _weights_and_size(values: Floats, subjects: Indices, studies: Indices) -> tuple[Floats, float]:
    """Studies weigh alike. The more of the spread lies between them, the nearer the number of
    independent values comes to the number of studies (after Satterthwaite 1946)."""
    _, study, counts = np.unique(studies, return_inverse=True, return_counts=True)
    weights = 1 / (counts[study] * len(counts))
    size = effective_size(subjects, weights)
    if len(counts) == 1:
        return weights, size
    means = np.bincount(study, values) / counts
    within = weights @ np.square(values - means[study])
    between = max(means.var(ddof=1) - within * np.mean(1 / counts), 0)
    shared = float(between / (between + within)) ** 2 if between else 0.0
    return weights, 1 / (shared / len(counts) + (1 - shared) / size)


def _too_few() -> InputError:
    return InputError(
        "`operating_point` sets its threshold on samples held out within each training set, and "
        "a class has too few subjects for that. Add samples, or remove `operating_point`."
    )
