"""The answer for one dataset, in plain sentences."""

import math
import shlex
from collections import Counter
from urllib.parse import quote

from markupsafe import Markup

from invarix.evaluation.metrics import majority_accuracy
from invarix.models.registry import invariance_of
from invarix.report import page
from invarix.report.findings import ALL_BATCHES, Findings, ModelResult, estimate, number
from invarix.report.page import code, percent, strong
from invarix.report.verdict import (
    SIGNIFICANCE,
    Verdict,
    can_be_significant,
    confounding_statements,
    permutation_test,
    verdict,
)
from invarix.report.wording import CHANGES, WITHSTANDS, counted, listed, p_value, span


def anchor(findings: Findings) -> str:
    return f"dataset-{findings.folder}"


def answer_card(findings: Findings) -> Markup:
    dataset = findings.dataset
    sizes = Counter(dataset.labels)
    # The mark keeps a count after its label, also in a script that runs from right to left.
    classes = [f"{name}\N{LEFT-TO-RIGHT MARK} ({sizes[name]:,})" for name in dataset.classes]
    cohort = (
        f"{listed(classes)}: "
        f"{counted(len(dataset.matrix), 'sample')}, {counted(len(dataset.features), 'feature')}"
    )
    points = {
        "How accurate?": _accuracy(findings),
        "Better than chance?": _chance(findings),
        "In another batch?": _other_batches(findings),
        "In another cohort?": _other_cohorts(findings),
        "Which model?": _choice(findings),
        "What can it withstand?": _guarantee(findings),
    }
    return page.element(
        "article",
        page.element(
            "h3", page.link(dataset.name, f"#{anchor(findings)}"), " ", verdict(findings).badge
        ),
        page.element("p", cohort, css="aside"),
        _key_figures(findings),
        *(page.callout(text, tone="caution") for text in confounding_statements(findings)),
        page.definitions({question: text for question, text in points.items() if text}),
    )


def _key_figures(findings: Findings) -> Markup:
    model = findings.featured
    figures = {
        f"accuracy of {model.name}": percent(model.mean("accuracy"), 0),
        "its 95% interval": span(*findings.interval(model)),
        "majority baseline": percent(majority_accuracy(findings.dataset.codes), 0),
        "features in the model": f"{model.genes:,}",
    }
    tiles = (page.element("div", strong(value), label) for label, value in figures.items())
    return page.element("div", *tiles, css="tiles")


def _accuracy(findings: Findings) -> Markup:
    model = findings.featured
    subjects = findings.groups.max() + 1
    grouped = subjects < len(findings.dataset.codes)
    return page.join(
        code(model.name),
        " gave the right class to ",
        strong(percent(model.mean("accuracy"), 0)),
        " of samples that it was not trained on; always naming the largest class gives "
        f"{percent(majority_accuracy(findings.dataset.codes), 0)}. With "
        f"{counted(subjects, 'independent group' if grouped else 'sample')}, the true rate on "
        f"samples like these could be about {span(*findings.interval(model))}.",
    )


def _chance(findings: Findings) -> Markup:
    model = findings.featured
    low, high = findings.interval(model, balanced=True)
    own = (
        f"Counting each class equally, it scores {percent(model.mean('balanced_accuracy'), 0)} "
        f"({span(low, high)}), {'clear of' if low > findings.chance else 'not clearly above'} "
        f"the {percent(findings.chance, 0)} of guessing. "
    )
    test = permutation_test(findings)
    if test is None:
        return page.join(own, "No permutation test was run.")
    p = number(test["p_value"])
    finding = "finds a link" if p <= SIGNIFICANCE else "finds no clear link"
    return page.join(
        own,
        "A test of ",
        code(test["model"]),
        f" ({test['options']})" if test["options"] else "",
        f" against {counted(int(test['permutations']), 'shuffle')} of the labels "
        f"{finding if can_be_significant(test) else 'is too short to find a link'} between "
        "expression and class: ",
        strong("\N{NO-BREAK SPACE}".join(["p", "=", p_value(p)])),
        ".",
    )


def _other_batches(findings: Findings) -> Markup:
    pooled = next((row for row in findings.featured.batches if row["batch"] == ALL_BATCHES), None)
    if pooled is None or not pooled["balanced_accuracy"]:
        return Markup()
    return page.join(
        "On batches that it was not trained on, its balanced accuracy is ",
        strong(percent(number(pooled["balanced_accuracy"]), 0)),
        f". {pooled['note']}",
    )


def _other_cohorts(findings: Findings) -> Markup:
    sentences = []
    for row in findings.validation:
        if row["model"] == findings.featured.name:
            rate, low, high = estimate(row, "balanced_accuracy")
            doubt = "" if low > findings.chance else ", not clearly above guessing"
            sentences += [
                f"On {row['validated_on']}, its balanced accuracy is ",
                strong(percent(rate, 0)),
                f" ({span(low, high)}){doubt}. ",
            ]
    return page.join(*sentences)


def _choice(findings: Findings) -> Markup:
    model = findings.featured
    path = findings.path("models", model)
    file = page.link(code(path), quote(path))
    if verdict(findings) is Verdict.NOT_SHOWN:
        return page.join(
            "None yet. Picking the top scorer of the comparison is optimistic, as its lead may be "
            "luck. The model described here is saved as ",
            file,
            ".",
        )
    if findings.recommends:
        return page.join(
            "Use ",
            file,
            f". {_chosen(model)}It chooses its settings without seeing the test samples, so its "
            "figure is fair, while the top scorer of a comparison is partly lucky.",
        )
    if len(findings.models) == 1:
        return page.join("The one model in this run is saved as ", file, ".")
    return page.join(
        "This run recommends none: picking the top scorer of the comparison is optimistic, as "
        "part of its lead is luck. Add ",
        code("auto"),
        " to ",
        code("models"),
        " for a choice with a fair figure. The first model listed is shown here, saved as ",
        file,
        ".",
    )


def _chosen(model: ModelResult) -> str:
    return f"It is {model.choice}. " if model.choice else ""


def _guarantee(findings: Findings) -> str:
    model = findings.featured
    if model.guarantee in CHANGES:
        change = CHANGES[model.guarantee]
        promise = f"A sample's predicted class is guaranteed to stay the same if {change}."
    else:
        promise = "It has no exact guarantee for the values as they stand in your file."
    if findings.dataset.frozen:
        promise += " Here the values are RMA's summaries, not the intensities in a CEL file."
    if (own := invariance_of(model.id)) in CHANGES and own != model.guarantee:
        promise += f" Only after preprocessing does it ignore {WITHSTANDS[own]} exactly."
    if model.stress:
        scores = [number(row["balanced_accuracy"]) for row in model.stress]
        if loss := math.ceil(100 * (scores[0] - min(scores)) - 1e-9):
            promise += (
                f" The stress test cost it up to {counted(loss, 'point')} of balanced accuracy."
            )
        else:
            promise += " No distortion in the stress test lowered its balanced accuracy."
    return promise


def predict_command(findings: Findings) -> str:
    path = findings.path("models", findings.featured)
    return shlex.join(["invarix", "predict", path, "new_samples.tsv", "-o", "predictions.tsv"])
