"""Batches: whether they give the class away, and how a model does on one that it never saw."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from invarix.arrays import Indices, Split
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.cross_validation import held_out_scores
from invarix.evaluation.metrics import accuracy, balanced_accuracy, majority_accuracy
from invarix.evaluation.permutation import LabelShuffler
from invarix.evaluation.splits import group_codes
from invarix.models.learner import Learner, Task
from invarix.models.predictors import predicted_codes

CONFOUNDING_COLUMNS = ("batches", "cramers_v", "p_value", "confounded", "statement")
BATCH_COLUMNS = ("batch", "samples", "tested", "accuracy", "balanced_accuracy", "note")
POOLED = "(all)"
_UNTESTED = -1
_SHUFFLES = 999
_LEVEL = 0.05


def confounding_row(dataset: Dataset, seed: int) -> dict[str, Any]:
    """Cramér's V of batch and class, its permutation p-value, and what they mean."""
    codes = dataset.codes
    batches = group_codes(dataset.sample_table["batch"], len(codes))
    table = _cross_table(batches, codes)
    if len(table) == 1:
        statement = "All samples are of one batch, so the effect of batches cannot be measured."
        return {"batches": 1, "confounded": "no", "statement": statement}

    strength = _cramers_v(table)
    shuffler = LabelShuffler(codes, group_codes(dataset.groups, len(codes)))
    random = np.random.default_rng(seed)
    null = [_cramers_v(_cross_table(batches, shuffler.shuffled(random))) for _ in range(_SHUFFLES)]
    p_value = (sum(value >= strength - 1e-12 for value in null) + 1) / (_SHUFFLES + 1)

    unmixed = np.count_nonzero(table, axis=1) == 1
    isolated = [f"'{name}'" for name, own in zip(dataset.classes, table.T, strict=True)
                if unmixed[own > 0].all()]  # fmt: skip
    if unmixed.all():
        statement = (
            "Batch and class are completely confounded: no batch holds more than one class. These "
            "data cannot tell the classes from the batches, so the accuracy may be a batch effect."
        )
    elif isolated or p_value <= _LEVEL:
        statement = (
            "Batch and class are confounded: the batch alone names the class of "
            f"{table.max(axis=1).sum() / len(codes):.0%} of the samples, against "
            f"{majority_accuracy(codes):.0%} for always naming the largest class. "
            + "".join(f"Class {name} shares no batch with another class. " for name in isolated)
            + "Cross-validation may reward batch effects; leaving out whole batches is the "
            "harder test."
        )
    else:
        statement = "There is no sign that batch and class are confounded."
    return {
        "batches": len(table),
        "cramers_v": strength,
        "p_value": p_value,
        "confounded": "yes" if isolated or p_value <= _LEVEL else "no",
        "statement": statement,
    }


def _cross_table(batches: Indices, codes: Indices) -> Indices:
    table = np.zeros((batches.max() + 1, codes.max() + 1), np.intp)
    np.add.at(table, (batches, codes), 1)
    return table


def _cramers_v(table: Indices) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_square = ((table - expected) ** 2 / expected).sum()
    return float(np.sqrt(chi_square / table.sum() / (min(table.shape) - 1)))


def batch_rows(classifier: Learner, task: Task, batches: Sequence[str]) -> list[dict[str, Any]]:
    """A row per batch, and one that pools them.

    A subject's samples in other batches leave the training set too. Samples of a class that is
    then absent from it are not tested, and the row says so.
    """
    subjects = group_codes(task.groups, len(batches))
    members = {name: np.flatnonzero(np.array(batches) == name) for name in sorted(set(batches))}
    splits_by_classes: dict[tuple[int, ...], dict[str, Split]] = defaultdict(dict)
    notes = {}
    for name, rows in members.items():
        train = np.flatnonzero(~np.isin(subjects, subjects[rows]))
        known = np.unique(task.codes[train])
        test = rows[np.isin(task.codes[rows], known)]
        lost = np.setdiff1d(task.codes[rows], known)
        if len(known) < 2:
            notes[name] = "Not tested: without this batch and its subjects, no two classes remain."
        elif len(lost):
            notes[name] = f"Without this batch there is no {_listed(task, lost)} to train on."
        if len(known) >= 2 and len(test):
            splits_by_classes[tuple(known)][name] = train, test

    predicted = np.full(len(batches), _UNTESTED)
    for classes, splits in splits_by_classes.items():
        try:
            for test, calls in _predict(classifier, task, np.array(classes), list(splits.values())):
                predicted[test] = calls
        except InputError as error:  # a model that tunes itself needs several samples per class
            notes |= dict.fromkeys(splits, f"Not tested: {error}")

    table = [_row(name, task.codes[at], predicted[at]) for name, at in members.items()]
    for row in table:
        row["note"] = notes.get(row["batch"], "")
    return [*table, _pooled_row(task, predicted)]


def _predict(
    classifier: Learner, task: Task, classes: Indices, splits: Sequence[Split]
) -> list[tuple[Indices, Indices]]:
    """Each split's held-out rows and calls, by a model of `classes` alone."""
    rows = np.flatnonzero(np.isin(task.codes, classes))
    part = task.subset(rows)
    part = Task(part.X, np.searchsorted(classes, part.codes), task.classes[classes], part.groups)
    local = [(np.searchsorted(rows, train), np.searchsorted(rows, test)) for train, test in splits]
    scores = held_out_scores(classifier, part, local)
    return [
        (test, classes[predicted_codes(own)]) for (_, test), own in zip(splits, scores, strict=True)
    ]


def _row(name: str, codes: Indices, predicted: Indices) -> dict[str, Any]:
    tested = predicted != _UNTESTED
    row: dict[str, Any] = {"batch": name, "samples": len(codes), "tested": int(tested.sum())}
    if tested.any():
        row["accuracy"] = accuracy(codes[tested], predicted[tested])
    if len(np.unique(codes[tested])) > 1:
        row["balanced_accuracy"] = balanced_accuracy(codes[tested], predicted[tested])
    return row


def _pooled_row(task: Task, predicted: Indices) -> dict[str, Any]:
    row = _row(POOLED, task.codes, predicted)
    row["note"] = ""
    if untested := row["samples"] - row["tested"]:
        row["note"] = (
            f"{untested} of {row['samples']} samples could not be tested and are left out."
        )
    if len(unseen := np.setdiff1d(task.codes, task.codes[predicted != _UNTESTED])):
        row["note"] += f" No {_listed(task, unseen)} was tested."
    return row


def _listed(task: Task, codes: Indices) -> str:
    return "sample of class " + " or ".join(f"'{name}'" for name in task.classes[codes])
