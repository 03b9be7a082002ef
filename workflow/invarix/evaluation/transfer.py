"""A model in another laboratory: which file is tested there, and how it does.

Every figure comes from `predict` with a saved model, so `invarix predict` gives the same scores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.metrics import Target
from invarix.evaluation.performance import Performance
from invarix.evaluation.splits import group_codes
from invarix.models.local_model import adapt_model
from invarix.models.portable import PortableModel, call_columns, call_rows
from invarix.models.predict import NO_CALL, Matched, Prediction, predict
from invarix.models.registry import ModelSpec
from invarix.preprocess.fields import fold
from invarix.preprocess.genes import measured, on_shared_genes
from invarix.preprocess.independence import check_independent

_LABELLED_PER_CLASS = 3


def align(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset, str]:
    """Both cohorts on their shared features, and how these were matched. Nothing is fitted.

    The test cohort comes back with the training cohort's class names, the preprocessing that it
    is to have, and notes on its samples. The other's notes hold for a model of these features.
    """
    labels = _translated_labels(train, test)
    test = replace(test, sample_table=test.sample_table | {"label": labels})
    test, steps = _on_training_scale(train, test)
    (train, test), matched_by = on_shared_genes([train, test])
    notes = check_independent(train, test, f"'{train.name}' cannot be validated on '{test.name}'")
    if matched_by == "gene":
        steps.append("The probes of each gene were merged within each sample.")
    if absent := [name for name in train.classes if name not in labels]:
        notes.append(f"The test cohort has no sample of class {listed(absent)}.")
    # An id may be spelt otherwise there, and the model goes by the training cohort's.
    test = replace(test, feature_table=train.feature_table, notes=notes)
    return replace(train, notes=steps), test, matched_by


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


def refitted(
    train: Dataset, test: Dataset, model: ModelSpec, folds: Indices, seed: int
) -> PortableModel:
    """A model of the genes that `align` left, for files like the test cohort's.

    Of that cohort it takes only how it is read. `folds` give the scores that calibrate it.
    """
    work = FoldWork(train, model, folds, seed, is_thorough=False)
    return work.cross_validate().portable(train, work.fit_all_samples(), seed, reads=test)


def as_it_stands(model: PortableModel, cohort: Dataset) -> "Trial | None":
    """The model's trial, if `invarix predict` takes the cohort's files with no further option."""
    if not _reads_alike(model, cohort):
        return None
    # The cohort's symbols may come from another table, which `predict` would lack.
    bare = measured(replace(cohort, feature_table={"feature": cohort.features}))
    try:
        trial, scores = Trial.of(model, cohort), Matched(model, bare, cohort.name).scores
    except InputError:
        return None
    return trial if np.array_equal(trial.prediction.scores, scores, equal_nan=True) else None


def _reads_alike(model: PortableModel, cohort: Dataset) -> bool:
    """Whether the model would make of the cohort's files what the cohort's own settings did."""
    ours, theirs = model.reading, cohort.reading
    if merge := theirs.get("merge_probes"):
        probes = {gene: merge["probes"].get(gene) for gene in model.feature_table["feature"]}
        theirs = theirs | {"merge_probes": merge | {"probes": probes}}
    keys = {"measure", "level", "merge_probes", "settings"} & theirs.keys()
    return (
        all(theirs[key] == ours.get(key) for key in keys)
        and (model.tolerance.any_scale or cohort.scale == model.preprocessing.scale)
        and (not cohort.frozen or cohort.frozen.keys() == model.frozen.keys())
        and "allowed" not in cohort.feature_table
    )


@dataclass(frozen=True)
class Trial:
    """A model's calls on the labelled samples of another laboratory."""

    model: PortableModel
    cohort: Dataset
    prediction: Prediction

    @classmethod
    def of(cls, model: PortableModel, cohort: Dataset) -> Self:
        return cls(model, cohort, predict(model, replace(cohort, notes=[])))

    @property
    def probabilities(self) -> Floats:
        """Of every sample, also where `predict` withholds them."""
        return self.model.calibration.probabilities(self.prediction.scores)

    def rates(self, target: Target) -> dict[str, float]:
        """Every sample counts by its score, so that no call hides no error."""
        codes = np.array(list(map(self.model.classes.index, self.cohort.labels)), np.intp)
        scores, probabilities = self.prediction.scores[None], self.probabilities[None]
        return Performance(codes, scores, self.cohort.groups, target, probabilities).rates()

    def remarks(self) -> list[str]:
        found = self.prediction
        remarks = list(found.remarks)
        if filled := found.filled.sum():
            remarks.append(f"{filled} missing values took their training mean.")
        if uncalled := np.sum(~found.called):
            remarks.append(f"`invarix predict` gives {uncalled} of these samples no call.")
        return remarks

    def adapted(self, seed: int) -> tuple["Trial", str]:
        """The trial of the model once it is adapted to the cohort, and on what it was adapted.

        That is all samples without their labels, if `invarix adapt` accepts them. Otherwise it is
        a few with their labels, whose subjects are then not tested.
        """
        model, cohort = self.model, self.cohort
        if cohort.classes == model.classes:
            try:
                local, _ = adapt_model(model, cohort, all_classes=True)
                return Trial.of(local, cohort), f"{len(cohort.samples)} unlabelled samples"
            except InputError:
                pass
        subjects = group_codes(cohort.groups, len(cohort.samples))
        rows = _a_few_of_each_class(cohort.codes, seed)
        few = cohort.take_samples(rows)
        local, _ = adapt_model(model, few, few.labels)
        if not (rest := np.flatnonzero(~np.isin(subjects, subjects[rows])).tolist()):
            raise InputError("No subject would be left to test.")
        return Trial.of(local, cohort.take_samples(rest)), f"{len(rows)} labelled samples"


def _a_few_of_each_class(codes: Indices, seed: int) -> list[int]:
    order = np.random.default_rng(seed).permutation(len(codes))
    members = (order[codes[order] == code] for code in np.unique(codes))
    return sorted(
        int(row) for own in members for row in own[: min(_LABELLED_PER_CLASS, len(own) // 2)]
    )


def sample_columns(classes: Sequence[str]) -> list[str]:
    probabilities = [f"probability_{name}" for name in classes]
    adapted = [f"adapted_{name}" for name in call_columns(classes)]
    return ["sample", "label", *call_columns(classes), *probabilities, *adapted, "note"]


def sample_rows(trial: Trial, adapted: Trial | None) -> Iterator[list[Any]]:
    classes, cohort, found = trial.model.classes, trial.cohort, trial.prediction
    after = {}
    if adapted:
        calls = call_rows(classes, adapted.prediction.scores)
        after = dict(zip(adapted.cohort.samples, calls, strict=True))
    probabilities = trial.probabilities.tolist()
    for at, call in enumerate(call_rows(classes, found.scores)):
        sample, note = cohort.samples[at], found.notes[at]
        later = after.get(sample, [None] * len(call))
        note = note if found.called[at] else f"{NO_CALL}: {note}"
        yield [sample, cohort.labels[at], *call, *probabilities[at], *later, note]
