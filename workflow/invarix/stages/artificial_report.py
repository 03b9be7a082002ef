"""Draw the artificial study's figures, and write its comparison with the paper and its page."""

from pathlib import Path
from typing import Any

import pandas as pd

from invarix.report import style
from invarix.studies.artificial.comparison import (
    Comparison,
    compare_with_paper,
    cost_of_invariance,
    svm_results,
)
from invarix.studies.artificial.figures import clean_figure, noise_figure
from invarix.studies.artificial.grid import Grid
from invarix.studies.artificial.illustration import illustration
from invarix.studies.artificial.report import write_report
from invarix.tsv import write_tsv


def run(
    accuracy: str, page: str, comparison: str, figures: list[str], grid: dict[str, Any]
) -> None:
    results = pd.read_csv(accuracy, sep="\t")
    svms = svm_results(results)
    drawings = {
        "2": illustration(grid["seed"]),
        "3": clean_figure(cost_of_invariance(svms.query("setting == 'clean'"))),
        "4a": noise_figure(svms.query("setting == 'sample'")),
        "4b": noise_figure(svms.query("setting == 'class'")),
    }
    paths = {Path(path).stem.removeprefix("figure"): path for path in figures}
    svgs = {number: style.save_svg(drawing, paths[number]) for number, drawing in drawings.items()}
    comparisons = list(compare_with_paper(results))
    write_tsv(comparison, Comparison._fields, comparisons)
    write_report(page, Grid(**grid), results, comparisons, svgs)
