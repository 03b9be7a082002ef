"""Train one model on one cohort and test it on another."""

from typing import Any

from invarix.dataset import Dataset
from invarix.evaluation.transfer import validate
from invarix.models.portable import call_columns, call_rows
from invarix.stages.validation_table import VALIDATION_COLUMNS
from invarix.tsv import write_tsv


def run(
    train: str, test: str, predictions: str, result: str, model: dict[str, Any], seed: int
) -> None:
    training, testing = Dataset.load(train), Dataset.load(test)
    found = validate(training, testing, model, seed)
    samples = testing.sample_table
    calls = call_rows(training.classes, found.scores)
    write_tsv(
        predictions,
        ["sample", "label", *call_columns(training.classes)],
        (
            [*row[:2], *row[2]]
            for row in zip(samples["sample"], samples["label"], calls, strict=True)
        ),
    )
    filled = [f"{found.filled} missing values took their training mean."] if found.filled else []
    row = {
        "dataset": training.name,
        "validated_on": testing.name,
        "model": model["name"],
        **found.rates_with_intervals(samples.get("group"), seed),
        "samples": len(found.codes),
        "shared_features": len(training.features),
        "features": found.features,
        "matched_by": testing.reading["matched_by"],
        "note": " ".join([*testing.notes, *filled]),
    }
    write_tsv(result, VALIDATION_COLUMNS, [row])
