"""What a job that fits models on a block of repeats starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.dataset import Dataset
from invarix.evaluation.fitting import preprocessing_for
from invarix.evaluation.splits import group_codes, splits_of
from invarix.preprocessing.steps import Preprocessing
from invarix.store import read_store

if TYPE_CHECKING:
    from invarix.classifiers.base import Task


@dataclass(frozen=True)
class FoldWork:
    cohort: Dataset
    preprocessing: Preprocessing
    X: Floats  # preprocessed
    repeats: range  # counted from 0
    folds: Indices  # these repeats x samples

    @classmethod
    def load(cls, dataset: str, splits: str, block: str, model: dict[str, Any]) -> Self:
        """`block` is `first-last`, counted from 1."""
        cohort = Dataset.load(dataset)
        preprocessing = preprocessing_for(cohort, model)
        first, last = map(int, block.split("-"))
        repeats = range(first - 1, last)
        folds = read_store(splits)[1]["folds"][repeats]
        return cls(cohort, preprocessing, preprocessing.apply(cohort.matrix), repeats, folds)

    @cached_property
    def task(self) -> "Task":
        from invarix.classifiers.base import Task  # and with it scikit-learn

        groups = self.cohort.samples.get("group")
        codes = None if groups is None else group_codes(groups, len(groups))
        return Task.from_labels(self.X, self.cohort.samples["label"], codes)

    @cached_property
    def splits(self) -> list[Split]:
        return splits_of(self.folds)

    def trains(self, with_all_samples: bool) -> list[Indices]:
        """Each fold's training rows, then all rows if they are asked for."""
        everything = [np.arange(len(self.X))] if with_all_samples else []
        return [train for train, _ in self.splits] + everything
