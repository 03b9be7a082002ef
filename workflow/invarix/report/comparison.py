"""The part of a dataset's section that compares the models by cross-validation."""

from markupsafe import Markup

from invarix.report import page
from invarix.report.findings import Findings, ModelResult
from invarix.report.page import percent
from invarix.report.wording import WITHSTANDS, counted, span


def comparison_blocks(findings: Findings, drawings: dict[str, str]) -> Markup:
    name, classes = findings.featured.name, findings.dataset.classes
    curves = (
        f"for recognising {classes[1]}" if len(classes) == 2 else "for each class against the rest"
    )
    return page.join(
        page.heading("How do the models compare?"),
        page.figure(
            drawings["models"],
            f"Accuracy on held-out samples in {counted(findings.repeats, 'repeat')} of "
            f"{findings.folds}-fold cross-validation. Each dot is one repeat and the bar is their "
            "mean. The repeats reuse the same samples, so their spread is not a confidence "
            "interval; the table gives one. Balanced accuracy counts each class equally.",
        ),
        page.table(
            [
                "Model",
                "Accuracy",
                "95% interval",
                "Balanced accuracy",
                "AUC",
                "Features",
                "Guaranteed to withstand",
            ],
            [_row(findings, model) for model in findings.ordered],
            "Models are not ranked here: the highest of many figures overstates how well that "
            "model will do. Features and guarantee are those of the saved model. The guarantee "
            "covers changes to a whole sample as it stands in your file, with preprocessing "
            "included, so it can be narrower than the model's name.",
            highlight=[0] if findings.recommends else [],
        ),
        page.heading(f"Which errors does {name} make?"),
        page.side_by_side(
            page.figure(
                drawings["roc"],
                f"ROC curves, averaged over repeats, {curves}. The nearer the top left corner, "
                "the better the scores separate the classes. The dashed line is guessing.",
            ),
            page.figure(
                drawings["confusion"],
                "Confusion matrix: the mean number of samples per repeat, shaded by their share "
                "of the true class. The diagonal holds the right calls.",
            ),
        ),
    )


def _row(findings: Findings, model: ModelResult) -> list[object]:
    return [
        page.code(model.name),
        percent(model.mean("accuracy")),
        span(*findings.interval(model)),
        percent(model.mean("balanced_accuracy")),
        f"{model.mean('auc'):.3f}",
        model.genes,
        WITHSTANDS[model.guarantee],
    ]
