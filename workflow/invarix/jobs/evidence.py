"""The stages of rules/evidence.smk: the permutation test, batches and sample checks."""

from dataclasses import replace

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import BATCH_COLUMNS, batch_rows, task_of
from invarix.evaluation.permutation import permutation_test
from invarix.jobs import In, Out
from invarix.models.portable import preprocessing_for
from invarix.models.registry import ModelSpec, build_learner
from invarix.tsv import write_tsv


def permute(
    dataset: In, model: ModelSpec, folds: int, permutations: int, seed: int, table: Out
) -> None:
    cohort = Dataset.load(dataset)
    task = task_of(cohort, preprocessing_for(cohort, model))
    result = permutation_test(build_learner(model, seed), task, folds, permutations, seed)
    row = {
        "model": model.id,
        "options": model.options_in_words,
        "permutations": permutations,
        "balanced_accuracy": result.observed,
        "null_mean": float(result.null.mean()),
        "null_95": float(np.quantile(result.null, 0.95)),
        "p_value": result.p_value,
        "shuffled": result.shuffled,
        "samples": result.samples,
    }
    write_tsv(table, list(row), [row])


def leave_batch_out(dataset: In, model: ModelSpec, seed: int, table: Out) -> None:
    cohort = Dataset.load(dataset)
    task = task_of(cohort, preprocessing_for(cohort, model))
    rows = batch_rows(build_learner(model, seed), task, cohort.sample_table["batch"])
    write_tsv(table, BATCH_COLUMNS, rows)


def rates_by_study(dataset: In, held_out: list[In], table: Out) -> None:
    from invarix.evaluation.held_out import HeldOut

    studies = list(dict.fromkeys(Dataset.load(dataset).studies or []))
    rows = [row for path in held_out for row in HeldOut.load([path]).study_rows(studies)]
    write_tsv(table, list(rows[0]), rows)


def check_samples(dataset: In, uncut: list[In], seed: int, quality: Out, confounding: Out) -> None:
    """`uncut` holds the values of all genes, if the dataset is limited to some."""
    from invarix.evaluation.confounding import CONFOUNDING_COLUMNS, confounding_rows
    from invarix.preprocess.quality import QUALITY_COLUMNS, Quality

    cohort = Dataset.load(dataset)
    checks = Quality.of(replace(cohort, matrix=Dataset.load(*uncut).matrix) if uncut else cohort)
    write_tsv(quality, QUALITY_COLUMNS, checks.rows(cohort))
    write_tsv(confounding, CONFOUNDING_COLUMNS, confounding_rows(cohort, checks, seed))
