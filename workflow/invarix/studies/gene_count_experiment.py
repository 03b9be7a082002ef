"""All of Xi's experiments on one dataset."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.classifiers.wrapper import Step, forward_search
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.splits import assign_folds, group_codes
from invarix.models.filters import Moments, signed_snr
from invarix.models.fisher import fisher_rule
from invarix.models.learner import Task
from invarix.models.voting import innovation
from invarix.preprocess.normalise import Preprocessing
from invarix.progress import with_progress
from invarix.studies import gene_count_sweep as sweep
from invarix.studies.gene_count_findings import FEW_PAIRS, STEPS, Findings, fisher_limit

LEAVE_ONE_OUT_LIMIT = 100  # subjects; beyond it the halves say as much for far less work
PAPER_PROBES = {4847: "X95735_at", 4653: "X80907_at", 804: "HG1612-HT1612_at"}  # by row, from 1


def run_experiments(
    dataset: Dataset, pairs: Sequence[int], costs: Sequence[float], draws: int, seed: int
) -> Findings:
    """`pairs` are the counts to try, `costs` the SVM's values of C, `draws` the random halvings."""
    preprocessing = Preprocessing.of(dataset)
    groups = group_codes(dataset.groups, len(dataset.matrix))
    task = Task.from_labels(preprocessing.apply(dataset.matrix), dataset.labels, groups)
    varying = np.sum(np.fmax.reduce(task.X) > np.fmin.reduce(task.X))
    if varying <= STEPS:
        raise InputError(
            f"Dataset '{dataset.name}' has {varying} features that vary. The gene-count study "
            f"needs at least {STEPS + 1}; take it out of gene_count_study.datasets."
        )
    protocols, notes = make_protocols(task, dataset.sample_table.get("subset"), draws, seed)
    findings = Findings(
        dataset.name,
        dict(sorted(Counter(dataset.labels).items())),
        task.X.shape[1],
        f"normalise: {preprocessing.normalise}, transform: {preprocessing.transform}",
        dataset.citation,
        [*dataset.notes, *notes],
        dataset.inputs,
        {name: _sizes(task, drawn) for name, drawn in protocols.items()},
    )
    _sweep(findings, task, protocols, _feasible_pairs(findings, pairs), costs)
    if findings.is_wide:
        _search(findings, task, dataset, [split for (split,) in protocols["mixed"]], seed)
    if "independent" in protocols and _is_golub(dataset):
        ((train, _),) = protocols["independent"][0]
        findings.paper_genes = _paper_genes(sweep.completed(task, train).subset(train))
    return findings


def make_protocols(
    task: Task, subset: list[str] | None, draws: int, seed: int
) -> tuple[dict[str, list[list[Split]]], list[str]]:
    """For each protocol its draws, each of splits whose errors add up; and what was left out.

    `subset` is a published division into `train` and `test`, if there is one.
    """
    groups = group_codes(task.groups, len(task.X))
    halves = assign_folds(task.classes[task.codes], groups, 2, draws, seed)
    protocols, notes = {}, list[str]()
    train, test = _published_split(task, groups, subset, notes)

    subjects = np.unique(groups[train])
    folds = [(train[groups[train] != one], train[groups[train] == one]) for one in subjects]
    if len(subjects) > LEAVE_ONE_OUT_LIMIT:
        notes.append(f"Leave-one-out is not run above {LEAVE_ONE_OUT_LIMIT} subjects.")
    elif all(_has_every_class(task, rest) for rest, _ in folds):
        protocols["leave-one-out"] = [folds]
    else:
        notes.append("Leave-one-out is not run: a class has one training subject.")

    if len(test):
        protocols["independent"] = [[(train, test)]]
    protocols["mixed"] = [[(np.flatnonzero(h == 0), np.flatnonzero(h == 1))] for h in halves]
    return protocols, notes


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


def _sizes(task: Task, draws: list[list[Split]]) -> dict[str, int]:
    tested = np.concatenate([test for _, test in draws[0]])
    return {
        "draws": len(draws),
        "training": len(draws[0][0][0]),
        "tested": len(tested),
        "majority_errors": len(tested) - int(np.bincount(task.codes[tested]).max()),
    }


