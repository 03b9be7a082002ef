"""Balanced error in another laboratory: `auto` and `adapt` beside their peers.

Run with `python -m benchmarks.transfer`. It needs the reference data; docs/transfer.md has the
protocol. The cohorts and the peers' calls are kept on disk, so a second run is much shorter.
"""

import argparse
import inspect
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks import transfer_peers
from benchmarks.transfer_peers import ONE_SAMPLE, TWENTY_GENES, UNLABELLED
from benchmarks.transfer_tasks import PROTOCOLS, WITHOUT_SIGNAL, Trial, on_disk, trials
from invarix.arrays import Floats, Indices
from invarix.errors import InputError
from invarix.evaluation.metrics import balanced_accuracy
from invarix.evaluation.splits import make_splits, splits_of
from invarix.models.adapt import UNKNOWN, Adaptation, ScoreProfile, estimate_offsets
from invarix.models.auto import AutoLearner
from invarix.models.learner import Task
from invarix.models.predictors import Predictor, predicted_codes

PEERS = ONE_SAMPLE | UNLABELLED | TWENTY_GENES
TARGETS = {  # required and goal, for `one` and for `many`
    "auto": (0.185, 0.160, 0.150, 0.131),
    "auto, adapted": (0.148, 0.133, 0.128, 0.117),
    "auto, 20 genes": (0.215, 0.190, 0.165, 0.150),
}
Record = dict[str, object]


@dataclass(frozen=True)
class Outcome:
    """A trial's models, and the test cohort's values of their genes."""

    predictors: dict[str, Predictor]
    values: dict[str, Floats]
    profile: ScoreProfile
    truth: Indices

    def scores(self, model: str = "auto") -> Floats:
        return self.predictors[model].signature_scores(self.values[model])

    def error(self, scores: Floats, rows: Indices | slice = slice(None)) -> float:
        return 1 - balanced_accuracy(self.truth[rows], predicted_codes(scores[rows]))


@cache
def outcome(trial: Trial) -> Outcome:
    X, codes, studies, new, truth = trial.arrays()
    task = Task.from_labels(X, codes, studies=studies)
    sizes = {"auto": None, "auto, 20 genes": max(20, 4 * len(task.classes))}
    predictors = {
        name: next(AutoLearner(size).fit_predictors(task, [np.arange(len(X))]))
        for name, size in sizes.items()
    }
    splits = splits_of(studies[None]) if studies.any() else make_splits(codes, None, 10, 1, 0)
    rows = np.concatenate([test for _, test in splits])
    held_out = np.concatenate(AutoLearner().held_out_scores(task, splits))
    values = {name: new.take(each.columns, axis=1) for name, each in predictors.items()}
    profile = ScoreProfile.of(held_out, codes[rows], studies[rows])
    return Outcome(predictors, values, profile.shifted(profile.lean(predictors["auto"])), truth)


@on_disk
def _peer_calls(trial: Trial, peer: str, peers_source: str) -> Indices:
    with warnings.catch_warnings(action="ignore"):  # of constant genes and early stops
        return PEERS[peer](*trial.arrays()[:4])


def _moved(scores: Floats, by: Adaptation) -> Floats:
    return scores - by.offsets - by.to_balance


def _errors(trial: Trial, with_peers: bool) -> Iterator[Record]:
    found = outcome(trial)
    scores = found.scores()
    for model in found.predictors:
        yield {"method": model, "error": found.error(found.scores(model))}
    with suppress(InputError):  # a refusal leaves the model as it is
        scores = _moved(scores, estimate_offsets(found.profile, scores))
    yield {"method": "auto, adapted", "error": found.error(scores)}
    for peer in PEERS if with_peers else ():
        calls = _peer_calls(trial, peer, inspect.getsource(transfer_peers))
        yield {"method": peer, "error": 1 - balanced_accuracy(found.truth, calls)}


