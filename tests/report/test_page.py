import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from invarix import __version__
from invarix.models.registry import FAMILIES
from invarix.report import style
from invarix.report.chapter import write_chapter
from invarix.report.page import write_report
from invarix.report.wording import describe_model
from report_examples import Page, as_read, cohort, drawn_texts, findings, permutation, result

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error:.*(layout|legend|xlim)", "ignore:Glyph"
)

SCRIPT = "<script>a()</script>"
ODD_LABELS = [SCRIPT, "_hidden", r"$\nonsense$ & 5$", "急性白血病", "سرطان"]


def written(path, found, copies=1):
    write_chapter(found, path.parent / "figures", path.with_suffix(".json"))
    write_report(path, [path.with_suffix(".json")] * copies)
    return Page(path.read_text("utf-8"))


def test_users_text_stays_text_on_the_page_and_in_every_drawing(tmp_path):
    data = cohort(ODD_LABELS * 4, name=SCRIPT, batch=["_b", "$x^$"] * 10)
    data = replace(data, notes=[SCRIPT], citation=SCRIPT, inputs={SCRIPT: "ab" * 32})
    gene = {"gene": SCRIPT, "symbol": SCRIPT, "class": SCRIPT, "weight": 1}
    batch = {"batch": SCRIPT, "samples": 9, "tested": 0, "accuracy": "", "balanced_accuracy": ""}
    model = result(
        data,
        "auto",
        name="_my $model$ <b>",
        signature=as_read(gene | {"selection_frequency": 0.5}),
        misclassified=as_read({"sample": SCRIPT, "label": SCRIPT, "predicted": SCRIPT}),
        batches=as_read(batch | {"note": SCRIPT}),
    )
    confounding = as_read(
        {"confounded": "yes", "kind": "batch", "field": "batch", "statement": SCRIPT}
    )
    shown = written(tmp_path / "report.html", findings(data, model, confounding=confounding), 3)

    assert not {"script", "b", "link", "iframe"} & set(shown.tags)
    assert all(label in shown.text for label in ODD_LABELS)
    assert all(address.startswith(("#", "cohort/")) for address in shown.addresses)
    models, roc, confusion, _, _, distributions, pca = shown.drawings[:7]
    assert "_my $model$ <b>" in models
    assert {"_b", "$x^$"} <= set(pca)
    for texts in (roc, distributions, pca):
        assert set(ODD_LABELS) <= set(texts)
    assert set(ODD_LABELS[1:]) <= set(confusion)


def test_the_page_shows_all_the_evidence_after_the_answer(tmp_path):
    data = replace(cohort(["a", "b"] * 8), inputs={"x.tsv": "ab" * 32}, notes=["Dropped a row."])
    gene = {"gene": "g7", "symbol": "CST3", "class": "b", "weight": 0.25}
    missed = as_read({"sample": "s0", "label": "a", "predicted": "b"})
    batch = {"samples": 16, "tested": 16, "accuracy": 0.625, "balanced_accuracy": 0.6, "note": ""}
    auto = result(
        data,
        "auto",
        wrong=2,
        signature=as_read(gene | {"selection_frequency": 0.83}),
        misclassified=missed,
        batches=as_read({"batch": "(all)"} | batch),
    )
    rates = {
        rate + end: value
        for rate in ("accuracy", "balanced_accuracy", "auc")
        for end, value in {"": 0.8, "_low": 0.61, "_high": 0.93}.items()
    }
    other = {"validated_on": "far", "samples": 30, "shared_features": 50, "matched_by": "id"}
    validation = as_read({"model": "auto", "note": "", **other, **rates})
    found = findings(
        data, result(data, "fisher"), auto, permutation=permutation(0.015), validation=validation
    )
    shown = written(tmp_path / "report.html", found)
    in_order = [
        "not trained on, its balanced accuracy is 60%",
        "On far, its balanced accuracy is 80% (61\N{EN DASH}93%).",
        "auto 87.5%",
        "s0 a b 1 of 2",
        "auto 80.0% (61\N{EN DASH}93%)",
        "svm-l2-affine 90.0% 50.0% 65.0% 199 0.015",
        "All batches 16 16 62.5% 60.0%",
        "g7 CST3 +0.25 83%",
        "Dropped a row.",
        f"invarix {__version__}",
        "ab" * 32,
    ]
    positions = [shown.text.index(text) for text in in_order]
    assert positions == sorted(positions)
    confusion = shown.drawings[2]
    assert confusion[-8:] == ["7", "88%", "1", "12%", "1", "12%", "7", "88%"]


def test_many_classes_models_batches_and_long_names_fit(tmp_path):
    labels = [f"{'a long description ' * 4}{at} {'of a class ' * 4}" for at in range(20)] * 30
    data = cohort(labels, batch=[str(at % 40) for at in range(600)])
    models = [result(data, f"knn-{k}", wrong=9 * k, repeats=1) for k in range(1, 21)]
    shown = written(tmp_path / "report.html", findings(data, *models))
    assert {model.name for model in models} <= set(shown.drawings[0])
    assert all(any(f" {at} of" in text for text in shown.drawings[2]) for at in range(20))
    assert (tmp_path / "report.html").stat().st_size < 1e6


@pytest.mark.parametrize("features", [1, 60])
def test_missing_and_constant_values_are_drawn_and_counted(features, tmp_path):
    data = cohort(["a", "b"] * 8, features=features)
    data.matrix[:, -1] = 5
    data.matrix[3, 0] = np.nan
    shown = written(tmp_path / "report.html", findings(data, result(data, "fisher")))
    assert f"Missing: 1 value of {16 * features}. Sample s3" in shown.text
    assert not any("nan" in text for texts in shown.drawings for text in texts)


def test_the_same_data_give_the_same_bytes(tmp_path):
    data = cohort(["a", "b"] * 250)
    for name in ("first", "second"):
        written(tmp_path / name, findings(data, result(data, "fisher")))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_logarithmic_axes_have_plain_numbers():
    figure, axes = style.new_figure()
    axes.semilogx([0.01, 1000], [0, 1])
    assert {"0.01", "1,000"} <= set(drawn_texts(style.to_svg(figure)))


def test_control_characters_cannot_break_a_drawing():
    figure, axes = style.new_figure()
    axes.set_title(*style.labels(["a\x00b\nc"]).values())
    assert "a b c" in drawn_texts(style.to_svg(figure))


def test_every_model_is_described_in_words():
    assert all(" " in describe_model(model) for family in FAMILIES for model in family.examples)


def test_the_last_job_loads_no_heavy_library():
    script = "import sys, invarix.report.page; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "invarix.report.page" in loaded.split()
    assert not {"matplotlib", "numpy", "pandas", "sklearn", "numba"} & set(loaded.split())
