"""Samples that a model gets wrong whenever they are held out: the first labels to check.

The genes of a final model, and how often cross-validation chose each of them.
"""

from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.models.predictors import Predictor, predicted_codes

SIGNATURE_COLUMNS = ("gene", "symbol", "class", "weight", "selection_frequency")


def signature_rows(
    dataset: Dataset, predictor: Predictor, frequency: Floats
) -> list[dict[str, Any]]:
    """Strongest first. Of two classes, `class` is the one that a high value speaks for.

    Of more, a gene has a row for each class whose score it enters.
    `frequency` is the share of folds that chose each of the dataset's features.
    """
    frequencies = frequency[predictor.columns]
    classes, weights = dataset.classes, predictor.column_weights()
    entries: list[tuple[int, str, float | None]]
    if weights is None:
        entries = [(at, "", None) for at in np.argsort(-frequencies, kind="stable").tolist()]
    elif len(classes) == 2:
        order = np.argsort(-np.abs(weights[0]), kind="stable")
        pulls = zip(order.tolist(), weights[0, order].tolist(), strict=True)
        entries = [(at, classes[weight > 0] if weight else "", weight) for at, weight in pulls]
    else:
        codes, positions = np.nonzero(weights)
        order = np.argsort(-np.abs(weights[codes, positions]), kind="stable")
        cells = zip(codes[order].tolist(), positions[order].tolist(), strict=True)
        entries = [(at, classes[code], float(weights[code, at])) for code, at in cells]
    symbols = dataset.symbols or [""] * len(dataset.features)
    return [
        {
            "gene": dataset.features[predictor.columns[at]],
            "symbol": symbols[predictor.columns[at]],
            "class": label,
            "weight": weight,
            "selection_frequency": float(frequencies[at]),
        }
        for at, label, weight in entries
    ]


MISCLASSIFIED_COLUMNS = ("sample", "label", "predicted", "times_held_out")


def misclassified_rows(dataset: Dataset, rows: Indices, scores: Floats) -> list[dict[str, Any]]:
    """From the held-out `scores` of the dataset's `rows`. `predicted` is the commonest call."""
    classes, codes = dataset.classes, dataset.codes
    calls = np.zeros((len(codes), len(classes)), np.intp)
    np.add.at(calls, (rows, predicted_codes(scores)), 1)
    never_right = calls.any(axis=1) & (calls[np.arange(len(codes)), codes] == 0)
    return [
        {
            "sample": dataset.samples[row],
            "label": classes[codes[row]],
            "predicted": classes[calls[row].argmax()],
            "times_held_out": int(calls[row].sum()),
        }
        for row in np.flatnonzero(never_right)
    ]
