"""The steps between a user's file and a classifier. None looks at a second sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset, Scale
from invarix.errors import InputError
from invarix.preprocessing.counts import NORMALISATIONS

TRANSFORMS = ("none", "log2")


def default_transform(scale: str) -> str:
    return "none" if scale == "log2" else "log2"


@dataclass(frozen=True)
class Preprocessing:
    """Depth normalisation, then a transform.

    `log2` is log2(max(x, 0) + 1). With `keep_order` it is sign(x) log2(|x| + 1), which leaves
    negative values distinct for the classifiers that compare one gene with another.
    """

    scale: Scale
    normalise: str = "none"
    transform: str = "none"
    keep_order: bool = False

    def __post_init__(self) -> None:
        for key, known in (("normalise", ("none", *NORMALISATIONS)), ("transform", TRANSFORMS)):
            if getattr(self, key) not in known:
                raise InputError(
                    f"There is no `{key}: {getattr(self, key)}`. Choose from {', '.join(known)}."
                )
        if self.scale == "log2" and (self.normalise, self.transform) != ("none", "none"):
            raise InputError(
                "`scale: log2` means that the values are already transformed, so they take no "
                "`normalise` or `transform`. Remove those keys, or give the untransformed values."
            )

    @classmethod
    def of(cls, dataset: Dataset, keep_order: bool = False) -> Self:
        return cls(dataset.scale, dataset.normalise, dataset.transform, keep_order)

    @property
    def needs_all_features(self) -> bool:
        """Whether one feature's result depends on the sample's other features."""
        return self.normalise != "none"

    def apply(self, X: Floats) -> Floats:
        """Samples x features after the steps. `X` is never changed, and NaN stays NaN."""
        X = np.asarray(X, np.float64)
        if self.normalise != "none":
            X = NORMALISATIONS[self.normalise](X)
        if self.transform == "none":
            return X
        logged = np.abs(X) if self.keep_order else np.maximum(X, 0)
        logged += 1
        np.log2(logged, out=logged)
        return np.copysign(logged, X, out=logged) if self.keep_order else logged

    def guarantee(self, classifier_invariance: str) -> str:
        """The invariance that holds exactly from the user's file to the predicted class."""
        logged = self.transform == "log2"
        if classifier_invariance == "monotone":
            # The floor at zero ties values, and only a change of scale keeps the same ties.
            return "scale" if logged and not self.keep_order else "monotone"
        # Normalising multiplies a sample by a factor that a shift changes; and with its
        # pseudo-count, the log turns neither a scale nor a shift into one of the two.
        if not logged and (self.normalise == "none" or classifier_invariance != "shift"):
            kept = classifier_invariance
        else:
            kept = "none"
        # The upper quartile is taken over counts of 1 or more, so it is not exactly proportional.
        return "scale" if kept == "none" and self.normalise in ("cpm", "tpm") else kept
