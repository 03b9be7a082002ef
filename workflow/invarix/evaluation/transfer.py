"""Train on one cohort and test on another.

Make a test cohort comparable with a training cohort, fitting nothing to it.
"""

from dataclasses import dataclass, replace

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.evaluation.cross_validation import fit_folds, task_of
from invarix.evaluation.metrics import Target
from invarix.evaluation.performance import Performance
from invarix.models.portable import preprocessing_for
from invarix.models.registry import ModelEntry, build_learner
from invarix.preprocess.fields import fold
from invarix.preprocess.genes import on_shared_genes
from invarix.preprocess.impute import gene_means
from invarix.preprocess.independence import check_independent


def align(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset, str]:
    """Both cohorts on their shared features, and how these were matched.

    The test cohort comes back with the training cohort's class names, the preprocessing that it
    is to have, and notes on nothing but this comparison.
    """
    labels = _translated_labels(train, test)
    test = replace(test, sample_table=test.sample_table | {"label": labels})
    test, notes = _on_training_scale(train, test)
    (train, test), matched_by = on_shared_genes([train, test])
    notes += check_independent(train, test, f"'{train.name}' cannot be validated on '{test.name}'")
    if matched_by == "gene":
        notes.append("The probes of each gene were merged within each sample.")
    if absent := [name for name in train.classes if name not in labels]:
        notes.append(f"The test cohort has no sample of class {listed(absent)}.")
    return replace(train, frozen={}), replace(test, frozen={}, notes=notes), matched_by


def _translated_labels(train: Dataset, test: Dataset) -> list[str]:
    spelling = {fold(name): name for name in train.classes}
    if unknown := [name for name in test.classes if fold(name) not in spelling]:
        raise InputError(
            f"'{train.name}' cannot be validated on '{test.name}': it has the classes "
            f"{listed(train.classes)}, and no class {listed(unknown)}. Give both datasets the "
            "same class names, in the sample sheet or with `classes`."
        )
    return [spelling[fold(label)] for label in test.labels]


def _on_training_scale(train: Dataset, test: Dataset) -> tuple[Dataset, list[str]]:
    if (train.scale == "log2") == (test.scale == "log2"):
        test = replace(test, normalise=train.normalise, transform=train.transform)
        if train.scale == test.scale:
            return test, []
        return test, [
            f"Trained on `{train.scale}` and tested on `{test.scale}`, by the same steps."
        ]
    if train.scale != "log2" and train.transform != "log2":
        raise InputError(
            f"'{train.name}' cannot be validated on '{test.name}': its models take untransformed "
            f"values, and '{test.name}' has `scale: log2`. Remove `transform: none` from "
            f"'{train.name}', or give the untransformed values of '{test.name}'."
        )
    unlogged = test if train.scale == "log2" else train
    note = (
        f"The scales differ, so '{unlogged.name}' was put on log2; the other cohort is taken to "
        "hold log2 values, not z-scores or ratios."
    )
    return (replace(test, transform="log2") if unlogged is test else test), [note]


@dataclass(frozen=True)
class Validation:
    codes: Indices  # the test labels, as positions in the training classes
    scores: Floats
    features: int  # in the signature
    filled: int  # missing test values that took their training mean

    def rates_with_intervals(self, subjects: list[str] | None, target: Target) -> dict[str, float]:
        return Performance(self.codes, self.scores[None], subjects, target).rates()


def validate(train: Dataset, test: Dataset, model: ModelEntry, seed: int) -> Validation:
    """Fit on all of `train` and score each sample of `test` alone. Both come from `align`."""
    task = task_of(train, preprocessing_for(train, model))
    (predictor,) = fit_folds(build_learner(model, seed), task, [np.arange(len(task.X))])
    X = preprocessing_for(test, model).apply(test.matrix)
    filled = int(np.isnan(X.take(predictor.columns, axis=1)).sum())
    if filled and predictor.fill is None:
        predictor = replace(predictor, fill=gene_means(task.X.take(predictor.columns, axis=1)))
    codes = np.array([train.classes.index(label) for label in test.labels], np.intp)
    return Validation(codes, predictor.scores(X), len(predictor.columns), filled)
