"""The genes of a final model, and how often cross-validation chose each of them."""

from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.classifiers.predictors import Predictor
from invarix.dataset import Dataset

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
