"""The transcriptome study's tables and page."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.report import style
from invarix.report.page import render, write_text
from invarix.studies import transcriptome_contests as paper
from invarix.studies.transcriptome_figure import accuracy_figure
from invarix.tsv import write_tsv

_SHOWN = ("dataset", "model", "accuracy", "accuracy_sd", "majority_accuracy", "features", "repeats")


def write_study(
    cohorts: Iterable[tuple[Dataset, str, Sequence[HeldOut]]],
    failures: Sequence[tuple[str, str, str]],
    protocol: str,
    folder: str | Path,
) -> None:
    """Each cohort comes with a note and its results. A failure is dataset, model and cause."""
    rates, datasets = [], []
    for dataset, note, results in cohorts:
        rates += [result.summary() for result in results]
        datasets.append(_described(dataset, note))
    summary = pd.DataFrame(rates, columns=_SHOWN)
    features = pd.Series({row["dataset"]: row["features"] for row in datasets})
    contests = list(paper.contests(summary))
    signatures = list(paper.signature_ranges(summary, features))
    write_tsv(Path(folder, "accuracy.tsv"), list(rates[0] if rates else _SHOWN[:3]), rates)
    write_tsv(Path(folder, "datasets.tsv"), list(datasets[0] if rates else _SHOWN[:1]), datasets)
    write_tsv(Path(folder, "failures.tsv"), ["dataset", "model", "cause"], failures)
    write_tsv(Path(folder, "comparisons.tsv"), paper.Contest._fields, contests)
    write_tsv(Path(folder, "signatures.tsv"), paper.SignatureRange._fields, signatures)
    figure = accuracy_figure(summary) if rates else style.new_figure(height=1)[0]
    page = render(
        "transcriptome.html.j2",
        drawings=style.save_all({"figure5": figure}, folder),
        protocol=protocol,
        summary=summary,
        datasets=datasets,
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