def _feasible_pairs(findings: Findings, pairs: Sequence[int]) -> list[int]:
    """The counts asked for, as far as the genes go, and those at which Fisher should fail."""
    limits = [fisher_limit(sizes["training"]) for sizes in findings.protocols.values()]
    wanted = {*pairs, *(limit for limit in limits if min(pairs) < limit < max(pairs))}
    return sorted({min(count, findings.features // 2) for count in wanted})


def _sweep(
    findings: Findings,
    task: Task,
    protocols: Mapping[str, list[list[Split]]],
    pairs: list[int],
    costs: Sequence[float],
) -> None:
    classifiers = {**sweep.PAPER_CLASSIFIERS, "fisher-shrunk": sweep.shrunk_fisher_scores}
    few = [count for count in pairs if count <= FEW_PAIRS]
    work = [(name, *drawn) for name in protocols for drawn in enumerate(protocols[name], 1)]
    for protocol, draw, splits in with_progress(work, len(work), "draws"):
        where = {"protocol": protocol, "draw": draw, "tested": sum(len(t) for _, t in splits)}
        findings.errors += _rows(where, pairs, sweep.count_errors(task, splits, pairs, classifiers))
        if few and findings.is_wide:
            voting = {"iwv": sweep.voting_scores}
            errors = sweep.count_errors(task, splits, few, voting, sweep.by_innovation)
            findings.errors += _rows(where, few, errors)
        if protocol == "mixed":
            errors = sweep.count_errors(task, splits, pairs, sweep.svms_by_cost(costs))
            findings.costs += _rows(where, pairs, errors)


def _rows(
    where: dict[str, Any], pairs: list[int], errors: dict[str, Indices]
) -> Iterator[dict[str, Any]]:
    for classifier, counts in errors.items():
        for count, wrong in zip(pairs, counts.tolist(), strict=True):
            yield {**where, "classifier": classifier, "pairs": count, "errors": wrong}


def _search(
    findings: Findings, task: Task, dataset: Dataset, splits: list[Split], seed: int
) -> None:
    largest = int(np.bincount(task.codes).argmax())
    findings.wrapper_class = str(task.classes[largest])
    signs = task.signs(largest)
    symbols = dataset.symbols or [""] * findings.features
    for draw, (train, test) in enumerate(splits, 1):
        X = sweep.completed(task, train).X
        random = np.random.default_rng([seed, draw, STEPS])  # apart from the streams of the halves
        for row in _compare_selections(X, signs, (train, test), random):
            names = {"gene": dataset.features[row["gene"]], "symbol": symbols[row["gene"]]}
            findings.wrapper.append({**row, **names, "draw": draw})
        if draw == 1:
            for genes, step in enumerate(forward_search(X, signs, train, test, STEPS), 1):
                models = zip(dataset.features, step.errors.tolist(), strict=True)
                findings.models += [{"genes": genes, "gene": g, "errors": e} for g, e in models]


def _compare_selections(
    X: Floats, signs: Floats, split: Split, random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """A row per step of three searches. Only `training` estimates the error on new samples."""
    train, test = split
    shuffled = signs.copy()
    for rows in split:
        shuffled[rows] = random.permutation(signs[rows])
    searches = {"training": (signs, train), "test": (signs, test), "shuffled": (shuffled, test)}
    for selection, (labels, judged) in searches.items():
        steps = list(forward_search(X, labels, train, judged, STEPS))
        for row in _describe(X, labels, split, steps):
            yield {"selection": selection, **row}


def _describe(
    X: Floats, signs: Floats, split: Split, steps: list[Step]
) -> Iterator[dict[str, Any]]:
    train, test = split
    moments = Moments.of(X, signs, train)
    path = np.array([step.gene for step in steps], np.intp)
    # The best single genes are what a filter would add, and the yardstick for innovation.
    singles = np.lexsort((-np.abs(moments.snr), steps[0].errors))
    for count, step in enumerate(steps, 1):
        genes = path[:count]
        rule = fisher_rule(X[np.ix_(train, genes)], signs[train] > 0, moments.take(genes), None)
        called = rule.among(genes).scores(X[test]) >= 0
        rival = singles[~np.isin(singles, genes)][0]
        novelty = innovation(X[np.ix_(train, [*genes, rival])], range(count - 1))
        yield {
            "genes": count,
            "gene": step.gene,
            "errors": int(np.sum(called != (signs[test] > 0))),
            "tested": len(test),
            "snr": float(moments.snr[step.gene]),
            "snr_rank": _snr_rank(moments.snr, step.gene),
            "innovation": float(novelty[-2]),
            "best_single_innovation": float(novelty[-1]),
            "median_model_errors": float(np.median(step.errors)),
        }


def _snr_rank(snr: Floats, gene: int) -> int:
    """The gene's place, from 1, among those that are higher in the same class."""
    return int(np.sum(np.sign(snr[gene]) * snr > np.abs(snr[gene]))) + 1


def _is_golub(dataset: Dataset) -> bool:
    return dataset.classes == ["ALL", "AML"] and all(
        dataset.features[row - 1 : row] == [probe] for row, probe in PAPER_PROBES.items()
    )


def _paper_genes(training: Task) -> dict[str, dict[str, float]]:
    snr = signed_snr(training.X, training.signs(0))
    novelty = innovation(training.X, [4847 - 1])
    return {
        str(row): {"snr_rank": _snr_rank(snr, row - 1), "innovation": float(novelty[row - 1])}
        for row in PAPER_PROBES
    }
