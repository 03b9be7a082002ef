"""The artificial study's tables and page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from invarix.report import style
from invarix.report.page import render, write_text
from invarix.studies import artificial_comparison as paper
from invarix.studies.artificial_experiment import READINGS, Grid, Result, run_reading
from invarix.studies.artificial_figures import clean_figure, illustration, noise_figure
from invarix.tsv import read_tsv, write_tsv

_SETTINGS = ("clean", "sample", "class")


def write_study(parts: Sequence[str | Path], grid: Grid, folder: str | Path) -> None:
    """`parts` are the files of `write_cells` that together cover the grid."""
    rows = sorted(
        (row for part in parts for row in read_tsv(part)),
        key=lambda r: (_SETTINGS.index(r["setting"]), int(r["n"]), float(r["d"]), int(r["repeat"])),
    )
    write_tsv(Path(folder, "accuracy.tsv"), Result._fields, rows)
    results = pd.read_csv(Path(folder, "accuracy.tsv"), sep="\t")
    comparisons = list(paper.compare_with_paper(results))
    write_tsv(Path(folder, "paper_comparison.tsv"), paper.Comparison._fields, comparisons)
    svms = paper.svm_results(results)
    figures = {
        "2": illustration(grid.seed),
        "3": clean_figure(paper.cost_of_invariance(svms.query("setting == 'clean'"))),
        "4a": noise_figure(svms.query("setting == 'sample'")),
        "4b": noise_figure(svms.query("setting == 'class'")),
    }
    page = render(
        "artificial.html.j2",
        grid=grid,
        drawings=style.save_all(figures, folder, "figure"),
        comparisons=comparisons,
        guarantees=paper.broken_guarantees(results),
        fits=results["setting"].value_counts().to_dict(),
    )
    write_text(Path(folder, "report.html"), page)


def write_readings(grid: Grid, path: str | Path) -> None:
    rows = [
        (name, *comparison)
        for name, reading in READINGS.items()
        for comparison in paper.compare_with_paper(pd.DataFrame(run_reading(reading, grid)))
    ]
    write_tsv(path, ["reading", *paper.Comparison._fields], rows)
