"""The parts of a dataset's section that say how far its models can be trusted."""

from collections.abc import Sequence

from markupsafe import Markup

from invarix.report import page
from invarix.report.findings import ALL_BATCHES, Findings, ModelResult, Rows, estimate, number
from invarix.report.page import code, percent
from invarix.report.wording import counted, p_value, span

MOST_GENES = 15
_MOST_GENES_OF_OTHERS = 10
_MOST_SAMPLES = 25
_RATES = ("accuracy", "balanced_accuracy", "auc")


def _rate(row: dict[str, str], column: str, digits: int = 1) -> str:
    return percent(number(row[column]), digits)


def _without_empty_columns(columns: list[str], rows: list[list[object]], caption: str) -> Markup:
    kept = [at for at in range(len(columns)) if any(row[at] != "" for row in rows)]
    return page.table(
        [columns[at] for at in kept], ([row[at] for at in kept] for row in rows), caption
    )


def misclassified_blocks(findings: Findings) -> Markup:
    featured = findings.featured
    when = "every time" + (f" in {findings.repeats} repeats" if findings.repeats > 1 else "")
    if not featured.misclassified:
        return page.paragraph("There is no sample that ", code(featured.name), f" missed {when}.")
    always_wrong = [{row["sample"] for row in model.misclassified} for model in findings.models]
    rows = [
        (
            row["sample"],
            row["label"],
            row["predicted"],
            sum(row["sample"] in s for s in always_wrong),
        )
        for row in featured.misclassified
    ]
    rows.sort(key=lambda row: -row[-1])
    path = findings.path("misclassified", featured)
    return page.join(
        page.paragraph(
            code(featured.name),
            f" missed {counted(len(rows), 'sample')} {when}. Where most models do, check the "
            "label and the sample's quality. Removing samples only because they are "
            "misclassified would inflate the accuracy.",
        ),
        page.table(
            ["Sample", "Label", "Mostly called", "Models that always miss it"],
            [(*row[:3], f"{row[3]} of {len(always_wrong)}") for row in rows[:_MOST_SAMPLES]],
            page.join("The rest are in ", code(path), ".") if len(rows) > _MOST_SAMPLES else "",
        ),
    )


def signature_blocks(findings: Findings, drawings: dict[str, str]) -> Markup:
    featured, *others = findings.ordered
    folded = [
        page.folded(model.name, _signature(findings, model, _MOST_GENES_OF_OTHERS))
        for model in others
        if model.signature
    ]
    return page.join(
        page.heading(f"Which genes does {featured.name} use?"),
        page.paragraph(_how_to_read(findings)),
        page.side_by_side(
            _signature(findings, featured, MOST_GENES),
            page.figure(
                drawings["sizes"],
                "Signature sizes, on a logarithmic axis. The dot and number give the median over "
                "all folds, and the line runs from the smallest to the largest.",
            ),
        ),
        page.folded("The genes of the other models", *folded) if folded else "",
    )


def _how_to_read(findings: Findings) -> str:
    model, classes = findings.featured, findings.dataset.classes
    if not model.signature:
        return "It uses no gene."
    if not model.signature[0]["weight"]:
        direction = "It gives its genes no weights."
    elif len(classes) == 2:
        direction = (
            f"With a positive weight a higher value speaks for {classes[1]}, and with a negative "
            f"one for {classes[0]}."
        )
    else:
        direction = "With a positive weight a higher value speaks for the class named."
    if model.guarantee == "monotone":
        direction += " Values count only by their order within the sample."
    if model.genes == len(findings.dataset.features):
        return f"{direction} It selects no genes but uses them all, so every fold has each one."
    return (
        f"{direction} A gene that few folds select is interchangeable with others, and is weak "
        "evidence about the biology."
    )


def _signature(findings: Findings, model: ModelResult, most: int) -> Markup:
    if not model.signature:
        return Markup()
    many_classes = len(findings.dataset.classes) > 2
    rows: list[list[object]] = [
        [
            row["gene"],
            row["symbol"],
            row["class"] if many_classes else "",
            f"{float(row['weight']):+.3g}" if row["weight"] else "",
            page.meter(number(row["selection_frequency"])),
        ]
        for row in model.signature[:most]
    ]
    path = findings.path("signatures", model)
    return _without_empty_columns(
        ["Feature", "Symbol", "Class", "Weight", "Selected in folds"],
        rows,
        page.join(
            f"The model fitted on all samples uses {counted(model.genes, 'feature')}. ",
            "The whole list is in ",
            code(path),
            ".",
        ),
    )


