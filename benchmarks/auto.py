"""10 x 10 cross-validation of `auto` and the elastic net, beside R's `cv.glmnet`."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_time, generated_counts, real_cohort, shape_of
from invarix import cross_predict
from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.tuned import ElasticNetClassifier
from invarix.evaluation.splits import make_splits
from invarix.models.auto import AutoLearner
from invarix.models.learner import Learner
from invarix.models.top_pairs import TopScoringPairs

# The class-weighted lasso with its defaults. R's start and its reading are not timed.
_GLMNET = """
suppressMessages(library(glmnet))
y <- scan("y.txt", quiet = TRUE)
X <- t(matrix(readBin("X.bin", "double", file.size("X.bin") / 8), ncol = length(y)))
set.seed(0)
cat(system.time(for (line in readLines("tests.txt")) {
    test <- scan(text = line, quiet = TRUE) + 1
    weights <- 1 / tabulate(y[-test] + 1)[y[-test] + 1]
    fit <- cv.glmnet(X[-test, ], y[-test], weights, family = "binomial"%s)
    predict(fit, X[test, , drop = FALSE], s = "lambda.min")
})[["elapsed"]])
"""
_AS_OUR_ELASTIC_NET = ", alpha = 0.5, nfolds = 5, nlambda = 16, lambda.min.ratio = 0.01"


def rows() -> Iterator[Row]:
    X, sheet = real_cohort("bcr_abl")
    y = np.unique(sheet["label"], return_inverse=True)[1]
    yield from _compare("bcr_abl", X, y, 10)
    yield from _compare("bcr_abl, shuffled labels", X, np.random.default_rng(0).permutation(y), 5)
    for samples, genes, folds_timed in ((30, 2000, 50), (929, 20_684, 1)):
        counts, y = generated_counts(samples, genes)
        yield from _compare("log counts", np.log2(counts + 1), y, folds_timed)


def _compare(name: str, X: Floats, y: Indices, folds_timed: int) -> Iterator[Row]:
    """The peer's time is that of its first `folds_timed` folds, scaled to all."""
    data, splits = f"{name}, {shape_of(X)}", make_splits(y, None, 10, 10, 0)

    def seconds(model: Learner, values: Floats) -> float:
        cross_predict(model, values[:, :300], y, splits[:2])
        return best_time(lambda: cross_predict(model, values, y, splits), budget=2)

    ours = seconds(AutoLearner(), X)
    peer = glmnet_seconds(X, y, splits[:folds_timed]) * len(splits) / folds_timed
    yield Row("auto", data, ours, "R's cv.glmnet", peer, 50)
    with_gaps = np.where(np.random.default_rng(0).random(X.shape) < 0.02, np.nan, X)
    yield Row("auto, 2% missing", data, seconds(AutoLearner(), with_gaps), "complete", ours, 0.5)
    yield Row("ktsp", data, seconds(TopScoringPairs(), X))

    some = splits[: min(folds_timed, 10)]
    cross_predict(net := ElasticNetClassifier(), X[:, :300], y, splits[:1])
    ours = best_time(lambda: cross_predict(net, X, y, some), 1) * len(splits) / len(some)
    peer = glmnet_seconds(X, y, some, _AS_OUR_ELASTIC_NET) * len(splits) / len(some)
    yield Row("elastic-net", data, ours, "cv.glmnet, same folds and path", peer, 2)


def glmnet_seconds(X: Floats, y: Indices, splits: Sequence[Split], options: str = "") -> float:
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X.bin"))
        np.savetxt(Path(folder, "y.txt"), y, "%d")
        Path(folder, "tests.txt").write_text(
            "".join(" ".join(map(str, test)) + "\n" for _, test in splits)
        )
        done = subprocess.run(
            ["Rscript", "-e", _GLMNET % options], cwd=folder, capture_output=True, check=True
        )
    return float(done.stdout)
