"""Write the gene-count study's tables, figures and page."""

from pathlib import Path

from invarix.studies.gene_count.findings import Findings
from invarix.studies.gene_count.report import write_report
from invarix.studies.gene_count.tables import write_tables


def run(
    findings: list[str], order: list[str], claims: str, figures: list[str], page: str, **tables: str
) -> None:
    paths = {Path(path).parent.name: path for path in findings}
    studies = {folder: Findings.load(paths[folder]) for folder in order}
    write_tables(list(studies.values()), **tables)
    write_report(studies, page, claims, str(Path(figures[0]).parent))
