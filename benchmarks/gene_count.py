"""The gene-count sweep and one wrapper step, beside the same loops in scikit-learn."""

from collections.abc import Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import Row, best_time, generated_counts, real_cohort, shape_of
from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.wrapper import ForwardWrapper
from invarix.evaluation.splits import make_splits
from invarix.models.learner import Task
from invarix.studies.gene_count_sweep import PAPER_CLASSIFIERS, count_errors

PAIRS = [*range(1, 19), 20, 25, 35, 50, 75, 100, 150, 200, 250, 300, 350, 400]
PEER_GENES = 100  # the peer's step is linear in the genes, so it is timed on these and scaled


def _pair_merit(X: Floats, y: Indices) -> Floats:
    """Scores under which SelectKBest takes as many genes from each end of the SNR ranking."""
    first, second = X[y == 1], X[y == 0]
    noise = first.std(axis=0, ddof=1) + second.std(axis=0, ddof=1)
    snr = (first.mean(axis=0) - second.mean(axis=0)) / np.maximum(noise, 1e-12)
    merit = np.empty(len(snr))
    merit[snr.argsort()] = np.abs(np.arange(len(snr)) - (len(snr) - 1) / 2)
    return merit


def _pipeline_sweep(X: Floats, y: Indices, split: Split) -> None:
    train, test = split
    X_train, X_test = X[train], X[test]
    # scikit-learn has no weighted voting; naive Bayes is the same work. Scaling after the
    # selection gives the same model as before it, and is the quicker order for the peer.
    for classifier in (GaussianNB(), SVC(kernel="linear"), LinearDiscriminantAnalysis()):
        for pairs in PAIRS:
            steps = SelectKBest(_pair_merit, k=2 * pairs), StandardScaler(), classifier
            make_pipeline(*steps).fit(X_train, y[train]).predict(X_test)


def _compare(data: str, X: Floats, y: Indices, splits: list[Split]) -> Iterator[Row]:
    task = Task.from_labels(X, y)
    count_errors(task, splits[:1], PAIRS, PAPER_CLASSIFIERS)  # compiles
    yield Row(
        f"Gene-count sweep, 3 classifiers x {len(PAIRS)} counts x {len(splits)} folds",
        data,
        best_time(lambda: count_errors(task, splits, PAIRS, PAPER_CLASSIFIERS)),
        "scikit-learn pipelines",
        best_time(lambda: _pipeline_sweep(X, y, splits[0]), repeats=2) * len(splits),
        target=20,
    )
    # Judging on the training samples is our criterion, and the peer's cheapest.
    everyone = np.arange(len(y))
    peer = SequentialFeatureSelector(
        LinearDiscriminantAnalysis(), n_features_to_select=1, cv=[(everyone, everyone)]
    )
    ForwardWrapper(n_genes=1).fit(X, y)  # compiles
    some = np.ascontiguousarray(X[:, np.argsort(-X.var(axis=0))[:PEER_GENES]])
    yield Row(
        "One wrapper step over all genes",
        data,
        best_time(lambda: ForwardWrapper(n_genes=1).fit(X, y)),
        "SequentialFeatureSelector with LDA",
        best_time(lambda: peer.fit(some, y)) * X.shape[1] / PEER_GENES,
        target=200,
    )


def rows() -> Iterator[Row]:
    X, samples = real_cohort("shipp")
    X, y = X[::2], np.unique(samples["label"][::2], return_inverse=True)[1]  # raw Golub's size
    everyone = np.arange(len(y))
    each_left_out = [(np.delete(everyone, row), everyone[[row]]) for row in everyone]
    yield from _compare(f"half of shipp, {shape_of(X)}", X, y, each_left_out)

    X, samples = real_cohort("singh")
    y = np.unique(samples["label"], return_inverse=True)[1]
    yield from _compare(f"singh, {shape_of(X)}", X, y, make_splits(y, None, 10, 1, 0))

    counts, y = generated_counts(929, 20_684)
    splits = make_splits(y, None, 10, 1, 0)[:2]
    yield from _compare("generated counts, 929 x 20,684", np.log2(counts + 1), y, splits)
