"""10 x 10 cross-validation of the reference models, beside scikit-learn's called per fold."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness import (
    PROGRAMS,
    REPOSITORY,
    Row,
    best_time,
    generated_counts,
    real_cohort,
    shape_of,
    time_process,
)
from invarix import cross_predict
from invarix.arrays import Floats, Indices, Split
from invarix.evaluation.splits import make_splits
from invarix.models.registry import build_classifier

_FOLDS = 100


def per_fold(peer: Any, X: Floats, y: Indices, splits: list[Split]) -> None:
    for train, test in splits:
        peer.fit(X[train], y[train]).predict_proba(X[test])


def row(model: str, peer: Any, X: Floats, y: Indices, folds: tuple[int, int], target: float) -> Row:
    """`folds` says how many are timed, of ours and of the peer's; both are scaled to all."""
    splits = make_splits(y, None, 10, 10, seed=0)
    ours = best_time(
        partial(cross_predict, build_classifier({"model": model}), X, y, splits[: folds[0]])
    )
    job, data = f"{model}, 10 x 10", shape_of(X)
    if peer is None:
        return Row(job, data, ours * _FOLDS / folds[0])
    theirs = best_time(partial(per_fold, peer, X, y, splits[: folds[1]])) * _FOLDS / folds[1]
    return Row(job, data, ours * _FOLDS / folds[0], type(peer).__name__, theirs, target)


def workflow_cost(models: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "config.json"
        config.write_text(json.dumps({"datasets": ["bcr_abl"], "models": models}))
        command = [PROGRAMS / "snakemake", "summarise", "--cores", "1", "--configfile", config]
        return time_process([*command, "--directory", folder], cwd=REPOSITORY)


def rows() -> Iterator[Row]:
    X, samples = real_cohort("bcr_abl")
    y = np.unique(samples["label"], return_inverse=True)[1]
    forest = RandomForestClassifier(100, random_state=0)
    yield row("knn-3", KNeighborsClassifier(3), X, y, (100, 100), 10)
    yield row("forest-100", forest, X, y, (10, 10), 1)
    yield row("autoencoder-1000", None, X, y, (5, 0), 0)

    counts, y = generated_counts(929, 20_684)
    X = np.log2(counts + 1, out=counts)
    yield row("knn-3", KNeighborsClassifier(3), X, y, (100, 5), 10)
    yield row("forest-100", forest, X, y, (1, 1), 1)

    seconds, peak = workflow_cost(["forest-100", "forest-200", "forest-300"])
    largest, _ = workflow_cost(["forest-300"])
    job, data = "forest-100, -200 and -300, 10 x 10", "79 x 12,625"
    yield Row(job, data, seconds, "forest-300 alone", largest, 1 / 1.1, "snakemake", peak)
