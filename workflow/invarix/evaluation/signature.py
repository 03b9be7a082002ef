"""Lists for a reader: the genes that differ, the genes that a model uses, the samples it misses.

They come from all samples, so no fold may use them.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Dataset
from invarix.models.predictors import Predictor, predicted_codes
from invarix.preprocess.normalise import Preprocessing

RANKING_COLUMNS = ("feature", "symbol", "class", "snr", "rank")
SIGNATURE_COLUMNS = ("gene", "symbol", "class", "weight", "selection_frequency")
MISCLASSIFIED_COLUMNS = ("sample", "label", "predicted", "times_held_out")


def ranking_rows(dataset: Dataset) -> list[list[Any]]:
    """Class by class, the features by their signal-to-noise ratio against all other samples.

    Of two classes, one ranking is the other reversed, so a feature stands only under the class
    in which it is higher. A feature with under two values on a side comes last, without a rank.
    """
    symbols = dataset.symbols or [""] * len(dataset.features)
    classes, features, rows = dataset.classes, dataset.features, []
    for code, (label, snr) in enumerate(zip(classes, _signal_to_noise(dataset), strict=True)):
        order = np.argsort(-snr, kind="stable")
        if len(classes) == 2:
            order = order[snr[order] > 0] if code == 0 else order[~(snr[order] < 0)]
        for rank, (at, value) in enumerate(
            zip(order.tolist(), snr[order].tolist(), strict=True), 1
        ):
            place = None if math.isnan(value) else rank
            rows.append([features[at], symbols[at], label, value, place])
    return rows


def _signal_to_noise(dataset: Dataset) -> Iterator[Floats]:
    """For each class, (mean - mean) / (sd + sd) of the measured values: unlike a fold, this
    imputes none. The rest's moments are pooled from its classes', so each value is read once."""
    X, codes = Preprocessing.of(dataset).apply(dataset.matrix), dataset.codes
    lowest = np.fmin.reduce(X)  # taken off, so that rounding leaves a constant feature no spread
    sizes, means, squares = np.empty((3, codes.max() + 1, X.shape[1]))
    for code in range(len(sizes)):
        own = X[codes == code] - lowest
        sizes[code] = np.sum(~np.isnan(own), axis=0)
        means[code] = np.nansum(own, axis=0) / np.maximum(sizes[code], 1)
        own -= means[code]
        squares[code] = np.nansum(np.square(own, out=own), axis=0)

    def mean_and_sd(members: Mask) -> tuple[Floats, Floats]:
        size = sizes[members].sum(axis=0)
        mean = (sizes[members] / size * means[members]).sum(axis=0)
        spread = squares[members] + sizes[members] * np.square(means[members] - mean)
        return mean, np.sqrt(spread.sum(axis=0) / (size - 1))

    for is_own in np.eye(len(sizes), dtype=bool):
        with np.errstate(divide="ignore", invalid="ignore"):
            (first, first_sd), (second, second_sd) = mean_and_sd(is_own), mean_and_sd(~is_own)
            signal, noise = first - second, first_sd + second_sd
            snr = np.where((signal == 0) & (noise == 0), 0.0, signal / noise)
        yield snr


def signature_rows(
    dataset: Dataset, predictor: Predictor, frequency: Floats
) -> list[tuple[Any, ...]]:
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
    features, columns, shares = dataset.features, predictor.columns.tolist(), frequencies.tolist()
    symbols = dataset.symbols or [""] * len(features)
    return [
        (features[columns[at]], symbols[columns[at]], label, weight, shares[at])
        for at, label, weight in entries
    ]


def misclassified_rows(dataset: Dataset, rows: Indices, scores: Floats) -> list[dict[str, Any]]:
    """The samples that are wrong whenever they are held out: the first labels to check.

    `scores` are the held-out scores of the dataset's `rows`. `predicted` is the commonest call.
    """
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
