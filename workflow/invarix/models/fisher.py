"""Fisher's linear discriminant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.models.classifier import LinearCoefficients, TwoClassClassifier
from invarix.models.filters import Moments, moments_of_folds
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor
from invarix.models.voting import midpoint_rule

Shrinkage: TypeAlias = float | Literal["auto"] | None

_LEAST_SHRINKAGE = 0.01  # Ledoit and Wolf's estimate is 0 for classes of two samples
_RANK_TOLERANCE = 1e-12  # of the largest eigenvalue


class FisherDiscriminant(LinearCoefficients, TwoClassClassifier):
    """`w = S^-1 (mean1 - mean2)`, with the boundary midway between the class means.

    S is the sum of the two classes' covariances, over genes standardised on the training set. It
    is moved the share `shrinkage` of the way to a multiple of the identity; "auto" takes Ledoit
    and Wolf's estimate. 0 or None is the plain form, with the pseudo-inverse of a singular S,
    which fails as genes approach samples. Time and memory grow linearly with the genes.
    """

    def __init__(self, shrinkage: Shrinkage = "auto") -> None:
        self.shrinkage = shrinkage

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        signs = task.signs(positive)
        for train, moments in zip(trains, moments_of_folds(task.X, signs, trains), strict=True):
            yield fisher_rule(task.X[train], signs[train] > 0, moments, self.shrinkage)


def fisher_rule(
    X: Floats, is_positive: Mask, moments: Moments, shrinkage: Shrinkage
) -> LinearPredictor:
    """The discriminant of the training samples X, whose moments are given."""
    share = 0.0 if shrinkage is None else shrinkage
    if share != "auto" and not (isinstance(share, Real) and 0 <= float(share) <= 1):
        raise ValueError(f"shrinkage must be 'auto' or from 0 to 1, not {shrinkage!r}.")
    root = scatter_root(X, is_positive, moments)
    difference = moments.difference * moments.inverse_sd
    if share == 0:
        weights = plain_weights(root, difference)
    else:
        varying = int(np.count_nonzero(moments.inverse_sd))
        weights, share = _shrunk_weights(root, difference, is_positive, varying, share)
    rule = midpoint_rule(weights * moments.inverse_sd, moments.midpoint)
    return replace(rule, details={"shrinkage": float(share)})


def scatter_root(X: Floats, is_positive: Mask, moments: Moments) -> Floats:
    """Samples x genes: R such that S = R'R."""
    side = np.where(is_positive, 0, 1)
    root = moments.means[side]
    np.subtract(X, root, out=root)
    root *= moments.inverse_sd
    root /= np.sqrt(moments.sizes[side])[:, None]
    return root


def plain_weights(root: Floats, difference: Floats) -> Floats:
    """The pseudo-inverse of R'R times the difference of the means."""
    values, vectors = np.linalg.eigh(_smaller_gram(root))
    kept = values > values[-1] * _RANK_TOLERANCE
    values, vectors = values[kept], vectors[:, kept]
    if _is_wide(root):
        return vectors @ (root @ difference @ vectors / values**2) @ root
    return vectors @ (difference @ vectors / values)


def _is_wide(root: Floats) -> bool:
    return root.shape[1] > root.shape[0]


def _smaller_gram(root: Floats) -> Floats:
    """RR' or R'R, which have the same non-zero eigenvalues."""
    return root @ root.T if _is_wide(root) else root.T @ root


def _shrunk_weights(
    root: Floats, difference: Floats, is_positive: Mask, varying: int, share: float | str
) -> tuple[Floats, float]:
    gram = _smaller_gram(root)
    if not gram.any():  # no spread within the classes: only the means can speak
        return difference, 1.0
    if isinstance(share, str):
        share = _ledoit_wolf(root, gram, is_positive, varying)
    ridge = share * np.trace(gram) / varying
    system = (1 - share) * gram + ridge * np.eye(len(gram))
    if _is_wide(root):  # Woodbury's identity
        explained = (1 - share) * np.linalg.solve(system, root @ difference) @ root
        return (difference - explained) / ridge, share
    return np.linalg.solve(system, difference), share


def _ledoit_wolf(root: Floats, gram: Floats, is_positive: Mask, varying: int) -> float:
    """The sampling variance of S over its squared distance from the target."""
    variance = np.sum(np.einsum("ij,ij->i", root, root) ** 2)
    for side in (is_positive, ~is_positive):
        block = gram[np.ix_(side, side)] if _is_wide(root) else _smaller_gram(root[side])
        variance -= np.sum(block**2) / side.sum()
    distance = np.sum(gram**2) - np.trace(gram) ** 2 / varying
    return max(float(variance / distance), _LEAST_SHRINKAGE) if distance > max(variance, 0) else 1.0
