"""The transcriptome study's tables, figure and page."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.files import write_text
from invarix.report import style
from invarix.report.page import render
from invarix.studies import transcriptome_contests as paper
from invarix.tsv import write_tsv

_PANELS_PER_ROW = 5
_SHOWN = ("dataset", "model", "accuracy", "accuracy_sd", "majority_accuracy", "features", "repeats")


def write_study(
    cohorts: Iterable[tuple[Dataset, str, Sequence[HeldOut]]],
    failures: Sequence[tuple[str, str, str]],
    protocol: str,
    folder: str | Path,
) -> None:
    """Each cohort comes with a note and its results. A failure is dataset, model and cause."""
    rates, datasets, ungrouped = [], [], []
    for dataset, note, results in cohorts:
        rates += [result.summary() for result in results]
        datasets.append(_described(dataset, note))
        ungrouped += [dataset.name] * dataset.ungrouped_subjects
    summary = pd.DataFrame(rates, columns=_SHOWN)
    features = pd.Series({row["dataset"]: row["features"] for row in datasets})
    contests = list(paper.contests(summary))
    signatures = list(paper.signature_ranges(summary, features))
    write_tsv(Path(folder, "accuracy.tsv"), list(rates[0] if rates else _SHOWN[:3]), rates)
    write_tsv(Path(folder, "datasets.tsv"), list(datasets[0] if rates else _SHOWN[:1]), datasets)
    write_tsv(Path(folder, "failures.tsv"), ["dataset", "model", "cause"], failures)
    write_tsv(Path(folder, "comparisons.tsv"), paper.Contest._fields, contests)
    write_tsv(Path(folder, "signatures.tsv"), paper.SignatureRange._fields, signatures)
    figure = _figure(summary) if rates else style.new_figure(height=1)[0]
    page = render(
        "transcriptome.html.j2",
        drawings=style.save_all({"figure5": figure}, folder),
        protocol=protocol,
        summary=summary,
        datasets=datasets,
        ungrouped=ungrouped,
        failures=failures,
        contests=contests,
        signatures=signatures,
        paper=paper,
    )
    write_text(Path(folder, "report.html"), page)
    if names := ", ".join(dict.fromkeys(name for name, _, _ in failures)):
        message = f"Results are missing for {names}; see {Path(folder, 'failures.tsv')}."
        logging.getLogger(__name__).warning(message)


def _described(cohort: Dataset, note: str) -> dict[str, Any]:
    sizes, features = Counter(cohort.labels), len(cohort.features)
    return {
        "dataset": cohort.name,
        "classes": ", ".join(f"{label} ({sizes[label]})" for label in cohort.classes),
        "samples": len(cohort.matrix),
        "groups": len(set(cohort.groups or cohort.samples)),
        "features": features,
        "scale": cohort.scale,
        "transform": cohort.transform,
        **{f"vc_{name}": size for name, size in paper.vc_dimensions(features).items()},
        "citation": cohort.citation,
        "note": note,
    }


def _figure(summary: pd.DataFrame) -> Figure:
    """Figure 5: the cross-validated accuracy of every model on every dataset."""
    datasets, models = style.labels(summary["dataset"], 20), style.labels(summary["model"])
    places = summary["model"].map({model: place for place, model in enumerate(models)})
    points = summary.assign(place=places, family=summary["model"].str.extract(r"^(svm-l\d|[^-]*)"))
    families = points["family"].unique()
    palette = dict(zip(families, style.colours(len(families)), strict=True))
    columns = min(len(datasets), _PANELS_PER_ROW)
    rows = -(-len(datasets) // columns)
    figure, grid = style.new_figure(
        width=min(style.PAGE_WIDTH, 2 + 2.6 * columns),
        height=0.3 + rows * (0.7 + 0.16 * len(models)),
        rows=rows,
        columns=columns,
        sharey=True,
        squeeze=False,
    )
    lowest = min(0.45, summary["accuracy"].min() - 0.05)
    for axes, (dataset, title) in zip(grid.flat, datasets.items(), strict=False):
        shown = points[points["dataset"] == dataset]
        axes.axvline(shown["majority_accuracy"].iloc[0], color=style.BASELINE, ls="--", lw=1)
        spread = shown["accuracy_sd"].astype(float).fillna(0)
        ends = shown["accuracy"] - spread, shown["accuracy"] + spread
        axes.hlines(shown["place"], *ends, color=style.MUTED, linewidth=1)
        sns.scatterplot(
            shown, x="accuracy", y="place", hue="family", palette=palette, legend=False, ax=axes
        )
        axes.collections[-1].set(zorder=3, linewidth=0)
        axes.set(title=title, xlabel="", ylabel="", xlim=(lowest, 1.03))
    for axes in grid.flat[len(datasets) :]:
        axes.remove()
    grid[0, 0].set_yticks(range(len(models)), list(models.values()))
    grid[0, 0].set_ylim(len(models) - 0.4, -0.6)
    figure.supxlabel("accuracy")
    return figure
