"""The card that opens a chapter, and the lines for the terminal."""

from dataclasses import replace
from pathlib import Path

import pytest

from invarix.report.chapter import chapter_facts
from invarix.report.page import render
from report_examples import (
    Page,
    adapted,
    by_study,
    cohort,
    confounded,
    findings,
    permutation,
    result,
    trial,
)

DATA = cohort(["a", "b"] * 22 + ["a"] * 6)


def shown(template, *models, data=DATA, **tables):
    facts = chapter_facts(findings(data, *models, **tables))
    return Page(render(template, results=Path("out"), **facts))


def card(*models, **tables):
    return shown("card.html.j2", *models, **tables)


def answer(*models, **tables):
    return shown("answer.txt.j2", *models, **tables).text


def test_auto_is_recommended_although_another_model_looks_better():
    models = result(DATA, "svm-l2-none"), result(DATA, "auto", wrong=10)
    text = card(*models).text
    assert "auto was right 80% of the time; always naming the largest class gives 56%" in text
    assert "Use cohort/models/auto.json" in text
    assert "svm-l2-none" not in text
    assert "Model: out/cohort/models/auto.json" in answer(*models)


def test_without_auto_the_first_model_is_shown_and_picking_the_best_is_called_optimistic():
    page = card(result(DATA, "majority", 20), result(DATA, "fisher", 10), result(DATA, "knn-3"))
    assert "optimistic" in page.text
    assert "cohort/models/fisher.json" in page.addresses
    assert "Use " not in page.text


def test_sensitivity_and_specificity_are_those_of_the_positive_class():
    model = result(DATA, "auto", wrong=9)  # five of 28 a, and four of 22 b
    assert "(finding b)" in answer(model) and "sensitivity 82% (" in answer(model)
    model = result(data := replace(DATA, positive="a"), "auto", wrong=3)
    text = answer(model, data=data)
    assert "(finding a)" in text and "sensitivity 93% (" in text and "specificity 95% (" in text
    assert "sensitivity for a" in card(model, data=data).text


@pytest.mark.parametrize(
    ("wrong", "tables", "verdict"),
    [
        (5, {"permutation": permutation(0.005)}, "Better than chance"),
        (5, {}, "Better than chance"),
        (5, {"permutation": permutation(0.3, "auto")}, "Not shown to beat chance"),
        (24, {"permutation": permutation(0.005)}, "Not shown to beat chance"),
        (5, {"confounding": confounded()}, "Confounded"),
    ],
)
def test_only_a_model_that_is_shown_to_work_is_offered(wrong, tables, verdict):
    model, works = result(DATA, "auto", wrong), verdict == "Better than chance"
    text, genes = card(model, **tables).text, shown("genes.html.j2", model, **tables).text
    assert text.startswith(f"cohort {verdict} ")
    assert ("Use " in text) == ("invarix predict" in genes) == works
    assert ("Do not report" in genes) == ("Do not use" in answer(model, **tables)) != works
    assert ("Batch is class." in text) == ("plate" in genes) == (verdict == "Confounded")


def test_unknown_subjects_are_named_and_no_figure_is_called_fair():
    data = replace(DATA, ungrouped_subjects=True)
    unknown = [confounded("No field says which.")[0] | {"kind": "subjects", "field": "subjects"}]
    text = card(result(data, "auto"), data=data, confounding=unknown).text
    assert "No field says which." in text and "fair" not in text and "Use " not in text


def test_unequal_classes_lead_with_balanced_accuracy_and_a_missed_class_is_named():
    data = cohort(["rare"] * 20 + ["common"] * 380)
    model = result(data, "auto", wrong=12)  # 97% of all calls are right
    text = card(model, data=data).text
    assert "does not recognise rare" in text and "Use " not in text and "97%" not in text
    assert "balanced accuracy 70% (" in answer(model, data=data)
    assert "does not recognise rare" in answer(model, data=data)


def test_too_few_shuffles_count_neither_way():
    text = card(result(DATA, "auto"), permutation=permutation(0.1, "auto", 9)).text
    assert "Better than chance " in text and "too short" in text


def test_the_p_value_names_its_model_and_is_not_the_smallest():
    tests = permutation(0.4, "fisher") | permutation(0.005, "knn-3")
    text = card(result(DATA, "auto"), permutation=tests).text
    assert "test of fisher" in text and "p = 0.40" in text and "0.005" not in text
    assert "p = 0.005" in card(result(DATA, "knn-3"), permutation=tests).text


def test_a_validated_figure_links_the_file_that_was_tested():
    model, other = result(DATA, "auto"), cohort(["a", "b"] * 10, "far")
    assert "the model has" in card(model, trials=[trial(other, model)]).text
    refit = "cohort/validation/far/auto.json"
    trials = [trial(other, model, wrong=4, model_file=refit, **adapted(0.93))]
    page = card(model, trials=trials)
    assert "a refit on the shared genes has a balanced accuracy of 80%" in page.text
    assert "After adapting, it has 93%" in page.text
    assert {refit, adapted()["adapted_model_file"]} <= set(page.addresses)
    assert f"Tested: out/{refit}" in answer(model, trials=trials)


def test_several_studies_lead_with_those_left_out():
    data = cohort(["a", "b"] * 20, study=["x"] * 20 + ["y"] * 20)
    model = result(data, "auto", wrong=4, repeats=1)
    text = card(model, data=data, studies=by_study(data, model)).text
    assert "On studies that it was not trained on" in text and "from 80% to 100%" in text


def test_a_model_without_a_file_is_not_linked():
    model = result(DATA, "knn-3")
    page = card(replace(model, held_out=replace(model.held_out, fitted={})))
    assert "has no model file" in page.text and not page.addresses


def test_the_guarantee_is_the_saved_models_and_not_that_of_its_name():
    counts = replace(DATA, scale="counts", transform="log2")
    assert "no exact guarantee" in card(result(counts, "svm-l2-affine"), data=counts).text
    assert "keeps their order" in card(result(DATA, "auto")).text


def test_the_stress_tests_worst_loss_is_stated():
    assert "No distortion" in card(result(DATA, "auto", wrong=5)).text
    rates = {("shift", 0): 0.9, ("shift", 1): 0.8, ("gene-wise", 1): 0.7, ("gene-wise", 2): 0.95}
    stress = [{"noise": n, "strength": s, "balanced_accuracy": r} for (n, s), r in rates.items()]
    assert "up to 20 points (biased genes)" in card(result(DATA, "auto", stress=stress)).text


def test_one_error_in_a_thousand_is_not_shown_as_perfect():
    large = cohort(["a", "b"] * 500)
    assert "right >99% of" in card(result(large, "auto", 1), data=large).text
