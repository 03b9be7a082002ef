"""The stages of rules/report.smk: a chapter for each dataset, and the page that joins them."""

import json
from pathlib import Path

from invarix.files import write_text
from invarix.jobs import In, Out
from invarix.tsv import read_tsv


def chapter(
    folder: str,
    dataset: In,
    held_out: list[In],
    signatures: list[In],
    misclassified: list[In],
    stress: list[In],
    batches: list[In],
    permutation: list[In],
    confounding: In,
    quality: In,
    studies: list[In],
    validation: list[In],
    others: list[In],
    validated: list[In],
    panels: list[In],
    covariates: list[In],
    seed: int,
    results: Path,
    part: Out,
) -> None:
    """The first five lists have a file for each model, named after it, and `batches` may have none.

    `others` are the cohorts that it is validated on, and `validated` has their calls by each model.
    """
    from invarix.dataset import Dataset
    from invarix.evaluation.held_out import HeldOut
    from invarix.report.chapter import write_chapter
    from invarix.report.clinical_findings import Covariates, Panels
    from invarix.report.findings import SIGNATURE_ROWS, Findings, ModelResult, Trial, featured_first

    checks, tests = read_tsv(confounding), {path.stem: read_tsv(path)[0] for path in permutation}
    models = featured_first(
        [
            ModelResult(
                path.stem,
                HeldOut.load([path]),
                signature=read_tsv(signatures[at], SIGNATURE_ROWS),
                misclassified=read_tsv(misclassified[at]),
                stress=read_tsv(stress[at]),
                batches=_rows(batches[at : at + 1]),
            )
            for at, path in enumerate(held_out)
        ],
        checks,
        list(tests.values()),
    )
    calls = (read_tsv(path) for path in validated if path.stem == models[0].folder)
    trials = [
        Trial.of(path.parent.name, Dataset.load(path), _rows(validation), own, models[0].held_out)
        for path, own in zip(others, calls, strict=True)
    ]
    findings = Findings(
        folder,
        Dataset.load(dataset),
        models,
        seed,
        permutation=tests,
        confounding=checks,
        quality=read_tsv(quality),
        trials=trials,
        studies=_rows(studies),
        panels=Panels(*map(read_tsv, panels)) if panels else None,
        covariates=Covariates(*map(read_tsv, covariates)) if covariates else None,
    )
    write_chapter(findings, results, part)


def _rows(tables: list[Path]) -> list[dict[str, str]]:
    return [row for path in tables for row in read_tsv(path)]


def report(parts: list[In], studies: list[str], page: Out, answers: Out) -> None:
    from invarix.report.page import write_report

    write_report(page, parts, studies)
    lines = (json.loads(part.read_bytes())["answer"] for part in parts)
    write_text(answers, "\n\n".join("\n".join(own) for own in lines))
