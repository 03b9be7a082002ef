"""The steps between a user's file and a classifier. None looks at a second sample.

They are corrections for sequencing depth, the logarithm, and ranks. Samples are rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset, Scale
from invarix.errors import InputError


def upper_quartile(counts: Floats) -> Floats:
    """TCGA's normalised count: 1000 x count / the 75th percentile of the counts of 1 or more."""
    detected = (sample[sample >= 1] for sample in counts)
    quartiles = [np.quantile(found, 0.75) if found.size else 1000.0 for found in detected]
    return counts * (1000 / np.array(quartiles))[:, None]


def per_million(counts: Floats) -> Floats:
    """Each sample scaled to a total of one million: CPM of counts, TPM of counts per base."""
    totals = np.array([sample[sample > 0].sum() or 1e6 for sample in counts])
    return counts * (1e6 / totals)[:, None]


# Lengths belong to the file, so for `tpm` the reader has already divided by them.
NORMALISATIONS: dict[str, Callable[[Floats], Floats]] = {
    "upper-quartile": upper_quartile,
    "cpm": per_million,
    "tpm": per_million,
}


def relative_ranks(X: Floats) -> Floats:
    """Each value's rank in its row, over the row's length plus one. Ties share their mean rank."""
    count = X.shape[1]
    order = np.argsort(X, axis=1)
    order += count * np.arange(len(X))[:, None]
    ordered = X.ravel()[order]
    opens_run = np.ones(X.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens_run[:, 1:])
    starts = np.flatnonzero(opens_run)
    lengths = np.diff(starts, append=X.size)
    ranks = np.empty(X.size)
    ranks[order.ravel()] = np.repeat((starts % count + (lengths + 1) / 2) / (count + 1), lengths)
    return ranks.reshape(X.shape)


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
