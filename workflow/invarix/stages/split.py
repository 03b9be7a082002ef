"""Draw the folds that every model of a dataset is tested on."""

import logging

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.splits import assign_folds
from invarix.store import write_store


def run(dataset: str, splits: str, folds: int, repeats: int, seed: int) -> None:
    cohort = Dataset.load(dataset)
    labels, groups = cohort.labels, cohort.groups
    try:
        assignment = assign_folds(labels, groups, folds, repeats, seed)
    except InputError as error:
        raise InputError(f"Dataset '{cohort.name}': {error}") from None
    if (made := assignment.max() + 1) < folds:
        logging.getLogger(__name__).info(f"The smallest class allows only {made} folds.")
    write_store(splits, {}, {"folds": assignment})
