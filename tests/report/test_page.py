import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from invarix import __version__
from invarix.models.registry import FAMILIES, ModelSpec
from invarix.report import style
from invarix.report.chapter import chapter_facts
from invarix.report.page import render
from invarix.report.wording import describe_model
from report_examples import (
    Page,
    cohort,
    confounded,
    drawn_texts,
    findings,
    result,
    rich_report,
    trial,
    written,
)

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error:.*(layout|legend|xlim)", "ignore:Glyph"
)

SCRIPT = "<script>a()</script>"
ODD_LABELS = [SCRIPT, "_hidden", r"$\nonsense$ & 5$", "急性白血病", "سرطان"]


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    return rich_report(tmp_path_factory.mktemp("page"))


def test_users_text_stays_text_on_the_page_and_in_every_drawing(tmp_path):
    data = cohort(ODD_LABELS * 6, name=SCRIPT, batch=["_b", "$x^$"] * 15, sex=[SCRIPT] * 30)
    data = replace(data, notes=[f"`{SCRIPT}`"], citation=SCRIPT, inputs={SCRIPT: "ab" * 32})
    gene = {"gene": SCRIPT, "symbol": SCRIPT, "class": SCRIPT, "weight": 1}
    batch = {"batch": SCRIPT, "samples": 9, "tested": 0, "accuracy": "", "balanced_accuracy": ""}
    model = result(
        data,
        "auto",
        name="_my $model$ <b>",
        signature=[gene | {"selection_frequency": 0.5}],
        misclassified=[{"sample": SCRIPT, "label": SCRIPT, "predicted": SCRIPT}],
        batches=[batch | {"note": SCRIPT}],
    )
    models = model, result(data, "fisher")
    found = findings(
        data,
        *models,
        confounding=[confounded(SCRIPT)[0] | {"field": SCRIPT}],
        quality=[{"sample": SCRIPT, "flags": SCRIPT}],
        trials=[trial(data, *models, note=SCRIPT)],
    )
    shown = written(tmp_path, found, replace(found, folder="again"))

    assert not {"script", "b", "link", "iframe"} & set(shown.tags)
    assert all(label in shown.text for label in ODD_LABELS)
    ours = ("#", "cohort/", "again/", "summary.tsv", "validation.tsv")
    assert all(address.startswith(ours) for address in shown.addresses)
    assert "_my $model$ <b>" in shown.drawings["models"]
    assert {"_b", "$x^$"} <= set(shown.drawings["pca-origin"])
    for name in ("roc", "distributions", "pca"):
        assert set(ODD_LABELS) <= set(shown.drawings[name])
    assert set(ODD_LABELS[1:]) <= set(shown.drawings["confusion"])


def test_the_page_shows_all_the_evidence_after_the_answer(rich):
    shown = Page(rich.read_text("utf-8"))
    in_order = [
        "tuberculosis Better than chance",
        "London 80% (",
        "South Africa 100% (",
        "Sensitivity 89% (",
        "GSM2886089",
        "Brier score",
        "Does it work on India?",
        "After adapting",
        "svm-l2-monotone 81% (",
        "\N{MINUS SIGN}8 (",
        "svm-l2-affine 90% 50% 65% 199 0.005",
        "CST3 g7",
        "London active tuberculosis 10 median 29 (20 to 38) f (n = 4) and m (n = 6)",
        "India active tuberculosis 10",
        "Left out a row, as in exclude.",
        f"in invarix {__version__}",
        "leaving out each of the 2 studies (London and South Africa)",
        "after adapting its threshold on 6 labelled samples",
        "ab" * 32,
        "Class Samples Sensitivity Specificity PPV NPV AUC biopsy 8 88% (",
    ]
    position = 0
    for text in in_order:
        assert (position := shown.text.find(text, position)) >= 0, text
    counts = [text for text in shown.drawings["confusion-far"] if text.isdigit()]
    assert counts == ["7", "3", "2", "8"]
    assert {"London", "South Africa", "All"} <= set(shown.drawings["studies"])


