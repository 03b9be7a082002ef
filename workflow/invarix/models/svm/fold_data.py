"""One matrix, and how each training set's version of it differs.

A set fills missing values with its own means, and may use only its own genes. The versions differ
little, so the solvers work on a common one and treat each set's difference as an update.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.errors import InputError
from invarix.models.learner import Task
from invarix.models.predictors import Predictor
from invarix.preprocess.impute import filled

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kept = TypeVar("Kept")


class FoldGenes(NamedTuple):
    usable: Mask  # sets x genes
    fills: Floats  # sets x genes: what a missing value becomes; sets x 0 if none is missing

    @classmethod
    def alike(cls, sets: int, genes: int) -> Self:
        return cls(np.ones((sets, genes), bool), np.empty((sets, 0)))

    def values(self, X: Floats, fold: int, columns: Indices) -> Floats:
        values = X.take(columns, axis=1)
        return filled(values, self.fills[fold, columns]) if self.fills.size else values


class FoldData:
    """`X` holds the task's `columns` that any set uses. Without `genes`, all sets see it alike."""

    def __init__(
        self, X: Floats, genes: FoldGenes | None = None, columns: Indices | None = None
    ) -> None:
        self.X, self.genes = X, genes
        self.columns = np.arange(X.shape[1]) if columns is None else columns
        self.shared: dict[Hashable, Any] = {}  # work that one SVM can leave for another

    @classmethod
    def of(cls, task: Task, counts: Floats) -> "FoldData":
        """`counts` is sets x samples. The result is kept with the task, for its other SVMs."""
        has_gaps = task.derived("has gaps", lambda X: bool(np.isnan(np.vdot(X, X))))
        if task.counted is None and not has_gaps:
            return task.derived("folds", cls)
        return task.derived(("folds", counts.tobytes()), lambda _: cls._of(task, counts, has_gaps))

    @classmethod
    def _of(cls, task: Task, counts: Floats, has_gaps: bool) -> Self:
        usable = np.array([task.usable(np.flatnonzero(row)) for row in counts])
        X, fills = task.X, np.empty((len(counts), 0))
        if has_gaps:
            is_known = ~np.isnan(X)
            sizes, fills = counts @ is_known.astype(float), counts @ np.where(is_known, X, 0.0)
            usable &= sizes > 0
            np.divide(fills, sizes, out=fills, where=sizes > 0)
            np.copyto(fills, np.fmax.reduce(X), where=sizes == 0)  # unused, but within its range
        if usable.sum(axis=1).min() < min(2, X.shape[1]):
            raise InputError("A training set has values for fewer than two genes.")
        columns = np.flatnonzero(usable.any(axis=0))
        if len(columns) < X.shape[1]:
            X, usable = X.take(columns, axis=1), usable.take(columns, axis=1)
            fills = fills.take(columns, axis=1) if has_gaps else fills
        return cls(X, FoldGenes(usable, fills), columns)

    def kept(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]

    def placed(self, predictor: Predictor, fold: int) -> Predictor:
        """A set's rule for the task's matrix, having been fitted on `X`."""
        if not self.genes:
            return predictor
        fill = self.genes.fills[fold, predictor.columns] if self.genes.fills.size else None
        return replace(predictor, columns=self.columns[predictor.columns], fill=fill)

    @cached_property
    def common_fills(self) -> Floats:
        return self.genes.fills.mean(axis=0) if self.genes else np.empty(0)

    @cached_property
    def complete(self) -> Floats:
        return filled(self.X, self.common_fills) if self.common_fills.size else self.X

    @cached_property
    def is_common(self) -> Mask:
        """The genes that most sets use."""
        return (
            self.genes.usable.mean(axis=0) >= 0.5 if self.genes else np.ones(self.X.shape[1], bool)
        )

    @cached_property
    def common(self) -> Floats:
        """The common version."""
        return self.complete if self.is_common.all() else self.complete.compress(self.is_common, 1)


class Updates:
    """Products with each set's own version, at the cost of the genes in which they differ."""

    def __init__(self, data: FoldData) -> None:
        assert data.genes
        usable, fills = data.genes
        is_missing = np.isnan(data.X)
        self._data, self._usable = data, usable
        self._varied = np.flatnonzero(is_missing.any(axis=0) | ~usable.all(axis=0))
        self._values = data.complete.take(self._varied, axis=1)
        self._kept = np.ascontiguousarray(usable.T[self._varied])  # genes x sets, as are the drifts
        self._gaps: csr_array | None = None
        self._sums = usable.astype(float) @ data.complete.T
        if fills.size:
            from scipy import sparse

            self._gaps = sparse.csr_array(is_missing.T[self._varied], dtype=float)
            self._drifts = np.ascontiguousarray((fills - data.common_fills).T[self._varied])
            self._drifts *= self._kept
            self._sums += (self._gaps.T @ self._drifts).T

    def weights(self, signed: Floats, sets: slice) -> Floats:
        """Sets x genes: the sum of each set's samples, times its row of `signed`."""
        weights = signed[sets] @ self._data.complete
        if self._gaps is not None:
            weights[:, self._varied] += (self._drifts[:, sets] * (self._gaps @ signed[sets].T)).T
        return weights

    def shifts(self, signed: Floats, zero_sum: bool) -> Floats:
        """Sets x samples: `signed` times each set's Gram matrix, less the common version's."""
        by_sample = np.ascontiguousarray(signed.T)
        weights = self._values.T @ by_sample
        changes = weights * (self._kept ^ self._data.is_common[self._varied, None])
        np.negative(changes, out=changes, where=~self._kept)
        shifts = np.zeros(signed.shape)
        if self._gaps is not None:
            drifted = self._gaps @ by_sample
            drifted *= self._drifts
            changes += drifted
            weights += drifted
            weights *= self._drifts
            shifts += (self._gaps.T @ weights).T
        shifts += changes.T @ self._values.T
        if zero_sum:
            own = (self._sums * signed).sum(axis=1) / self._usable.sum(axis=1)
            shifts += np.outer(
                signed @ self._common_sums / self._data.is_common.sum(), self._common_sums
            )
            shifts -= own[:, None] * self._sums
        return shifts

    @cached_property
    def _common_sums(self) -> Floats:
        return self._data.common.sum(axis=1)
