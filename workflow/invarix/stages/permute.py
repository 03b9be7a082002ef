"""The label-permutation test of one model on one dataset."""

from typing import Any

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import task_of
from invarix.evaluation.permutation import permutation_test
from invarix.models.portable import preprocessing_for
from invarix.models.registry import build_learner
from invarix.tsv import write_tsv


def run(
    dataset: str, table: str, model: dict[str, Any], folds: int, permutations: int, seed: int
) -> None:
    cohort = Dataset.load(dataset)
    task = task_of(cohort, preprocessing_for(cohort, model))
    result = permutation_test(build_learner(model, seed), task, folds, permutations, seed)
    options = sorted(model.keys() - {"model", "name"})
    row = {
        "model": model["model"],
        "options": ", ".join(f"{option}={model[option]}" for option in options),
        "permutations": permutations,
        "balanced_accuracy": result.observed,
        "null_mean": float(result.null.mean()),
        "null_95": float(np.quantile(result.null, 0.95)),
        "p_value": result.p_value,
        "shuffled": result.shuffled,
    }
    write_tsv(table, list(row), [row])
