"""10 x 10 cross-validation of the SVMs beside libsvm, liblinear, the full LP and brute force."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numba
import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from benchmarks.harness import Row, best_time, generated_counts, real_cohort, shape_of
from invarix import InvariantSVC, cross_predict
from invarix.arrays import Floats, Indices, Split
from invarix.evaluation.splits import make_splits

_BRUTE_FORCE_GENES = 300
_LP_SECONDS = 15


def cohorts() -> Iterator[tuple[str, Floats, Indices]]:
    X, sheet = real_cohort("bcr_abl")
    y = np.unique(sheet["label"], return_inverse=True)[1]
    yield "bcr_abl", X, y
    yield "bcr_abl, shuffled labels", X, np.random.default_rng(0).permutation(y)
    for samples, genes in ((30, 2000), (100, 12_000), (100, 55_000), (929, 20_684), (2000, 12_000)):
        counts, y = generated_counts(samples, genes)
        yield "log counts", np.log2(counts + 1, out=counts), y


def rows() -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, X, y in cohorts():
        yield from compare(f"{name}, {shape_of(X)}", X, y)


def compare(data: str, X: Floats, y: Indices) -> Iterator[Row]:
    splits = make_splits(y, None, 10, 10, 0)
    usual = len(X) < 500

    def ours(norm: str, invariance: str) -> float:
        model = InvariantSVC(norm, invariance)
        cross_predict(model, X[:, :300], y, splits[:2])  # loads the compiled code
        return best_time(lambda: cross_predict(model, X, y, splits), budget=2)

    def scaled(fit_fold: Callable[[Floats, Indices, Split], object], folds: int) -> float:
        some = splits[:folds]
        return best_time(lambda: [fit_fold(X, y, split) for split in some], 1) * len(splits) / folds

    seconds = ours("l2", "none")
    libsvm = scaled(partial(_fit_and_score, SVC(kernel="linear")), 10 if usual else 1)
    yield Row("l2 SVM", data, seconds, 'SVC(kernel="linear")', libsvm, 60)
    precomputed = best_time(lambda: _precomputed(X, y, splits), budget=2)
    yield Row("l2 SVM", data, seconds, "libsvm, one Gram matrix", precomputed, 3 if usual else 2)

    seconds = ours("l1", "none")
    liblinear = scaled(partial(_fit_and_score, LinearSVC(penalty="l1")), 5 if usual else 1)
    yield Row("l1 SVM", data, seconds, 'LinearSVC(penalty="l1")', liblinear, 5)
    full_lp = "full LP" if usual else f"full LP, stopped after {_LP_SECONDS} s"
    yield Row("l1 SVM", data, seconds, full_lp, scaled(_full_lp, 2 if usual else 1), 100)

    part = np.ascontiguousarray(((2.0 * y - 1) * X[:, :_BRUTE_FORCE_GENES].T)[:, splits[0][0]])
    _brute_force(part[:2])
    brute = best_time(lambda: _brute_force(part), 1) * len(splits) * (X.shape[1] / len(part)) ** 2
    yield Row("monotone SVM", data, ours("l1", "monotone"), "compiled brute force", brute, 300)


def _fit_and_score(model: SVC | LinearSVC, X: Floats, y: Indices, split: Split) -> Floats:
    train, test = split
    return model.fit(X[train], y[train]).decision_function(X[test])


def _precomputed(X: Floats, y: Indices, splits: Sequence[Split]) -> None:
    gram = X @ X.T
    for train, test in splits:
        model = SVC(kernel="precomputed").fit(gram[np.ix_(train, train)], y[train])
        model.decision_function(gram[np.ix_(test, train)])


def _full_lp(X: Floats, y: Indices, split: Split) -> None:
    signs = 2.0 * y[split[0], None] - 1
    signed = sparse.csc_array(signs * X[split[0]])
    rows = sparse.hstack([signed, -signed, sparse.eye_array(len(signs)), signs, -signs])
    costs = np.append(np.ones(rows.shape[1] - 2), [0, 0])
    linprog(costs, A_ub=-rows, b_ub=-np.ones(len(signs)), options={"time_limit": _LP_SECONDS})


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
