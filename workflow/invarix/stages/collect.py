"""Join one model's blocks of repeats, and write its tables and its model file."""

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.robustness import STRESS_COLUMNS, stress_rows
from invarix.evaluation.signature import (
    MISCLASSIFIED_COLUMNS,
    SIGNATURE_COLUMNS,
    misclassified_rows,
    signature_rows,
)
from invarix.models.model_file import from_arrays, write_model
from invarix.tsv import write_tsv


def run(
    dataset: str,
    held_out: list[str],
    predictions: str,
    model: str,
    signature: str,
    misclassified: str,
    stress: str,
    seed: int,
) -> None:
    cohort, result = Dataset.load(dataset), HeldOut.load(held_out)
    predictor = from_arrays(result.fitted, {})
    repeats, folds = result.sizes.shape
    scores, rows = np.concatenate(result.scores), np.tile(np.arange(len(result.codes)), repeats)
    provenance = {"seed": seed, "folds": folds, "repeats": repeats}
    frequency = result.selected / result.sizes.size

    write_tsv(predictions, result.prediction_columns, result.prediction_rows())
    write_model(model, cohort, result.model, predictor, scores, rows, provenance)
    write_tsv(signature, SIGNATURE_COLUMNS, signature_rows(cohort, predictor, frequency))
    write_tsv(misclassified, MISCLASSIFIED_COLUMNS, misclassified_rows(cohort, rows, scores))
    write_tsv(stress, STRESS_COLUMNS, stress_rows(result.stressed, result.codes))
