"""Join the results of validation into one table."""

from invarix.tsv import read_tsv, write_tsv

_RATES = ("accuracy", "balanced_accuracy", "auc")
VALIDATION_COLUMNS = (
    *("dataset", "validated_on", "model", *_RATES),
    *(f"{rate}_{end}" for rate in _RATES for end in ("low", "high")),
    *("samples", "shared_features", "features", "matched_by", "note"),
)


def run(results: list[str], table: str, order: list[list[str]]) -> None:
    """`order` only makes a change of the rows' order rerun the job."""
    write_tsv(table, VALIDATION_COLUMNS, [row for path in results for row in read_tsv(path)])
