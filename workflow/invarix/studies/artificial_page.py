"""The artificial study's tables and page: our results beside section 4.1 of the paper."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from invarix.evaluation.noise import NOISES
from invarix.files import write_text
from invarix.progress import with_progress
from invarix.report import style
from invarix.report.page import render
from invarix.studies.artificial_experiment import (
    MATCHING_INVARIANCE,
    READINGS,
    Grid,
    Result,
    run_reading,
)
from invarix.studies.artificial_figures import clean_figure, illustration, noise_figure
from invarix.tsv import read_tsv, write_tsv

# Mean differences in percentage points, for n = 2 and n = 100, both norms pooled.
PAPER = {
    "clean": {
        "scale": (9.9, 0.2),
        "shift": (10.1, 0.2),
        "affine": (29.4, 0.2),
        "monotone": (29.4, 14.9),
    },
    "sample": {
        "scale": (34.6, 30.2),
        "shift": (2.4, 4.6),
        "affine": (34.7, 29.6),
        "exponential": (44.8, 38.6),
    },
    "class": {
        "scale": (19.8, 35.3),
        "shift": (8.1, 33.5),
        "affine": (-2.8, 40.7),
        "exponential": (-14.5, 11.1),
    },
}
PAPER_DIMENSIONS = (2, 100)
PAPER_REPEATS = 10


class Comparison(NamedTuple):
    setting: str
    case: str  # an invariance on clean data, otherwise a noise type
    n: int
    paper: float
    ours: float
    standard_error: float
    z: float  # the difference, in standard errors of a difference


def svm_results(results: pd.DataFrame) -> pd.DataFrame:
    """The rows of SVMs, with their `norm` and `invariance`."""
    parts = results["model"].str.extract(r"^svm-(?P<norm>l\d)-(?P<invariance>\w+)$")
    return results.join(parts).dropna(subset="norm")


def cost_of_invariance(svms: pd.DataFrame) -> pd.DataFrame:
    """Invariant SVMs, with `points`: how far the standard SVM of the same norm is ahead."""
    keys = ["setting", "noise", "p", "n", "d", "repeat", "norm"]
    standard = svms["invariance"] == "none"
    paired = svms[~standard].merge(svms[standard], on=keys, suffixes=("", "_standard"))
    return paired.assign(points=100 * (paired["accuracy_standard"] - paired["accuracy"]))


def _loss_at_weakest_noise(svms: pd.DataFrame) -> pd.DataFrame:
    standard = svms.query("setting == 'sample' and invariance == 'none'")
    keys = ["noise", "n", "d", "repeat", "norm"]
    paired = standard.query("p == 1").merge(standard.query("p == 0"), on=keys, suffixes=("", "_0"))
    return paired.assign(points=100 * (paired["accuracy_0"] - paired["accuracy"]))


def compare_with_paper(results: pd.DataFrame) -> Iterator[Comparison]:
    """Each of the paper's figures that the grid covers."""
    svms = svm_results(results)
    costs = cost_of_invariance(svms)
    matching = costs["invariance"] == costs["noise"].map(MATCHING_INVARIANCE)
    class_wise = costs[matching & (costs["setting"] == "class")]
    differences = {
        "clean": costs.query("setting == 'clean'").assign(case=costs["invariance"]),
        "sample": _loss_at_weakest_noise(svms).rename(columns={"noise": "case"}),
        "class": class_wise.assign(case=class_wise["noise"], points=-class_wise["points"]),
    }
    for setting, cases in PAPER.items():
        table = differences[setting]
        for case, figures in cases.items():
            for n, paper in zip(PAPER_DIMENSIONS, figures, strict=True):
                rows = table[(table["case"] == case) & (table["n"] == n)].dropna(subset="points")
                if len(rows):
                    yield Comparison(setting, case, n, paper, *estimate(rows, paper))


def estimate(rows: pd.DataFrame, paper: float) -> tuple[float, float, float]:
    """The mean of `points`, its standard error, and its distance from the paper's figure.

    Only repeats are independent: both norms and all strengths share their samples. The paper's
    own error is taken to be ours at its ten repeats.
    """
    cells = rows.groupby(["d", "repeat"])["points"].mean()
    by_distance = cells.groupby("d")
    mean = float(cells.mean())
    error = math.sqrt((by_distance.var() / by_distance.size()).mean() / by_distance.ngroups)
    joint = error * math.sqrt(1 + rows["repeat"].nunique() / PAPER_REPEATS)
    return mean, error, (mean - paper) / joint if joint > 0 else math.nan


def broken_guarantees(results: pd.DataFrame) -> tuple[int, int]:
    """How many series of sample-wise strengths should be flat, and how many of them are not."""
    svms = svm_results(results).query("setting == 'sample' and noise != 'none'")
    spans = svms.groupby(["noise", "invariance", "norm", "n", "repeat"])["accuracy"].nunique()
    flat = [
        size == 1 for (noise, kind, *_), size in spans.items() if kind in NOISES[noise].withstood_by
    ]
    return len(flat), flat.count(False)


def write_study(parts: Sequence[str | Path], grid: Grid, folder: str | Path) -> None:
    """`parts` are the files of `write_cells` that together cover the grid."""
    rows = sorted(
        (row for part in parts for row in read_tsv(part)),
        key=lambda r: (
            list(PAPER).index(r["setting"]),
            int(r["n"]),
            float(r["d"]),
            int(r["repeat"]),
        ),
    )
    write_tsv(Path(folder, "accuracy.tsv"), Result._fields, rows)
    results = pd.read_csv(Path(folder, "accuracy.tsv"), sep="\t")
    comparisons = list(compare_with_paper(results))
    write_tsv(Path(folder, "paper_comparison.tsv"), Comparison._fields, comparisons)
    svms = svm_results(results)
    figures = {
        "figure2": illustration(grid.seed),
        "figure3": clean_figure(cost_of_invariance(svms.query("setting == 'clean'"))),
        "figure4a": noise_figure(svms.query("setting == 'sample'")),
        "figure4b": noise_figure(svms.query("setting == 'class'")),
    }
    page = render(
        "artificial.html.j2",
        grid=grid,
        drawings=style.save_all(figures, folder),
        comparisons=comparisons,
        guarantees=broken_guarantees(results),
        fits=results["setting"].value_counts().to_dict(),
    )
    write_text(Path(folder, "report.html"), page)


def write_readings(grid: Grid, path: str | Path) -> None:
    rows = [
        (name, *comparison)
        for name, reading in with_progress(READINGS.items(), len(READINGS), "readings")
        for comparison in compare_with_paper(pd.DataFrame(run_reading(reading, grid)))
    ]
    write_tsv(path, ["reading", *Comparison._fields], rows)
