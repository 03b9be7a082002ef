"""`auto`: a weighted sum over the order of a few hundred genes, built to outlast a change of
laboratory. docs/transfer.md gives the reasons for each step, and the measurements.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.errors import InputError
from invarix.models.learner import Learner, Task
from invarix.models.predictors import OrderPredictor, midway, on_ladder
from invarix.models.prominence import (
    Contrasts,
    Prominences,
    against_the_rest,
    class_mean_weights,
    prominence,
)

INNER_FOLDS = 4
# Genes that vary together are discounted the more, the more samples there are to show it.
DISCOUNT_PER_SAMPLE = 0.02
MOST_DISCOUNT = 8.0
ACROSS_STUDIES = 2.5  # times as much, where the samples also show how laboratories differ
BASELINE_DISCOUNT = 0.5


class AutoLearner(Learner):
    """`max_genes` bounds the whole signature; with more than two classes, they share it."""

    takes_missing = True

    def __init__(self, max_genes: int | None = None) -> None:
        self.max_genes = max_genes

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[OrderPredictor]:
        self._check(task)
        table = task.derived(_Table, _Table.of)
        for train in trains:
            studies = _numbered(task.studies, train, np.zeros_like(train))
            groups = _numbered(task.groups, train, np.arange(len(train)))
            training = _Training(
                table, train, task.codes[train], studies, groups, task.usable(train)
            )
            yield training.fit(self.max_genes)

    def _check(self, task: Task) -> None:
        if task.X.shape[1] < 2:
            raise ValueError("auto compares features, but X has 1 feature(s).")
        if self.max_genes is None:
            return
        if not isinstance(self.max_genes, Integral):
            raise ValueError(f"max_genes must be a whole number, not {self.max_genes!r}.")
        if self.max_genes < 2:
            raise InputError("auto compares genes, so `max_genes` must be at least 2.")


def _numbered(values: Indices | None, train: Indices, default: Indices) -> Indices:
    return default if values is None else np.unique(values[train], return_inverse=True)[1]


@dataclass(frozen=True)
class _Table:
    """Every sample's prominences. No sample's depend on another, so all folds share them."""

    values: Prominences  # 0 where missing
    missing: Mask | None

    @classmethod
    def of(cls, X: Floats) -> Self:
        values = prominence(X)
        missing = np.isnan(values)
        values[missing] = 0
        return cls(values, missing if missing.any() else None)

    def tally(self, rows: Indices, cells: Indices, count: int) -> tuple[Prominences, Prominences]:
        """Each cell's sums and sums of squares, with every gap taken as its gene's mean over
        `rows`; and those means, which are NaN for a gene without any value."""
        totals = np.zeros((2, count, self.values.shape[1]), np.float32)
        sums, squares = totals
        for row, cell in zip(rows.tolist(), cells.tolist(), strict=True):  # stays in the cache
            sums[cell] += self.values[row]
            squares[cell] += np.square(self.values[row])
        if self.missing is None:
            return totals, sums.sum(axis=0) / len(rows)
        gaps = np.zeros(sums.shape, np.min_scalar_type(len(rows)))
        for row, cell in zip(rows.tolist(), cells.tolist(), strict=True):
            gaps[cell] += self.missing[row].view(np.uint8)
        with np.errstate(invalid="ignore"):
            means = sums.sum(axis=0) / (len(rows) - gaps.sum(axis=0, dtype=np.float32))
        fills = gaps * means
        sums += fills
        squares += fills * means
        return totals, means


class _Training:
    """One training set, summed once by inner fold, study and class."""

    def __init__(
        self,
        table: _Table,
        rows: Indices,
        codes: Indices,
        studies: Indices,
        groups: Indices,
        usable: Mask,
    ) -> None:
        self._table, self._rows, self._codes, self._studies = table, rows, codes, studies
        self._folds = _inner_folds(codes, studies, groups)
        shape = (INNER_FOLDS, int(studies.max()) + 1, int(codes.max()) + 1)
        cells = np.ravel_multi_index((self._folds, studies, codes), shape)
        self._sizes = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)
        totals, self._fill = table.tally(rows, cells, self._sizes.size)
        self._genes = np.flatnonzero(usable & ~np.isnan(self._fill))
        if len(self._genes) < 2:
            raise InputError("auto compares genes, but fewer than two have any value.")
        if len(self._genes) < len(usable):
            totals = totals.take(self._genes, axis=2)
        self._by_fold = totals.reshape(2, *shape, -1).swapaxes(0, 1)
        self._totals = self._by_fold.sum(axis=0)

    def fit(self, max_genes: int | None) -> OrderPredictor:
        codes, sizes = self._codes, self._sizes.sum(axis=0)
        genes, weights = Contrasts.of(sizes, *self._totals).signature(max_genes)
        chosen = self._values(self._rows, genes).astype(np.float64)
        ladder = np.sort(chosen, axis=1).mean(axis=0)
        levels = on_ladder(chosen, ladder)
        mean_weights = class_mean_weights(sizes)[:, self._studies, codes]
        means, signs = mean_weights @ levels, against_the_rest(sizes.shape[1])
        centres = np.abs(signs) @ means / 2
        weights = _discounted(weights, levels - means[codes], codes, centres, len(sizes))
        weights = _in_gaps(weights, signs @ means)

        # A class looks more distinct on the samples that chose its genes, a small one most of all.
        flattery = np.zeros((len(codes), len(signs)))
        for fold, own in enumerate(self._sizes):
            if own.any() and (sizes - own).any(axis=0).all():
                others = Contrasts.of(sizes - own, *(self._totals - self._by_fold[fold]))
                flattery[self._folds == fold] = self._flattery(others, fold, max_genes)
        pulls = weights - weights.mean(axis=1, keepdims=True)
        expected = means @ pulls.T - (centres * pulls).sum(axis=1) - mean_weights @ flattery
        return OrderPredictor(self._genes[genes], ladder, centres, weights, -midway(expected))

    def _values(self, rows: Indices, genes: Indices) -> Prominences:
        columns, missing = self._genes[genes], self._table.missing
        at = rows[:, None] * len(self._fill) + columns
        values = self._table.values.take(at)
        return (
            values if missing is None else np.where(missing.take(at), self._fill[columns], values)
        )

    def _flattery(self, others: Contrasts, fold: int, max_genes: int | None) -> Floats:
        """By how much the class means of the other inner folds overstate this one's scores."""
        genes, weights = others.signature(max_genes)
        means, held_out = others.means[:, genes], self._folds == fold
        differences = against_the_rest(len(means)) @ means
        weights = _in_gaps(weights - weights.mean(axis=1, keepdims=True), differences)
        values = self._values(self._rows[held_out], genes)
        return (means[self._codes[held_out]] - values) @ weights.T


