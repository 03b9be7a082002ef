"""One dataset's share of the report, as HTML that the last job only has to put in order."""

from markupsafe import Markup

from invarix.evaluation.metrics import majority_accuracy
from invarix.report import answer, evidence, page
from invarix.report.comparison import comparison_blocks
from invarix.report.findings import Findings
from invarix.report.page import code, percent
from invarix.report.verdict import verdict
from invarix.report.wording import counted, span

_SCALES = {
    "linear": "linear intensities",
    "counts": "counts",
    "log2": "already transformed values",
}
_RMA = "Summarised by RMA, which sees all arrays, held-out ones too, but none of their labels"


def chapter(findings: Findings, drawings: dict[str, str]) -> dict[str, object]:
    """JSON values for `main_page`. Every text but `name` and `anchor` is HTML."""
    return {
        "name": findings.dataset.name,
        "anchor": answer.anchor(findings),
        "overview": [page.join(cell) for cell in _overview_row(findings)],
        "answer": answer.answer_card(findings),
        "results": page.join(
            comparison_blocks(findings, drawings),
            evidence.misclassified_blocks(findings),
            evidence.validation_blocks(findings),
            evidence.stress_blocks(drawings),
            evidence.permutation_blocks(findings),
            evidence.batch_blocks(findings),
            evidence.signature_blocks(findings, drawings),
            _usage(findings),
        ),
        "provenance": _provenance(findings),
    }


def _overview_row(findings: Findings) -> list[str]:
    dataset, model = findings.dataset, findings.featured
    return [
        page.link(dataset.name, f"#{answer.anchor(findings)}"),
        f"{len(dataset.matrix):,}",
        code(model.name),
        percent(model.mean("accuracy"), 0),
        span(*findings.interval(model)),
        percent(majority_accuracy(dataset.codes), 0),
        verdict(findings).badge,
    ]


def _usage(findings: Findings) -> Markup:
    dataset = findings.dataset
    table = f"a table of {_SCALES[dataset.scale]} like the training data"
    data = "a CEL file of the same chip in place of the table" if dataset.frozen else table
    return page.join(
        page.heading("How do I classify new samples?"),
        page.paragraph(f"Run this in the folder of the report, with {data}:"),
        page.element("pre", answer.predict_command(findings)),
    )


def _provenance(findings: Findings) -> Markup:
    dataset = findings.dataset
    steps = [_RMA if dataset.frozen else f"Read as {_SCALES[dataset.scale]}"]
    if dataset.normalise != "none":
        steps.append(f"normalised per sample ({dataset.normalise})")
    if dataset.transform != "none":
        steps.append(f"transformed to {dataset.transform}(x + 1)")
    design = f"{counted(findings.repeats, 'repeat')} of {findings.folds} folds"
    if (groups := findings.groups.max() + 1) < len(dataset.matrix):
        design += f", which never divide any of the {groups:,} groups of related samples"
    hashes = [(name, code(digest)) for name, digest in dataset.inputs.items()]
    listing = page.table(["Input", "SHA-256"], hashes) if hashes else ""
    return page.join(
        page.heading(dataset.name),
        page.paragraph(dataset.citation) if dataset.citation else "",
        page.paragraph(f"{', then '.join(steps)}. Evaluated in {design}."),
        page.folded(counted(len(hashes), "input file"), listing) if len(hashes) > 6 else listing,
    )
