"""The gene-count study's tables and page."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from invarix.report import style
from invarix.report.page import render, write_text
from invarix.studies.gene_count_claims import Claim, claims_of
from invarix.studies.gene_count_figures import study_figures
from invarix.studies.gene_count_findings import Findings, Rows, totals
from invarix.tsv import write_tsv

_TOTALS = ("pairs", "errors", "tested", "draws")
_WRAPPER = ("selection", "draw", "genes", "gene", "symbol", "errors", "tested")
_GENE = ("snr", "snr_rank", "innovation", "best_single_innovation")


def write_study(findings: Mapping[str, str | Path], folder: str | Path) -> None:
    """`findings` holds each dataset's saved results, under the name that starts its figures."""
    studies = {key: Findings.load(path) for key, path in findings.items()}
    claims = {study.dataset: claims_of(study) for study in studies.values()}

    def write(name: str, columns: Sequence[str], rows_of: Callable[[Findings], Any]) -> None:
        rows = ({"dataset": s.dataset, **row} for s in studies.values() for row in rows_of(s))
        write_tsv(Path(folder, f"{name}.tsv"), ("dataset", *columns), rows)

    write("errors", ("protocol", "classifier", *_TOTALS), lambda study: _summed(study.errors))
    write("svm_cost", ("C", *_TOTALS), lambda study: _summed(study.costs, classifier="C"))
    write("wrapper", (*_WRAPPER, *_GENE), lambda study: study.wrapper)
    write("wrapper_models", ("genes", "gene", "errors"), lambda study: study.models)
    write("claims", Claim._fields, lambda study: map(Claim._asdict, claims[study.dataset]))
    drawings = {
        key: style.save_all(study_figures(study), Path(folder, "figures"), f"{key}-")
        for key, study in studies.items()
    }
    page = render("gene_count.html.j2", studies=studies, claims=claims, drawings=drawings)
    write_text(Path(folder, "report.html"), page)


def _summed(rows: Rows, **renamed: str) -> Rows:
    return totals(rows).rename(columns=renamed).to_dict("records")
