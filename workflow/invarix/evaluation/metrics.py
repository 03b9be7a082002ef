"""How good predictions are. Classes are codes from 0, and rates run from 0 to 1."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.models.predictors import predicted_codes
from invarix.preprocess.fields import fold

_REFERENCE_CLASS = re.compile(
    r"(?<![a-z])(normals?|controls?|ctrl|healthy|benign|neg|negative|no|not|non[a-z]*|false|wt"
    r"|wild.?type|unaffected|uninfected|untreated|latent|other|rest)(?![a-z])|^(0|well)$|-$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Target:
    """What a test is to find, and among whom."""

    positive: int | None  # None if there are more than two classes, and none was named
    shares: Floats  # of each class, where the test will be used

    @property
    def prevalence(self) -> float | None:
        return None if self.positive is None else float(self.shares[self.positive])

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """From the dataset's `positive` and `prevalence`, or their defaults."""
        shares = np.bincount(dataset.codes) / len(dataset.labels)
        positive = _positive_class(dataset, shares)
        if dataset.prevalence is not None:
            if positive is None:
                raise InputError(
                    f"Dataset '{dataset.name}': with {len(shares)} classes, `prevalence` needs "
                    f"`positive:` to name its class, one of {listed(dataset.classes)}."
                )
            shares *= (1 - dataset.prevalence) / (1 - shares[positive])
            shares[positive] = dataset.prevalence
        return cls(positive, shares)


def _positive_class(dataset: Dataset, shares: Floats) -> int | None:
    """By default, of two: the one not named like a control, else the smaller, else the second."""
    classes = dataset.classes
    if dataset.positive is not None:
        for code, name in enumerate(classes):
            if fold(name) == fold(dataset.positive):
                return code
        raise InputError(
            f"Dataset '{dataset.name}' has no class '{dataset.positive}'. "
            f"Set `positive:` to one of {listed(classes)}, in quotes if it is yes, no, on or off."
        )
    if len(classes) > 2:
        return None
    return min((1, 0), key=lambda c: (bool(_REFERENCE_CLASS.search(classes[c])), shares[c]))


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
