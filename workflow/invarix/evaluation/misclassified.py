"""Samples that a model gets wrong whenever they are held out: the first labels to check."""

from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.classifiers.predictors import predicted_codes
from invarix.dataset import Dataset

MISCLASSIFIED_COLUMNS = ("sample", "label", "predicted", "times_held_out")


def misclassified_rows(dataset: Dataset, rows: Indices, scores: Floats) -> list[dict[str, Any]]:
    """From the held-out `scores` of the dataset's `rows`. `predicted` is the commonest call."""
    classes, codes = dataset.classes, dataset.codes
    calls = np.zeros((len(codes), len(classes)), np.intp)
    np.add.at(calls, (rows, predicted_codes(scores)), 1)
    never_right = calls.any(axis=1) & (calls[np.arange(len(codes)), codes] == 0)
    return [
        {
            "sample": dataset.samples["sample"][row],
            "label": classes[codes[row]],
            "predicted": classes[calls[row].argmax()],
            "times_held_out": int(calls[row].sum()),
        }
        for row in np.flatnonzero(never_right)
    ]
