"""The three ways in which the study divides a dataset."""

from dataclasses import dataclass, field, replace

import numpy as np

from invarix.arrays import Indices, Split
from invarix.evaluation.splits import assign_folds, group_codes
from invarix.models.learner import Task
from invarix.preprocess.impute import filled, gene_means

LEAVE_ONE_OUT_LIMIT = 100  # subjects; beyond it the halves say as much for far less work


@dataclass
class Protocols:
    """For each protocol its draws, and for each draw the splits whose errors add up."""

    draws: dict[str, list[list[Split]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out, and why


def make_protocols(task: Task, subset: list[str] | None, draws: int, seed: int) -> Protocols:
    """`subset` is a published division into `train` and `test`, if there is one."""
    groups = group_codes(task.groups, len(task.X))
    halves = assign_folds(task.classes[task.codes], groups, 2, draws, seed)
    protocols = Protocols()
    train, test = _published_split(task, groups, subset, protocols.notes)

    subjects = np.unique(groups[train])
    folds = [(train[groups[train] != one], train[groups[train] == one]) for one in subjects]
    if len(subjects) > LEAVE_ONE_OUT_LIMIT:
        protocols.notes.append(f"Leave-one-out is not run above {LEAVE_ONE_OUT_LIMIT} subjects.")
    elif all(_has_every_class(task, rest) for rest, _ in folds):
        protocols.draws["leave-one-out"] = [folds]
    else:
        protocols.notes.append("Leave-one-out is not run: a class has one training subject.")

    if len(test):
        protocols.draws["independent"] = [[(train, test)]]
    protocols.draws["mixed"] = [[(np.flatnonzero(h == 0), np.flatnonzero(h == 1))] for h in halves]
    return protocols


def _published_split(
    task: Task, groups: Indices, subset: list[str] | None, notes: list[str]
) -> Split:
    everyone = np.arange(len(task.X))
    train, test = (np.flatnonzero(np.array(subset or [], str) == s) for s in ("train", "test"))
    if not len(test) or not _has_every_class(task, train):
        notes.append(
            "There is no independent test. It needs a subset column of train and test, "
            "with every class in train."
        )
        return everyone, everyone[:0]
    seen = np.isin(groups[test], groups[train])
    if seen.any():
        notes.append(
            f"The independent test leaves out {seen.sum()} of {len(test)} samples, "
            "whose subjects are also in the training set."
        )
    return train, test[~seen]


def _has_every_class(task: Task, rows: Indices) -> bool:
    return len(np.unique(task.codes[rows])) == len(task.classes)


def completed(task: Task, train: Indices) -> Task:
    """The task with each missing value set to its gene's mean over the training rows."""
    if not np.isnan(np.vdot(task.X, task.X)):
        return task
    return replace(task, X=filled(task.X, np.nan_to_num(gene_means(task.X[train]))))
