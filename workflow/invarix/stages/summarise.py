"""One row of rates for each dataset and model."""

from pathlib import Path

from invarix.evaluation.held_out import HeldOut
from invarix.tsv import write_tsv


def run(held_out: list[str], summary: str, order: list[tuple[str, str]]) -> None:
    blocks: dict[tuple[str, str], list[str]] = {(dataset, model): [] for dataset, model in order}
    for path in held_out:
        *_, dataset, _, model, _ = Path(path).parts
        blocks[dataset, model].append(path)
    rows = [HeldOut.load(paths).summary() for paths in blocks.values()]
    write_tsv(summary, list(rows[0]), rows)
