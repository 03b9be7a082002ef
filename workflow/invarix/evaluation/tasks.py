"""A dataset as a classifier takes it."""

from invarix.classifiers.task import Task
from invarix.dataset import Dataset
from invarix.evaluation.splits import group_codes
from invarix.preprocessing.steps import Preprocessing


def task_of(dataset: Dataset, preprocessing: Preprocessing) -> Task:
    groups = dataset.samples.get("group")
    return Task.from_labels(
        preprocessing.apply(dataset.matrix),
        dataset.samples["label"],
        None if groups is None else group_codes(groups, len(groups)),
    )
