"""The study's result tables."""

from collections.abc import Callable, Sequence

import pandas as pd

from invarix.studies.gene_count.findings import Findings, Rows
from invarix.tsv import write_tsv

_TOTALS = ("pairs", "errors", "tested", "draws")
_WRAPPER = ("selection", "draw", "genes", "gene", "symbol", "errors", "tested")
_GENE = ("snr", "snr_rank", "innovation", "best_single_innovation")


def totals(rows: Rows) -> pd.DataFrame:
    """Errors and tested samples summed over the draws, and their ratio `rate`."""
    cells = pd.DataFrame(rows).groupby(["protocol", "classifier", "pairs"], sort=False)
    sums = cells.agg(errors=("errors", "sum"), tested=("tested", "sum"), draws=("draw", "size"))
    return sums.assign(rate=sums.errors / sums.tested).reset_index()


def rates(rows: Rows, protocol: str) -> pd.DataFrame:
    """Pairs x classifiers: the error rate under one protocol."""
    cells = totals(rows)
    return cells[cells.protocol == protocol].pivot_table("rate", "pairs", "classifier", sort=False)


def write_tables(
    studies: Sequence[Findings], errors: str, svm_cost: str, wrapper: str, wrapper_models: str
) -> None:
    def write(path: str, columns: Sequence[str], rows_of: Callable[[Findings], Rows]) -> None:
        rows = ({"dataset": study.dataset, **row} for study in studies for row in rows_of(study))
        write_tsv(path, ("dataset", *columns), rows)

    def by_cost(study: Findings) -> Rows:
        return totals(study.costs).rename(columns={"classifier": "C"}).to_dict("records")

    write(
        errors, ("protocol", "classifier", *_TOTALS), lambda s: totals(s.errors).to_dict("records")
    )
    write(svm_cost, ("C", *_TOTALS), by_cost)
    write(wrapper, (*_WRAPPER, *_GENE), lambda study: study.wrapper)
    write(wrapper_models, ("genes", "gene", "errors"), lambda study: study.models)
