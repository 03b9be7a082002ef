"""`auto` beside four common classifiers, within cohorts.

Run with `python -m benchmarks.accuracy`. It needs the reference data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import SHARED_DATA, real_cohort
from invarix.arrays import Floats, Indices, Split
from invarix.evaluation.cross_validation import held_out_scores
from invarix.evaluation.metrics import accuracy
from invarix.evaluation.splits import group_codes, make_splits
from invarix.models.auto import AutoLearner
from invarix.models.learner import Task
from invarix.models.predictors import predicted_codes
from invarix.preprocess.normalise import Preprocessing, relative_ranks

LINEAR = ("singh", "welsh", "shipp", "borovecki", "aml_gse2191")
_LASSO = LogisticRegression(l1_ratio=1, C=10, solver="liblinear", random_state=0)
PEERS: dict[str, tuple[bool, BaseEstimator]] = {  # whether on ranks, and the estimator
    "z-scores + SVM": (False, make_pipeline(StandardScaler(), SVC(kernel="linear"))),
    "ranks + SVM": (True, SVC(kernel="linear")),
    "ranks + l1 logistic": (True, OneVsRestClassifier(_LASSO)),
    "forest": (False, RandomForestClassifier(200, random_state=0)),
}


@dataclass(frozen=True)
class Trial:
    name: str
    values: Floats
    is_linear: bool
    codes: Indices
    splits: Sequence[Split]
    groups: Indices | None = None

    def prepared(self, keep_order: bool) -> Floats:
        steps = Preprocessing("linear", transform="log2", keep_order=keep_order)
        return steps.apply(self.values) if self.is_linear else self.values

    def calls(self) -> Iterator[Indices]:
        """The held-out calls of `auto`, and then of each peer."""
        task = Task.from_labels(self.prepared(True), self.codes, self.groups)
        yield predicted_codes(np.concatenate(held_out_scores(AutoLearner(), task, self.splits)))
        for on_ranks, peer in PEERS.values():
            X = relative_ranks(self.values) if on_ranks else self.prepared(False)
            fitted = (clone(peer).fit(X[train], self.codes[train]) for train, _ in self.splits)
            pairs = zip(fitted, self.splits, strict=True)
            yield np.concatenate([model.predict(X[test]) for model, (_, test) in pairs])

    @property
    def truth(self) -> Indices:
        return np.concatenate([self.codes[test] for _, test in self.splits])


def _codes(labels: Sequence[str]) -> Indices:
    return np.unique(labels, return_inverse=True)[1]


def within_cohorts() -> Iterator[Trial]:
    for folder in sorted((SHARED_DATA / "matrices").iterdir()):
        X, sheet = real_cohort(folder.name)
        codes, groups = _codes(sheet["label"]), group_codes(sheet.get("patient"), len(X))
        splits = make_splits(codes, groups, 10, 10, 0)
        yield Trial(folder.name, X, folder.name in LINEAR, codes, splits, groups)


def _print_table(title: str, results: Iterator[tuple[str, list[float]]]) -> None:
    print(f"\n| {title} | auto | {' | '.join(PEERS)} |\n" + "|---" * (len(PEERS) + 2) + "|")
    table = []
    for name, rates in results:
        table.append(rates)
        print(f"| {name} | " + " | ".join(f"{rate:.3f}" for rate in rates) + " |", flush=True)
    print("| **mean** | " + " | ".join(f"{rate:.3f}" for rate in np.mean(table, axis=0)) + " |")


def main() -> None:
    accuracies = (
        (trial.name, [accuracy(trial.truth, calls) for calls in trial.calls()])
        for trial in within_cohorts()
    )
    _print_table("Accuracy, 10 x 10", accuracies)


if __name__ == "__main__":
    main()
