"""How good predictions are. Classes are codes from 0, and rates run from 0 to 1."""

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.models.predictors import predicted_codes


def confusion(codes: Indices, predicted: Indices, classes: int) -> Indices:
    """Counts, with true classes as rows and predicted classes as columns."""
    return np.bincount(codes * classes + predicted, minlength=classes**2).reshape(classes, classes)


def accuracy(codes: Indices, predicted: Indices) -> float:
    return float(np.mean(codes == predicted))


def balanced_accuracy(codes: Indices, predicted: Indices) -> float:
    """The mean, over the classes present, of the share of each that is predicted rightly."""
    sizes = np.bincount(codes)
    right = np.bincount(codes[codes == predicted], minlength=len(sizes))
    return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def majority_accuracy(codes: Indices) -> float:
    """The accuracy of always naming the largest class."""
    return float(np.bincount(codes).max() / len(codes))


def auc(codes: Indices, scores: Floats) -> float:
    """The area under the ROC curve, or its mean over each class against the rest.

    NaN if the samples are all of one class.
    """
    present = np.unique(codes)
    if len(present) < 2:
        return float("nan")
    if scores.ndim == 1:
        return _area(codes == 1, scores)
    return float(np.mean([_area(codes == code, scores[:, code]) for code in present]))


def _area(positive: Mask, scores: Floats) -> float:
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], "left")
    not_above = np.searchsorted(negatives, scores[positive], "right")
    return float((below + not_above).sum() / (2 * len(negatives) * len(below)))


def rates(codes: Indices, scores: Floats) -> dict[str, float]:
    """The three rates that result tables give, under their column names."""
    predicted = predicted_codes(scores)
    return {
        "accuracy": accuracy(codes, predicted),
        "balanced_accuracy": balanced_accuracy(codes, predicted),
        "auc": auc(codes, scores),
    }
