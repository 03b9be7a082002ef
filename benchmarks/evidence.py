"""Predicting with a saved model, the permutation test and the stress test."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, permutation_test_score
from sklearn.svm import SVC

from benchmarks.harness import (
    PROGRAMS,
    Row,
    best_time,
    generated_counts,
    real_cohort,
    shape_of,
    time_process,
)
from invarix import InvariantSVC
from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import fit_folds
from invarix.evaluation.noise import StressTest
from invarix.evaluation.permutation import permutation_test
from invarix.evaluation.splits import make_splits
from invarix.models.learner import Task
from invarix.models.model_file import save_model
from invarix.models.portable import PortableModel
from invarix.models.registry import build_classifier
from invarix.preprocess.normalise import Preprocessing
from invarix.preprocess.quality import relative_depths

PERMUTATIONS = 199


def rows() -> Iterator[Row]:
    X, sheet = real_cohort("bcr_abl")
    small = Task.from_labels(X, sheet["label"])
    yield from _prediction(small)
    yield _permutation(small, ours=PERMUTATIONS, theirs=4)
    yield _stress(X, small, Preprocessing("log2"))

    counts, y = generated_counts(400, 20_684)
    steps = Preprocessing("counts", "upper-quartile", "log2")
    large = Task.from_labels(steps.apply(counts), y)
    yield _permutation(large, ours=49, theirs=1)
    yield _stress(counts, large, steps)


def _fastest(command: list[str | Path]) -> tuple[float, float]:
    return min(time_process(command) for _ in range(5))


def _prediction(task: Task) -> Iterator[Row]:
    samples, genes = task.X.shape
    ids, features = [f"s{n}" for n in range(samples)], [f"{n}_at" for n in range(genes)]
    fields = {"sample": ids, "label": task.classes[task.codes].tolist()}
    dataset, everyone = Dataset.of(task.X, features, fields, "log2"), np.arange(samples)
    importing, _ = _fastest([sys.executable, "-c", "import pandas"])
    with tempfile.TemporaryDirectory() as folder:
        model, table, out = (Path(folder, name) for name in ("model.json", "new.csv", "out.tsv"))
        for name, count in (("svm-l1-affine", 1), ("svm-l2-affine", 1), ("svm-l1-affine", 1000)):
            (predictor,) = fit_folds(build_classifier({"model": name}), task, [everyone])
            scores = predictor.scores(task.X)
            save_model(model, PortableModel.build(dataset, name, predictor, scores, everyone))
            new = pd.DataFrame(task.X[np.arange(count) % samples].T, features).add_prefix("new")
            new.to_csv(table, index_label="gene")
            seconds, peak = _fastest([PROGRAMS / "invarix", "predict", model, table, "-o", out])
            if count == 1:
                peer, peer_seconds, target = "import pandas", importing, 1 / 1.5
            else:
                reading = f"import pandas; pandas.read_csv({str(table)!r})"
                peer, target = "pandas.read_csv alone", None
                peer_seconds, _ = time_process([sys.executable, "-c", reading])
            data = f"{count:,} x {genes:,}"
            yield Row(
                f"predict, {name}", data, seconds, peer, peer_seconds, target, "invarix", peak
            )


def _permutation(task: Task, ours: int, theirs: int) -> Row:
    """Each side is timed on that many shuffles, and scaled up."""
    svm = InvariantSVC(invariance="affine", class_weight="balanced")
    seconds = best_time(lambda: permutation_test(svm, task, 10, ours, 0), repeats=2)
    peer = SVC(kernel="linear", class_weight="balanced")
    peer_seconds = best_time(
        lambda: permutation_test_score(
            peer, task.X, task.codes, cv=StratifiedKFold(10), n_permutations=theirs
        ),
        repeats=1,
    )
    return Row(
        f"permutation test, {PERMUTATIONS} shuffles of 10 folds",
        shape_of(task.X),
        seconds * (PERMUTATIONS + 1) / (ours + 1),
        "permutation_test_score with SVC",
        peer_seconds * (PERMUTATIONS + 1) / (theirs + 1),
    )


def _stress(raw: Floats, task: Task, steps: Preprocessing) -> Row:
    trains, tests = zip(*make_splits(task.codes, None, 10, 1, 0), strict=True)
    predictors = list(fit_folds(InvariantSVC(invariance="affine"), task, trains))

    ids = [str(number) for number in range(max(raw.shape))]
    sheet = {"sample": ids[: len(raw)], "label": task.classes[task.codes].astype(str).tolist()}
    cohort = Dataset.of(raw, ids[: raw.shape[1]], sheet, steps.scale)
    cohort = replace(cohort, depths=relative_depths(cohort))

    def stress() -> None:
        test = StressTest(cohort, steps, 0)
        for predictor, held_out in zip(predictors, tests, strict=True):
            test.predict([predictor], held_out)

    return Row("stress test, svm-l2-affine", shape_of(task.X), best_time(stress))
