"""Each gene's mean and spread in the two classes of a training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads, kernel

MAX_SNR = 1e6  # stands for infinity, where a gene differs between classes and not within them
_SETS_AT_ONCE = 16


@dataclass(frozen=True)
class Moments:
    """Row 0 describes the positive class and row 1 the negative."""

    sizes: Indices
    means: Floats  # 2 x genes
    squares: Floats  # 2 x genes: the summed squared deviations from the class mean

    @classmethod
    def of(cls, X: Floats, signs: Floats, rows: Indices | None = None) -> Self:
        """From the samples `rows`, by default all. No other sample is read."""
        X = np.ascontiguousarray(X, np.float64)
        rows = np.arange(len(X)) if rows is None else np.arange(len(X))[rows]
        sides = rows[signs[rows] > 0], rows[signs[rows] <= 0]
        sizes = np.array([len(side) for side in sides])
        if not sizes.all():
            raise ValueError("The samples hold only one class; two are needed.")
        means, squares = np.zeros((2, 2, X.shape[1]))
        for side, mean, square in zip(sides, means, squares, strict=True):
            _accumulate(X, side, mean, square)
        return cls(sizes, means, squares)

    def take(self, genes: Indices) -> Self:
        return type(self)(self.sizes, self.means[:, genes], self.squares[:, genes])

    @cached_property
    def difference(self) -> Floats:
        return self.means[0] - self.means[1]

    @cached_property
    def midpoint(self) -> Floats:
        return (self.means[0] + self.means[1]) / 2

    @cached_property
    def snr(self) -> Floats:
        """(mean1 - mean2) / (sd1 + sd2), with m - 1 in each sd; 0 for a constant gene."""
        deviations = np.sqrt(self.squares / np.maximum(self.sizes - 1, 1)[:, None])
        noise = np.maximum(deviations[0] + deviations[1], np.abs(self.difference) / MAX_SNR)
        return np.divide(self.difference, noise, out=np.zeros_like(noise), where=noise > 0)

    @cached_property
    def mean(self) -> Floats:
        """Over both classes."""
        return self.means[1] + self.difference * (self.sizes[0] / self.sizes.sum())

    @cached_property
    def inverse_sd(self) -> Floats:
        """What standardises each gene over both classes; 0 for a constant gene."""
        total = self.sizes.sum()
        between = self.difference**2 * (self.sizes.prod() / total)
        sd = np.sqrt((self.squares[0] + self.squares[1] + between) / total)
        return np.divide(1.0, sd, out=np.zeros_like(sd), where=sd > 0)

    def standardised(self, X: Floats) -> Floats:
        return (X - self.mean) * self.inverse_sd


def moments_of_folds(X: Floats, signs: Floats, trains: Sequence[Indices]) -> Iterator[Moments]:
    """The moments of each training set, to the last bit what that set alone would give."""
    of_rows = partial(Moments.of, np.ascontiguousarray(X, np.float64), signs)
    for start in range(0, len(trains), _SETS_AT_ONCE):
        yield from in_threads(of_rows, trains[start : start + _SETS_AT_ONCE])


@kernel
def _accumulate(X: Floats, rows: Indices, mean: Floats, squares: Floats) -> None:
    # Measuring from the first sample keeps one pass accurate, and a constant gene's spread at 0.
    origin = X[rows[0]]
    for row in rows:
        sample = X[row]
        for gene in range(len(origin)):
            step = sample[gene] - origin[gene]
            mean[gene] += step
            squares[gene] += step * step
    for gene in range(len(origin)):
        offset = mean[gene] / len(rows)
        squares[gene] = max(squares[gene] - offset * mean[gene], 0.0)
        mean[gene] = origin[gene] + offset
