"""Say whether a dataset's batches and classes are confounded."""

from invarix.dataset import Dataset
from invarix.evaluation.batches import CONFOUNDING_COLUMNS, confounding_row
from invarix.tsv import write_tsv


def run(dataset: str, table: str, seed: int) -> None:
    write_tsv(table, CONFOUNDING_COLUMNS, [confounding_row(Dataset.load(dataset), seed)])
