"""The stages of rules/validate.smk: training on one cohort and testing on another."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.performance import RATE_COLUMNS
from invarix.jobs import In, Out
from invarix.jobs.workspace import Workspace
from invarix.models.registry import ModelSpec
from invarix.store import read_store
from invarix.tsv import read_tsv, write_tsv

_RATES = ("accuracy", "balanced_accuracy", "auc")
_FIRST_COLUMNS = (
    *("dataset", "validated_on", "model", *_RATES),
    *(f"{rate}_{end}" for rate in _RATES for end in ("low", "high")),
    *("samples", "shared_features", "features", "matched_by", "note"),
)
_COLUMNS = (
    *dict.fromkeys(_FIRST_COLUMNS + RATE_COLUMNS),
    *("uncalled", "model_file", "adapted_on", "adapted_samples", "adapted_model_file"),
    *(f"adapted_{name}" for name in RATE_COLUMNS),
)


def align(
    train: In,
    test: In,
    cel: list[In],
    manifests: list[In],
    aligned_train: Out,
    aligned_test: Out,
    whole_test: Out,
    matching: Out,
) -> None:
    from invarix.evaluation import transfer

    training, testing = Dataset.load(train), Dataset.load(test)
    notes = []
    if testing.frozen:  # its own RMA was fitted to all its arrays, so those values are not used
        from invarix.sources.fetch import paths
        from invarix.sources.raw_arrays import summarised_singly

        arrays = cel[0] if cel else paths(json.loads(manifests[0].read_bytes()), "cel")
        testing, note = summarised_singly(testing, arrays, training)
        notes.append(note)
    training, shared, matched_by = transfer.align(training, testing)
    notes += shared.notes
    replace(training, frozen={}, reading={}).save(aligned_train)
    replace(shared, notes=notes).save(aligned_test)
    replace(testing, sample_table=shared.sample_table, notes=notes).save(whole_test)
    write_tsv(matching, ["shared_features", "matched_by"], [[len(shared.features), matched_by]])


def validate(
    train: In,
    test: In,
    whole_test: In,
    matching: In,
    splits: In,
    own_file: list[In],
    model: ModelSpec,
    seed: int,
    results: Path,
    predictions: Out,
    row: Out,
    refitted_file: Path,
    adapted_file: Path,
) -> None:
    """The last two files exist only if the row names them. `sklearn` has no files at all."""
    from invarix.evaluation import transfer
    from invarix.evaluation.metrics import Target
    from invarix.models.model_file import read_model, save_model

    training, testing = Dataset.load(train), Dataset.load(whole_test)
    notes, target = list(testing.notes), Target.of(training)
    own = transfer.as_it_stands(read_model(own_file[0]), testing) if own_file else None
    if not (trial := own):
        testing, folds = Dataset.load(test), read_store(splits)[1]["folds"][:1]
        trial = transfer.Trial.of(transfer.refitted(training, testing, model, folds, seed), testing)
        notes = [*training.notes, *notes]
    result: dict[str, Any] = {
        "dataset": training.name,
        "validated_on": testing.name,
        "model": model.name,
        **trial.rates(target),
        "samples": len(testing.samples),
        **read_tsv(matching)[0],
        "features": len(trial.model.genes),
        "uncalled": int((~trial.prediction.called).sum()),
    }
    notes += trial.remarks()
    adapted = None
    try:
        adapted, result["adapted_on"] = trial.adapted(seed)
    except InputError as refusal:
        notes.append(f"Not adapted: {refusal}")
    if adapted:
        result |= {f"adapted_{name}": value for name, value in adapted.rates(target).items()}
        result["adapted_samples"] = len(adapted.cohort.samples)

    for path, made in ((refitted_file, None if own else trial), (adapted_file, adapted)):
        if made and own_file:
            save_model(path, made.model)
        else:  # an earlier run's would pass for this one's
            Workspace(results).require_own([path], unedited=True)
            path.unlink(missing_ok=True)
    if own_file:
        result["model_file"] = os.path.relpath(own_file[0] if own else refitted_file, results)
        result["adapted_model_file"] = adapted and os.path.relpath(adapted_file, results)
    columns = transfer.sample_columns(trial.model.classes)
    write_tsv(predictions, columns, transfer.sample_rows(trial, adapted))
    write_tsv(row, _COLUMNS, [result | {"note": " ".join(notes)}])


def join(rows: list[In], table: Out) -> None:
    write_tsv(table, _COLUMNS, [row for path in rows for row in read_tsv(path)])
