"""The page of the artificial study."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from invarix.report import page
from invarix.report.wording import counted, listed
from invarix.studies.artificial.comparison import Comparison, broken_guarantees
from invarix.studies.artificial.grid import Grid

_FAR = 2  # standard errors
_QUANTITIES = {
    "clean": "Clean data: lead of the standard SVM over {}",
    "sample": "Sample-wise {}, p = 1: loss of the standard SVM",
    "class": "Class-wise {}: gain of the matching class",
}


def write_report(
    path: str,
    grid: Grid,
    results: pd.DataFrame,
    comparisons: Sequence[Comparison],
    figures: Mapping[str, str],
) -> None:
    """`figures` holds each drawing under its number in the paper."""
    boxes = (
        f"Each box holds {counted(len(grid.repeats), 'repeat')} at each of "
        f"p = {listed([f'{p:g}' for p in grid.strengths])}, with d = {grid.noise_distance:g}. "
        "Green marks the classes that withstand the noise."
    )
    captions = {
        "2": "One SVM per row, fitted on the samples of the first column. Each sample then gets "
        "its own distortion, and a grey halo if that changes its predicted class. Green panels are "
        "guaranteed. With two genes, the affine and the monotone class are the same.",
        "3": "What invariance costs without noise. Above zero, the standard SVM is the more "
        "accurate. A dot is one repeat and a line the mean; n is the number of features.",
        "4a": f"Every test sample is distorted by its own draw. {boxes}",
        "4b": f"Each class is distorted by one draw in training and by another in testing. {boxes}",
    }
    shown = {
        number: page.figure(svg, f"Figure {number}. {captions[number]}")
        for number, svg in figures.items()
    }
    page.write_page(
        path,
        "Invariant SVMs on artificial data",
        "After Lausser et al. 2020, J. R. Soc. Interface, section 4.1",
        [
            _answer(grid, results, comparisons),
            page.section("What each class withstands", shown["2"]),
            page.section("Clean data", shown["3"]),
            page.section("Sample-wise noise", shown["4a"]),
            page.section("Class-wise noise", shown["4b"]),
            *([_beside_paper(comparisons)] if comparisons else []),
        ],
    )


def _answer(grid: Grid, results: pd.DataFrame, comparisons: Sequence[Comparison]) -> page.Section:
    blocks = []
    series, broken = broken_guarantees(results)
    if series and len(grid.strengths) > 1:
        verdict = "A guarantee failed. " if broken else "Every guarantee holds. "
        evidence = (
            "Under sample-wise noise that its class withstands, an SVM had exactly the same "
            f"accuracy at every strength in {series - broken:,} of {series:,} series."
        )
        blocks.append(
            page.callout(page.strong(verdict), evidence, tone="caution" if broken else "good")
        )
    if judged := [row for row in comparisons if not math.isnan(row.z)]:
        near = sum(abs(row.z) <= _FAR for row in judged)
        agreement = (
            f"{near} of {len(judged)} figures of the paper are met within two standard errors. "
        )
        chance = "Chance alone puts about one in twenty further away."
        blocks.append(page.callout(page.strong(agreement), chance))
    clean = int((results["setting"] == "clean").sum())
    design = (
        f"Two Gaussian classes with {grid.samples_per_class} training and as many test samples "
        f"each, C = {grid.C:g}, seed {grid.seed}: {clean:,} fits on clean data and "
        f"{len(results) - clean:,} results under noise. All are in accuracy.tsv."
    )
    return page.section("Summary", *blocks, page.paragraph(design))


def _beside_paper(comparisons: Sequence[Comparison]) -> page.Section:
    table = page.table(
        ["Figure", "n", "Paper", "Ours", "Error", "z"],
        (
            [
                _QUANTITIES[row.setting].format(row.case),
                row.n,
                *(_number(value, "") for value in (row.paper, row.ours, row.standard_error)),
                _number(row.z, "+"),
            ]
            for row in comparisons
        ),
        "Points of accuracy, both norms pooled, with our standard error over repeats. z is the "
        "difference in units of its own error, taking the paper's to be ours at ten repeats; "
        "marked rows are beyond two. The paper's figures are for the default grid.",
        highlight=[at for at, row in enumerate(comparisons) if abs(row.z) > _FAR],
    )
    class_wise = page.paragraph(
        "The class-wise figures are the least certain, in the paper as here: a misled SVM scores "
        "near 0, 50 or 100%, as four draws happen to fall. They also depend on how the protocol is "
        "read, such as whether the noise-free level p = 0 counts in the mean. The target ",
        page.code("artificial_readings"),
        " runs nine readings with many more repeats, and writes readings.tsv.",
    )
    return page.section("Beside the paper", table, class_wise)


def _number(value: float, sign: str) -> str:
    return page.NO_VALUE if math.isnan(value) else f"{value:{sign}z.1f}"