def _inner_folds(codes: Indices, studies: Indices, groups: Indices) -> Indices:
    """The groups are dealt out in turn, class by class and study by study."""
    first = np.unique(groups, return_index=True)[1]
    return np.argsort(np.lexsort((first, studies[first], codes[first])))[groups] % INNER_FOLDS


def _discounted(
    weights: Floats, residuals: Floats, codes: Indices, centres: Floats, studies: int
) -> Floats:
    """A ridge step from `weights` towards Fisher's discriminant. It moves weight away from genes
    that rise and fall together within a class, as do those of one cell type or one artefact; and
    from the genes' usual order, of which another platform keeps only part."""
    sizes = np.bincount(codes)
    result = weights.copy()
    for row, signs, centre in zip(result, against_the_rest(len(sizes)), centres, strict=True):
        own = np.flatnonzero(row)
        if not len(own):
            continue
        shares = (np.abs(signs) / 2 / sizes)[codes]
        freedom = np.sqrt(np.abs(row[own]) + np.abs(row[own]).mean())  # how far a weight may move
        within = residuals.take(own, axis=1) * freedom * np.sqrt(shares)[:, None]
        baseline = (centre[own] - centre.mean()) * freedom
        discount = min(DISCOUNT_PER_SAMPLE / (shares @ shares), MOST_DISCOUNT)
        discount *= ACROSS_STUDIES if studies > 1 else 1
        nuisance = np.vstack([_sized(within, discount), _sized(baseline, BASELINE_DISCOUNT)])
        row[own] = freedom * _ridge_solve(nuisance, row[own] / freedom)
    return result


def _sized(values: Floats, squares: float) -> Floats:
    return values * np.sqrt(squares / (np.vdot(values, values) + 1e-12))


def _ridge_solve(A: Floats, b: Floats) -> Floats:
    """Solve `(I + A'A) x = b` on the shorter side of A."""
    if len(A) > len(b):
        return np.asarray(np.linalg.solve(np.eye(len(b)) + A.T @ A, b), np.float64)
    return b - np.linalg.solve(np.eye(len(A)) + A @ A.T, A @ b) @ A


def _in_gaps(weights: Floats, differences: Floats) -> Floats:
    """Scaled so that each class's mean score lies 1 above that of the rest."""
    gaps = (weights * differences).sum(axis=1, keepdims=True)
    return np.divide(weights, gaps, out=np.zeros_like(weights), where=gaps > 1e-9)
