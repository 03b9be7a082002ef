"""The stages of rules/report.smk: a chapter for each dataset, and the page that joins them."""

import json
from pathlib import Path

from invarix.files import write_text
from invarix.jobs import In, Out


def chapter(
    folder: str,
    dataset: In,
    models: list[str],
    held_out: list[In],
    signatures: list[In],
    misclassified: list[In],
    stress: list[In],
    batches: list[In],
    permutation: list[In],
    confounding: list[In],
    validation: list[In],
    seed: int,
    figures: Path,
    part: Out,
) -> None:
    """`models` holds folder names, and each list of files has one for each, in that order."""
    from invarix.dataset import Dataset
    from invarix.evaluation.held_out import HeldOut
    from invarix.report.chapter import write_chapter
    from invarix.report.findings import Findings, ModelResult

    results = [
        ModelResult(
            model,
            HeldOut.load([held_out[at]]),
            signature=signatures[at],
            misclassified=misclassified[at],
            stress=stress[at],
            batches=batches[at] if batches else None,
        )
        for at, model in enumerate(models)
    ]
    findings = Findings(
        folder,
        Dataset.load(dataset),
        results,
        permutation=permutation,
        confounding=confounding,
        validation=validation,
        seed=seed,
    )
    write_chapter(findings, figures, part)


def report(parts: list[In], page: Out, answers: Out) -> None:
    from invarix.report.page import write_report

    write_report(page, parts)
    lines = (json.loads(part.read_bytes())["answer"] for part in parts)
    write_text(answers, "\n\n".join("\n".join(own) for own in lines))