def _supplies(truth: Indices, random: np.random.Generator) -> Iterator[tuple[str, Indices, bool]]:
    """What a laboratory might supply: its description, its rows, and whether they are labelled."""
    by_class = [random.permutation(np.flatnonzero(truth == code)) for code in np.unique(truth)]
    yield "Unlabelled, as they come", np.arange(len(truth)), False
    yield (
        "Unlabelled, five a class on average",
        random.permutation(len(truth))[: 5 * len(by_class)],
        False,
    )
    for rows in by_class:
        if len(by_class) == 2:
            others = random.permutation(np.setdiff1d(np.arange(len(truth)), rows))
            yield "Unlabelled, 9 to 1", np.r_[rows, others[: max(len(rows) // 9, 1)]], False
        if len(rows) >= 5 * len(by_class):
            yield "Unlabelled, all of one class", rows, False
        if len(rows) > 5:
            yield "Five labelled, of one class", rows[:5], True
    yield "Three labelled, of each class", np.concatenate([rows[:3] for rows in by_class]), True


def _adaptations(trial: Trial, random: np.random.Generator) -> Iterator[Record]:
    """Errors are on the whole cohort, less the samples whose labels were used."""
    found = outcome(trial)
    scores, truth = found.scores(), found.truth
    actual = (ScoreProfile.of(scores, truth).means - found.profile.means).mean(axis=0)
    for supply, rows, labelled in _supplies(truth, random):
        codes = truth[rows] if labelled else np.full(len(rows), UNKNOWN)
        tested = np.setdiff1d(np.arange(len(truth)), rows if labelled else [])
        before = found.error(scores, tested)
        record = {"supply": supply, "before": before, "after": before, "refused": 1.0}
        try:
            moved = estimate_offsets(found.profile, scores[rows], codes)
        except InputError:
            yield record
            continue
        yield (
            record
            | {"after": found.error(_moved(scores, moved), tested), "refused": 0.0}
            | (
                {"interval holds": float(moved.low[0] <= actual[0] <= moved.high[0])}
                if scores.ndim == 1
                else {}
            )
        )


def _absences(trial: Trial, random: np.random.Generator) -> Iterator[Record]:
    """Genes go missing until a share of the weight is gone: at random, or in the worst order."""
    found = outcome(trial)
    for model, predictor in found.predictors.items():
        weights = predictor.column_weights()
        orders = {
            "at random": random.permutation(weights.shape[1]),
            "strongest first": np.argsort(-np.abs(weights).max(axis=0)),
        }
        for how, order in orders.items():
            gone = np.tri(len(order) + 1, len(order), -1, bool)[:, np.argsort(order)]
            shares = predictor.absent_weight(np.where(gone, np.nan, 0))
            for share in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9):
                values = np.where(gone[shares <= share][-1], np.nan, found.values[model])
                error = found.error(predictor.signature_scores(values))
                yield {"model": f"{model}; {how}", "absent": share, "error": error}


def _frame(protocol: str, records_of, *arguments: object) -> pd.DataFrame:
    return pd.DataFrame(
        {"task": trial.task} | record
        for trial in trials(protocol)
        for record in records_of(trial, *arguments)
    )


def _over_tasks(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Averaged within each task, and then over the tasks that have a signal."""
    by_task = frame[frame["task"] != WITHOUT_SIGNAL].groupby([*keys, "task"], sort=False).mean()
    return by_task.groupby(keys, sort=False).mean()


def _show(title: str, table: pd.DataFrame) -> None:
    print(f"\n| {title} | " + " | ".join(map(str, table.columns)) + " |")
    print("|---" + "|--:" * table.shape[1] + "|")
    for name, row in table.iterrows():
        cells = ("" if np.isnan(value) else f"{value:.3f}" for value in row)
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def _show_errors(with_peers: bool) -> None:
    frames = {protocol: _frame(protocol, _errors, with_peers) for protocol in PROTOCOLS}
    means = {name: _over_tasks(frame, ["method"])["error"] for name, frame in frames.items()}
    bars = [f"{protocol}: {bar}" for protocol in PROTOCOLS for bar in ("required", "goal")]
    _show("Mean", pd.DataFrame(means).join(pd.DataFrame(TARGETS, index=bars).T))
    for protocol, frame in frames.items():
        _show(f"`{protocol}`", frame.pivot_table("error", "task", "method", sort=False))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.transfer", description=__doc__)
    tables = ("errors", "adapt", "absent")
    parser.add_argument("--only", choices=tables, help="print one part")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.only in (None, "errors"):
        _show_errors(not options.no_peers)
    if options.only in (None, "adapt"):
        frame = _frame("one", _adaptations, np.random.default_rng(0))
        _show("The laboratory supplies", _over_tasks(frame, ["supply"]))
    if options.only in (None, "absent"):
        means = _over_tasks(_frame("one", _absences, np.random.default_rng(0)), ["model", "absent"])
        _show("Weight absent", means["error"].unstack(sort=False))


if __name__ == "__main__":
    main()
