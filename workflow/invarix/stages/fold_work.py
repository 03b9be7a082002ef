"""What a job that fits models on a block of repeats starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from invarix.arrays import Indices, Split
from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import task_of
from invarix.evaluation.splits import splits_of
from invarix.models.learner import Task
from invarix.models.portable import preprocessing_for
from invarix.preprocess.normalise import Preprocessing
from invarix.store import read_store


@dataclass(frozen=True)
class FoldWork:
    cohort: Dataset
    preprocessing: Preprocessing
    task: Task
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
        return cls(cohort, preprocessing, task_of(cohort, preprocessing), repeats, folds)

    @cached_property
    def splits(self) -> list[Split]:
        return splits_of(self.folds)

    def trains(self, with_all_samples: bool) -> list[Indices]:
        """Each fold's training rows, then all rows if they are asked for."""
        everything = [np.arange(len(self.task.X))] if with_all_samples else []
        return [train for train, _ in self.splits] + everything
