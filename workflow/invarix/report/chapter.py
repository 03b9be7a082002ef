"""One dataset's share of the report, which the last job only has to put in order."""

import json
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from invarix.errors import printable
from invarix.evaluation.verdict import Row
from invarix.files import write_text
from invarix.preprocess.quality import WELL_COUNTED
from invarix.report import figures, style
from invarix.report.cohort_figures import PCA_FEATURES, cohort_figures
from invarix.report.findings import Findings, origin_of
from invarix.report.page import render
from invarix.report.wording import describe_model

_AFTER_XI = ("weighted-voting", "fisher", "iwv", "wrapper")


def write_chapter(findings: Findings, results: Path, part: str | Path) -> None:
    """Draw the figures. `part` is JSON, and its `answer` holds a few lines for a terminal."""
    facts, link = chapter_facts(findings), f"{findings.folder}/figures/"
    lines = map(printable, render("answer.txt.j2", results=results, **facts).split("\n\n"))
    drawn = {name: axes.figure for name, axes in _figures(findings).items()}
    drawings = style.save_all(drawn, results / link, link)
    specs = [model.spec for model in findings.models]
    contents = {
        "link": (facts["anchor"], findings.dataset.name),
        "models": {spec.name: describe_model(spec) for spec in specs},
        "after_xi": any("pairs" in s.options or s.id.startswith(_AFTER_XI) for s in specs),
        "answer": [" ".join(line.split()) for line in lines if line.strip()],
        "overview": render("overview.html.j2", **facts),
        "chapter": render("chapter.html.j2", drawings=drawings, **facts),
    }
    write_text(part, json.dumps(contents))


def chapter_facts(findings: Findings) -> dict[str, Any]:
    """What every template of a chapter may use."""
    dataset, model, performance = findings.dataset, findings.featured, findings.performance
    positive = performance.target.positive
    files = shlex.join([findings.path("models"), "new_samples.tsv"])
    return {
        "findings": findings,
        "dataset": dataset,
        "model": model,
        "summary": model.summary,
        "anchor": f"dataset-{findings.folder}",
        "lead": "balanced_accuracy" if performance.unequal or findings.studies else "accuracy",
        "positive": None if positive is None else dataset.classes[positive],
        "sizes": Counter(dataset.labels),
        "origin": origin_of(dataset),
        "repeats": model.held_out.sizes.shape[0],
        "folds": model.held_out.sizes.shape[1],
        "well_counted": WELL_COUNTED,
        "pca_genes": min(PCA_FEATURES, len(dataset.features)),
        "commands": {
            "predict": f"invarix predict {files} -o predictions.tsv",
            "adapt": f"invarix adapt {files} --all-classes-present -o local.json",
        },
    }


def _figures(findings: Findings) -> dict[str, Axes]:
    models, performance, classes = findings.models, findings.performance, findings.dataset.classes
    summaries = {model.name: model.summary for model in models}
    drawn = {
        "models": figures.forest(summaries, ["balanced_accuracy"], findings.chance),
        "roc": figures.roc(performance, classes),
        "confusion": figures.confusion_matrix(performance, classes),
        "sizes": figures.sizes(models),
        "stress": figures.stress(models, findings.chance),
        **cohort_figures(findings.dataset),
    }
    if points := performance.calibration_curve():
        drawn["calibration"] = figures.calibration(points)
    if points := performance.decision_curve():
        drawn["decision"] = figures.decision_curve(points)
    if findings.panels:
        drawn["panels"] = figures.panel_sizes(findings.panels, findings.chance)
    if findings.studies:
        drawn |= _forests("studies", findings, {**findings.by_study, "All": models[0].summary})
    if findings.trials[1:]:
        rows = {trial.cohort.name: trial.rows[models[0].name] for trial in findings.trials}
        drawn |= _forests("cohorts", findings, rows)
    for trial in findings.trials:
        drawn[f"roc-{trial.folder}"] = figures.roc(trial.performance, classes)
        drawn[f"confusion-{trial.folder}"] = figures.confusion_matrix(trial.performance, classes)
    return drawn


def _forests(name: str, findings: Findings, rows: dict[str, Row]) -> dict[str, Axes]:
    drawn = {name: figures.forest(rows, ["balanced_accuracy"], findings.chance)}
    if findings.performance.target.positive is not None:
        drawn[f"{name}-errors"] = figures.forest(rows, ["sensitivity", "specificity"])
    return drawn