def test_every_figure_and_anchor_that_is_linked_exists(rich):
    shown = Page(rich.read_text("utf-8"))
    assert {address[1:] for address in shown.addresses if address[0] == "#"} <= set(shown.ids)
    assert all((rich.parent / a).is_file() for a in shown.addresses if a.endswith(".svg"))
    assert "gene_count_study/report.html" in shown.addresses


def test_a_section_is_shown_only_where_it_applies(tmp_path):
    data = cohort(["a", "b"] * 8)
    nameless = [{"gene": "g7", "symbol": "", "class": "b", "weight": 1, "selection_frequency": 1}]
    text = written(tmp_path, findings(data, result(data, "auto", signature=nameless))).text
    absent = ("models compare", "hold in", "work on", "be chance", "were handled", "Studies")
    assert not [words for words in absent if words in text]
    assert "symbols: probes.tsv" in text


@pytest.mark.parametrize(("labels", "expected"), [("ab", "for a 0.25"), ("abc", "against a 0.25")])
def test_a_negative_weight_is_put_in_words(labels, expected):
    data = cohort(list(labels) * 8)
    gene = {"gene": "g7", "symbol": "", "class": "a", "weight": "-0.25", "selection_frequency": 1}
    facts = chapter_facts(findings(data, result(data, "auto", signature=[gene])))
    assert f"g7 {expected}" in Page(render("genes.html.j2", **facts)).text


def test_many_classes_models_batches_and_long_names_fit(tmp_path):
    labels = [f"{'a long description ' * 4}{at} {'of a class ' * 4}" for at in range(20)] * 30
    data = cohort(labels, batch=[str(at % 40) for at in range(600)])
    models = [result(data, f"knn-{k}", wrong=9 * k, repeats=1) for k in range(1, 13)]
    shown = written(tmp_path, findings(data, *models))
    assert {model.name for model in models} <= set(shown.drawings["models"])
    assert all(any(f" {at} " in text for text in shown.drawings["confusion"]) for at in range(20))
    assert (tmp_path / "report.html").stat().st_size < 1e6


@pytest.mark.parametrize("features", [1, 60])
def test_missing_and_constant_values_are_drawn_and_counted(features, tmp_path):
    data = cohort(["a", "b"] * 8, features=features)
    data.matrix[:, -1] = 5
    data.matrix[3, 0] = np.nan
    shown = written(tmp_path, findings(data, result(data, "fisher")))
    assert f"Missing: 1 value of {16 * features}." in shown.text
    assert not any("nan" in text for texts in shown.drawings.values() for text in texts)


def test_the_same_data_give_the_same_bytes(tmp_path):
    data = cohort(["a", "b"] * 250)
    pages = [tmp_path / name / "report.html" for name in ("first", "second")]
    for page in pages:
        written(page.parent, findings(data, result(data, "fisher")))
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_logarithmic_axes_have_plain_numbers():
    figure, axes = style.new_figure()
    axes.semilogx([0.01, 1000], [0, 1])
    assert {"0.01", "1,000"} <= set(drawn_texts(style.to_svg(figure)))


def test_control_characters_cannot_break_a_drawing():
    figure, axes = style.new_figure()
    axes.set_title(*style.labels(["a\x00b\nc"]).values())
    assert "a b c" in drawn_texts(style.to_svg(figure))


def test_every_model_is_described_in_words():
    examples = (ModelSpec(model, model) for family in FAMILIES for model in family.examples)
    assert all(" " in describe_model(model) for model in examples)


@pytest.mark.parametrize(
    ("module", "heavy"), [("page", {"matplotlib", "numpy"}), ("chapter", set())]
)
def test_the_jobs_load_no_library_that_they_can_do_without(module, heavy):
    script = f"import sys, invarix.report.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not (heavy | {"pandas", "scipy", "seaborn", "sklearn", "numba"}) & set(loaded)
