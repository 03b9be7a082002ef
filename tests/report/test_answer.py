from dataclasses import replace

import pytest

from invarix.report.chapter import chapter_texts
from report_examples import Page, as_read, cohort, findings, permutation, result

DATA = cohort(["a", "b"] * 20 + ["a"] * 10)


def card(*models, **tables):
    return Page(chapter_texts(findings(DATA, *models, **tables), ["card.html"])[0])


def test_auto_is_recommended_although_another_model_looks_better():
    shown = card(result(DATA, "svm-l2-none"), result(DATA, "auto", wrong=10))
    assert "right class to 80% of" in shown.text
    assert "largest class gives 60%" in shown.text
    assert "Use cohort/models/auto.json" in shown.text
    assert "svm-l2-none" not in shown.text


def test_without_auto_the_first_model_is_shown_and_picking_the_best_is_called_optimistic():
    models = result(DATA, "majority", 20), result(DATA, "fisher", 10), result(DATA, "knn-3")
    shown = card(*models)
    assert "optimistic" in shown.text
    assert "cohort/models/fisher.json" in shown.addresses
    assert "Use " not in shown.text


def test_more_repeats_do_not_narrow_the_interval():
    # Wilson's interval for 40 of 50 is 0.670 to 0.888.
    for repeats in (1, 50):
        low, high = findings(DATA).interval(result(DATA, "auto", 10, repeats))
        assert low < 0.67 < 0.89 < high


@pytest.mark.parametrize(
    ("wrong", "p", "confounded", "expected"),
    [
        (5, 0.005, "no", "Better than chance"),
        (5, None, "no", "Better than chance"),
        (5, 0.3, "no", "Weak evidence"),
        (24, 0.005, "no", "Weak evidence"),
        (24, 0.3, "no", "Not shown to beat chance"),
        (24, None, "no", "Not shown to beat chance"),
        (5, 0.005, "yes", "Confounded with batch"),
    ],
)
def test_the_verdict_needs_all_of_the_evidence(wrong, p, confounded, expected):
    tables = {
        "permutation": permutation(p) if p else [],
        "confounding": as_read(
            {
                "confounded": confounded,
                "kind": "batch",
                "field": "batch",
                "statement": "Batch is class.",
            }
        ),
    }
    found = findings(DATA, result(DATA, "auto", wrong), **tables)
    assert found.verdict == expected
    assert ("Use cohort" in Page(*chapter_texts(found, ["card.html"])).text) == (
        "Not shown" not in expected
    )
    assert ("Batch is class." in Page(*chapter_texts(found, ["card.html"])).text) == (
        confounded == "yes"
    )


def test_too_few_shuffles_count_neither_way():
    short = [permutation(0.1)[0] | {"permutations": "9"}]
    shown = card(result(DATA, "auto"), permutation=short)
    assert "Better than chance " in shown.text and "too short" in shown.text


def test_the_p_value_names_its_model_and_is_not_the_smallest():
    tests = permutation(0.4, "fisher") + permutation(0.005, "knn-3")
    text = card(result(DATA, "auto"), permutation=tests).text
    assert "test of fisher" in text and "p = 0.40" in text and "0.005" not in text
    assert "p = 0.005" in card(result(DATA, "knn-3"), permutation=tests).text


def test_the_guarantee_is_the_saved_models_and_not_that_of_its_name():
    counts = replace(DATA, scale="counts", transform="log2")
    found = findings(counts, result(counts, "svm-l2-affine"))
    assert "no exact guarantee" in Page(*chapter_texts(found, ["card.html"])).text
    assert "keeps their order" in card(result(DATA, "auto")).text


def test_the_stress_tests_worst_loss_is_stated():
    assert "No distortion" in card(result(DATA, "auto", wrong=5)).text
    stress = as_read(*({"balanced_accuracy": rate} for rate in (0.9, 0.95, 0.7, 0.8)))
    assert "up to 20 points" in card(result(DATA, "auto", stress=stress)).text


def test_one_error_in_a_thousand_is_not_shown_as_perfect():
    large = cohort(["a", "b"] * 500)
    assert (
        "class to >99%"
        in Page(*chapter_texts(findings(large, result(large, "auto", 1)), ["card.html"])).text
    )
