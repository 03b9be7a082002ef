"""Cross-validation of the SVMs beside libsvm, liblinear, the full LP and brute force.

Our side is the workflow's path: a predictor for every fold, and its held-out samples' scores.
A slow peer runs on a few folds, and its time is scaled up.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from benchmarks.harness import Row, best_time, generated_counts, real_cohort, shape_of
from invarix.arrays import Floats, Indices, Split
from invarix.evaluation.cross_validation import scored_folds
from invarix.evaluation.splits import make_splits
from invarix.models.learner import Task
from invarix.models.registry import build_learner

_BRUTE_FORCE_GENES = 300
_FOLDS = 10
_MISSING = 0.02


@dataclass(frozen=True)
class Case:
    name: str
    X: Floats
    y: Indices
    splits: Sequence[Split]

    @classmethod
    def of(cls, name: str, X: Floats, y: Indices) -> "Case":
        return cls(f"{name}, {shape_of(X)}", X, y, make_splits(y, None, _FOLDS, 10, 0))

    @classmethod
    def generated(cls, samples: int, genes: int, signal: float = 1.0) -> "Case":
        counts, y = generated_counts(samples, genes, signal)
        name = "log counts" if signal else "log counts without signal"
        return cls.of(name, np.log2(counts + 1, out=counts), y)

    def ours(self, *models: str) -> float:
        def run(X: Floats, splits: Sequence[Split], rows: slice = slice(None)) -> None:
            task = Task.from_labels(X[rows], self.y[rows])
            for model in models:
                deque(scored_folds(build_learner(model), task, splits), maxlen=0)

        run(self.X[:, :300], make_splits(self.y[:30], None, 2, 1, 0), slice(30))  # loads the code
        return best_time(lambda: run(self.X, self.splits), budget=2)

    def scaled(self, fit_fold: Callable[[Floats, Indices, Split], object], folds: int) -> float:
        some = self.splits[:folds]
        seconds = best_time(lambda: [fit_fold(self.X, self.y, split) for split in some], 1)
        return seconds * len(self.splits) / folds

    def beside_one_gram_matrix(self, folds: int) -> Row:
        """libsvm gets our shortcuts: one Gram matrix, and one product for all folds' weights."""
        X, shared = self.X, {}
        signed = np.zeros((len(self.splits), len(X)))

        def fit(_: Floats, y: Indices, split: Split) -> None:
            train, test = split
            model = SVC(kernel="precomputed").fit(shared["gram"][np.ix_(train, train)], y[train])
            model.decision_function(shared["gram"][np.ix_(test, train)])

        ours = self.ours("svm-l2-none")
        once = best_time(lambda: shared.update(gram=X @ X.T, weights=signed @ X), budget=1)
        peer = once + self.scaled(fit, folds)
        return Row("l2 SVM", self.name, ours, "libsvm, one Gram matrix", peer, 2)


def rows() -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, sheet = real_cohort("bcr_abl")
    real = Case.of("bcr_abl", X, np.unique(sheet["label"], return_inverse=True)[1])
    noise = Case.generated(181, 12_533, signal=0)
    for case in (real, noise):
        yield (row := case.beside_one_gram_matrix(100))
        libsvm = case.scaled(partial(_fit_and_score, SVC(kernel="linear")), 5)
        yield Row("l2 SVM", case.name, row.seconds, 'SVC(kernel="linear")', libsvm, 60)
    for samples, genes in ((30, 2000), (100, 55_000), (500, 20_000), (2000, 12_000)):
        yield Case.generated(samples, genes).beside_one_gram_matrix(100 if samples < 500 else 10)
    for case in (real, noise):
        yield from _l1_and_monotone(case)

    gaps = np.where(np.random.default_rng(0).random(X.shape) < _MISSING, np.nan, X)
    gappy = Case.of(f"bcr_abl, {_MISSING:.0%} missing", gaps, real.y)
    for model in ("svm-l2-affine", "svm-l1-affine", "svm-l1-monotone"):
        yield Row(model, gappy.name, gappy.ours(model), "complete data", real.ours(model))


def _l1_and_monotone(case: Case) -> Iterator[Row]:
    seconds = case.ours("svm-l1-none")
    liblinear = case.scaled(partial(_fit_and_score, LinearSVC(penalty="l1")), 2)
    yield Row("l1 SVM", case.name, seconds, 'LinearSVC(penalty="l1")', liblinear, 5)
    yield Row("l1 SVM", case.name, seconds, "full LP", case.scaled(_full_lp, 1), 100)

    X, train = case.X, case.splits[0][0]
    part = np.ascontiguousarray(((2.0 * case.y - 1) * X[:, :_BRUTE_FORCE_GENES].T)[:, train])
    _brute_force(part[:2])
    brute = best_time(lambda: _brute_force(part), 1) * len(case.splits)
    brute *= (X.shape[1] / len(part)) ** 2
    seconds = case.ours("svm-l1-monotone", "svm-l2-monotone")
    yield Row("Both monotone SVMs", case.name, seconds, "compiled brute force, l1", brute, 300)


def _fit_and_score(model: SVC | LinearSVC, X: Floats, y: Indices, split: Split) -> Floats:
    train, test = split
    return model.fit(X[train], y[train]).decision_function(X[test])


def _full_lp(X: Floats, y: Indices, split: Split) -> None:
    signs = 2.0 * y[split[0], None] - 1
    signed = sparse.csc_array(signs * X[split[0]])
    rows = sparse.hstack([signed, -signed, sparse.eye_array(len(signs)), signs, -signs])
    costs = np.append(np.ones(rows.shape[1] - 2), [0, 0])
    linprog(costs, A_ub=-rows, b_ub=-np.ones(len(signs)))


@numba.njit(cache=True)
def _brute_force(signed: Floats) -> float:
    """The least l1 objective over all pairs, each solved by sorting its differences."""
    genes, samples = signed.shape
    best, z = float(samples), np.empty(samples)
    for i in range(genes):
        for j in range(genes):
            descent = 0.0
            for k in range(samples):
                z[k] = signed[i, k] - signed[j, k]
                descent += z[k]
            if descent <= 2:
                continue
            z.sort()
            left = samples
            while descent > 2:
                left -= 1
                descent -= z[left]
            best = min(best, left + (2 - descent) / z[left])
    return best
