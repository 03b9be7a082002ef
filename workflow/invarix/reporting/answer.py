"""The answer for one dataset, in plain sentences."""

import shlex
from collections import Counter
from urllib.parse import quote

from markupsafe import Markup

from invarix.evaluation.metrics import majority_accuracy
from invarix.reporting import page
from invarix.reporting.findings import Findings, Rows, number
from invarix.reporting.page import code, percent, strong
from invarix.reporting.wording import CHANGES, counted, listed, p_value, span

SIGNIFICANCE = 0.05


def anchor(findings: Findings) -> str:
    return f"dataset-{findings.folder}"


def verdict(findings: Findings) -> Markup:
    """Good only if the featured model's own interval and the permutation test, if any, agree."""
    above = findings.interval(findings.featured, balanced=True)[0] > findings.chance
    test = _permutation_test(findings)
    signs = [above, *([number(test["p_value"]) <= SIGNIFICANCE] if test else [])]
    if not any(signs):
        return page.badge("Not shown to beat chance", "caution")
    if _confounded(findings):
        return page.badge("Confounded with batch", "caution")
    if all(signs):
        return page.badge("Better than chance", "good")
    return page.badge("Weak evidence", "caution")


def answer_card(findings: Findings) -> Markup:
    dataset = findings.dataset
    sizes = Counter(dataset.samples["label"])
    cohort = (
        f"{listed([f'{name} ({sizes[name]:,})' for name in dataset.classes])}: "
        f"{counted(len(dataset.matrix), 'sample')}, {counted(len(dataset.features), 'feature')}"
    )
    points = {
        "How accurate?": _accuracy(findings),
        "Better than chance?": _chance(findings),
        "In another cohort?": _other_cohorts(findings),
        "Which model?": _choice(findings),
        "What can it withstand?": _guarantee(findings),
    }
    return page.element(
        "article",
        page.element("h3", page.link(dataset.name, f"#{anchor(findings)}"), " ", verdict(findings)),
        page.element("p", cohort, css="aside"),
        _key_figures(findings),
        *(page.callout(row["statement"], tone="caution") for row in _confounded(findings)),
        page.definitions({question: text for question, text in points.items() if text}),
    )


def _permutation_test(findings: Findings) -> dict[str, str] | None:
    """Of the featured model, or else the first listed: never the smallest p-value."""
    own = findings.featured.id
    return min(findings.permutation, key=lambda row: row["model"] != own, default=None)


def _confounded(findings: Findings) -> Rows:
    return [row for row in findings.confounding if row["confounded"] == "yes"]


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
    test = _permutation_test(findings)
    if test is None:
        return page.join(own, "No permutation test was run.")
    p = number(test["p_value"])
    return page.join(
        own,
        "A test of ",
        code(test["model"]),
        f" against {counted(int(test['permutations']), 'shuffle')} of the labels finds "
        f"{'a' if p <= SIGNIFICANCE else 'no clear'} link between expression and class (",
        strong(f"p = {p_value(p)}"),
        ").",
    )


def _other_cohorts(findings: Findings) -> Markup:
    rows = [row for row in findings.validation if row["model"] == findings.featured.name]
    results = [
        page.join(
            strong(percent(number(row["balanced_accuracy"]), 0)),
            f" ({span(*(number(row[f'balanced_accuracy_{end}']) for end in ('low', 'high')))})"
            f" on {row['validated_on']}",
        )
        for row in rows
        if row["balanced_accuracy"]
    ]
    if not results:
        return Markup()
    return page.join("Its balanced accuracy is ", page.join(*results, separator="; "), ".")


def _choice(findings: Findings) -> Markup:
    model = findings.featured
    path = findings.path("models", model)
    file = page.link(code(path), quote(path))
    if findings.recommends:
        return page.join(
            "Use ",
            file,
            ", beside this report. It chooses its settings without seeing the test samples, so "
            "its figure is fair; the best-looking row of a comparison is partly luck.",
        )
    if len(findings.models) == 1:
        return page.join("The one model in this run is saved as ", file, ", beside this report.")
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


def _guarantee(findings: Findings) -> str:
    model = findings.featured
    if model.guarantee in CHANGES:
        change = CHANGES[model.guarantee]
        promise = f"A sample's predicted class is guaranteed to stay the same if {change}."
    else:
        promise = "It has no exact guarantee for the values as they stand in your file."
    if model.stress:
        scores = [number(row["balanced_accuracy"]) for row in model.stress]
        undistorted, worst = percent(scores[0], 0), percent(min(scores), 0)
        change = (
            f"never fell below {worst}"
            if worst == undistorted
            else f"fell from {undistorted} to {worst} at worst"
        )
        promise += f" Across the whole stress test, its balanced accuracy {change}."
    return promise


def predict_command(findings: Findings) -> str:
    path = findings.path("models", findings.featured)
    return shlex.join(["invarix", "predict", path, "new_samples.tsv", "-o", "predictions.tsv"])
