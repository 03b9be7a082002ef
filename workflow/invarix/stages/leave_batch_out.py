"""Test one model on each batch, having trained it on the others."""

from typing import Any

from invarix.dataset import Dataset
from invarix.evaluation.batches import BATCH_COLUMNS, batch_rows
from invarix.evaluation.cross_validation import task_of
from invarix.models.portable import preprocessing_for
from invarix.models.registry import build_learner
from invarix.tsv import write_tsv


def run(dataset: str, table: str, model: dict[str, Any], seed: int) -> None:
    cohort = Dataset.load(dataset)
    task = task_of(cohort, preprocessing_for(cohort, model))
    rows = batch_rows(build_learner(model, seed), task, cohort.sample_table["batch"])
    write_tsv(table, BATCH_COLUMNS, rows)
