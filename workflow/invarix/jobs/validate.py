"""The stages of rules/validate.smk: training on one cohort and testing on another."""

import json
from dataclasses import replace

from invarix.dataset import Dataset
from invarix.jobs import In, Out
from invarix.models.registry import ModelSpec
from invarix.tsv import read_tsv, write_tsv

_RATES = ("accuracy", "balanced_accuracy", "auc")
_COLUMNS = (
    *("dataset", "validated_on", "model", *_RATES),
    *(f"{rate}_{end}" for rate in _RATES for end in ("low", "high")),
    *("samples", "shared_features", "features", "matched_by", "note"),
)


def align(
    train: In, test: In, cel: list[In], manifests: list[In], aligned_train: Out, aligned_test: Out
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
    training, testing, matched_by = transfer.align(training, testing)
    training.save(aligned_train)
    reading = {"matched_by": matched_by}
    replace(testing, notes=[*notes, *testing.notes], reading=reading).save(aligned_test)


def validate(train: In, test: In, model: ModelSpec, seed: int, predictions: Out, row: Out) -> None:
    from invarix.evaluation import transfer
    from invarix.evaluation.metrics import Target
    from invarix.models.portable import call_columns, call_rows

    training, testing = Dataset.load(train), Dataset.load(test)
    found = transfer.validate(training, testing, model, seed)
    calls = call_rows(training.classes, found.scores)
    rows = zip(testing.samples, testing.labels, calls, strict=True)
    write_tsv(
        predictions,
        ["sample", "label", *call_columns(training.classes)],
        ([sample, label, *call] for sample, label, call in rows),
    )
    filled = [f"{found.filled} missing values took their training mean."] if found.filled else []
    result = {
        "dataset": training.name,
        "validated_on": testing.name,
        "model": model.name,
        **found.rates_with_intervals(testing.groups, Target.of(training)),
        "samples": len(found.codes),
        "shared_features": len(training.features),
        "features": found.features,
        "matched_by": testing.reading["matched_by"],
        "note": " ".join([*testing.notes, *filled]),
    }
    write_tsv(row, _COLUMNS, [result])


def join(rows: list[In], table: Out) -> None:
    write_tsv(table, _COLUMNS, [row for path in rows for row in read_tsv(path)])
