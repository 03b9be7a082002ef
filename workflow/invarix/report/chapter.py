"""One dataset's share of the report, which the last job only has to put in order."""

import json
import shlex
from collections import Counter
from pathlib import Path

from invarix.evaluation.metrics import majority_accuracy
from invarix.files import write_text
from invarix.models.registry import ModelSpec
from invarix.report import style
from invarix.report.cohort_figures import Overview
from invarix.report.figures import result_figures
from invarix.report.findings import Findings
from invarix.report.page import render
from invarix.report.wording import describe_model

_AFTER_XI = ("weighted-voting", "fisher", "iwv", "wrapper")


def write_chapter(findings: Findings, figures: str | Path, part: str | Path) -> None:
    """Draw into the folder `figures`. `part` is JSON; its `answer` holds lines for a terminal."""
    overview = Overview.of(findings.dataset)
    drawings = style.save_all(result_figures(findings) | overview.figures(), figures)
    names = ["answer.txt", "overview.html", "card.html", "chapter.html", "inputs.html"]
    answer, *pieces = chapter_texts(findings, names, overview=overview, drawings=drawings)
    contents = {
        "link": (f"dataset-{findings.folder}", findings.dataset.name),
        "seed": findings.seed,
        "models": [_described(model.held_out.model) for model in findings.models],
        "answer": answer.splitlines(),
        **dict(zip(("overview", "card", "chapter", "inputs"), pieces, strict=True)),
    }
    write_text(part, json.dumps(contents))


def chapter_texts(findings: Findings, templates: list[str], **facts: object) -> list[str]:
    dataset, model = findings.dataset, findings.featured
    command = ["invarix", "predict", findings.path("models", model), "new_samples.tsv"]
    facts |= {
        "findings": findings,
        "dataset": dataset,
        "model": model,
        "anchor": f"dataset-{findings.folder}",
        "sizes": Counter(dataset.labels),
        "baseline": majority_accuracy(dataset.codes),
        "repeats": model.held_out.sizes.shape[0],
        "folds": model.held_out.sizes.shape[1],
        "command": shlex.join([*command, "-o", "predictions.tsv"]),
    }
    return [render(f"{name}.j2", **facts) for name in templates]


def _described(model: ModelSpec) -> dict[str, object]:
    options = ", ".join(f"{key} = {value}" for key, value in model.options.items())
    return {
        "name": model.name,
        "about": describe_model(model.id) + (f" ({options})" if options else ""),
        "after_xi": "pairs" in model.options or model.id.startswith(_AFTER_XI),
    }