def stress_blocks(drawings: dict[str, str]) -> Markup:
    if "stress" not in drawings:
        return Markup()
    return page.join(
        page.heading("What if samples are measured differently?"),
        page.figure(
            drawings["stress"],
            "Stress test: balanced accuracy (%) when each held-out sample of the first repeat is "
            "distorted at random as it stands in your file, before preprocessing. At strength s, "
            "it is multiplied by up to 2 to the power of \N{PLUS-MINUS SIGN}s, shifted by up to s "
            "interquartile ranges, or bent along a rising curve. A row that keeps its first "
            "number is unharmed. Changes to single genes are not tested, and no guarantee "
            "covers them.",
        ),
    )


def permutation_blocks(findings: Findings) -> Markup:
    if not findings.permutation:
        return Markup()
    rows = [
        [
            page.join(code(row["model"]), row["options"], separator=" "),
            _rate(row, "balanced_accuracy"),
            _rate(row, "null_mean"),
            _rate(row, "null_95"),
            int(row["permutations"]),
            p_value(number(row["p_value"])),
        ]
        for row in findings.permutation
    ]
    how = "; ".join(dict.fromkeys(row["shuffled"] for row in findings.permutation))
    return page.join(
        page.heading("Could it be chance?"),
        page.table(
            [
                "Model tested",
                "True labels",
                "Shuffled: mean",
                "Shuffled: 95th percentile",
                "Shuffles",
                "p",
            ],
            rows,
            "Permutation test: cross-validated balanced accuracy with the true labels and with "
            "shuffled ones. The p-value is how often chance does as well. It holds for the model "
            f"tested, and cannot be below 1 / (shuffles + 1). Labels were shuffled {how}.",
        ),
    )


def batch_blocks(findings: Findings) -> Markup:
    statements = [
        page.callout(row["statement"], tone="caution" if row["confounded"] == "yes" else "plain")
        for row in findings.confounding
    ]
    tested = [model for model in findings.ordered if model.batches]
    if not statements and not tested:
        return Markup()
    blocks = [page.heading("Could it be the batch?"), *statements]
    if tested:
        first = tested[0]
        caption = (
            f"Leave one batch out: {first.name} is trained on the other batches and tested on "
            "the one named. A figure well below the cross-validated one means that the model "
            "leans on batch."
        )
        batches = [(row["batch"], row) for row in first.batches]
        blocks.append(_batch_table("Batch left out", batches, caption))
    if len(tested) > 1:
        pooled = [
            (code(model.name), row)
            for model in tested
            for row in model.batches
            if row["batch"] == ALL_BATCHES
        ]
        blocks.append(page.folded("All models, over all batches", _batch_table("Model", pooled)))
    return page.join(*blocks)


def _batch_table(
    title: str, named: Sequence[tuple[str, dict[str, str]]], caption: str = ""
) -> Markup:
    rows: list[list[object]] = [
        [
            page.strong("All batches") if name == ALL_BATCHES else name,
            int(row["samples"]),
            int(row["tested"]),
            _rate(row, "accuracy"),
            _rate(row, "balanced_accuracy"),
            row["note"],
        ]
        for name, row in named
    ]
    columns = [title, "Samples", "Tested", "Accuracy", "Balanced accuracy", "Note"]
    return _without_empty_columns(columns, rows, caption)


def validation_blocks(findings: Findings) -> Markup:
    cohorts = dict.fromkeys(row["validated_on"] for row in findings.validation)
    return page.join(
        *(
            _validation(findings, [r for r in findings.validation if r["validated_on"] == cohort])
            for cohort in cohorts
        )
    )


def _validation(findings: Findings, rows: Rows) -> Markup:
    position = {model.name: at for at, model in enumerate(findings.ordered)}
    rows = sorted(rows, key=lambda row: position[row["model"]])
    first = rows[0]
    return page.join(
        page.heading(f"Do the models work on {first['validated_on']}?"),
        page.paragraph(
            f"Trained on all of {findings.dataset.name} and tested once on "
            f"{counted(int(first['samples']), 'sample')} of {first['validated_on']}, on which "
            f"nothing was fitted. Training used the {int(first['shared_features']):,} features "
            f"that both cohorts have, matched by {first['matched_by']}. ",
            " ".join(dict.fromkeys(row["note"] for row in rows)),
        ),
        page.table(
            ["Model", "Accuracy", "Balanced accuracy", "AUC"],
            [[code(row["model"]), *(_with_interval(row, rate) for rate in _RATES)] for row in rows],
            "Brackets hold 95% bootstrap intervals. A high AUC with a low accuracy means that "
            "the model still ranks the samples, but its threshold has moved between cohorts.",
            highlight=[0] if findings.recommends else [],
        ),
    )


def _with_interval(row: dict[str, str], rate: str) -> str:
    if not row[rate]:
        return page.NO_VALUE
    value, low, high = estimate(row, rate)
    if rate == "auc":
        return f"{value:.3f} ({low:.2f}\N{EN DASH}{high:.2f})"
    return f"{percent(value)} ({span(low, high)})"
