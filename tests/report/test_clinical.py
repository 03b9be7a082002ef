import json
from dataclasses import replace

import pytest

from invarix.evaluation.threshold import DETAILS
from report_examples import cohort, confounded, covariates, findings, panels, result, trial, written

LABELS = ["<b>ill", "well"] * 50


def at_sensitivity(subjects, worth, wrong_abroad=0):
    data = replace(cohort(LABELS), positive="<b>ill", operating_point={"sensitivity": 0.975})
    model = result(data, "auto", wrong=2)
    point = {"positive": "<b>ill", "subjects": subjects, "worth": worth, "needed": 39}
    model.held_out.fitted["details"] = {DETAILS: point}
    return findings(data, model, trials=[trial(cohort(LABELS, "India"), model, wrong=wrong_abroad)])


def with_panels(wrong, **facts):
    data = cohort(LABELS)
    model = result(data, "auto", 4)
    trials = [trial(cohort(LABELS, "India"), model)]
    return findings(data, model, panels=panels(data, wrong), trials=trials, **facts)


def in_the_terminal(folder):
    return " ".join(json.loads((folder / "cohort.json").read_text())["answer"])


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ((12, 12), "too small to promise that sensitivity: it takes 39 <b>ill subjects, and there"),
        ((50, 21.5), "there are 50, which count as 21 because"),
        ((50, 50, 40), "It clearly falls short on India."),
    ],
)
def test_doubts_about_the_asked_rate_reach_the_page_and_the_terminal(counts, said, tmp_path):
    page = written(tmp_path, at_sensitivity(*counts))
    assert said in page.text and "b" not in page.tags
    assert said in in_the_terminal(tmp_path)


def test_a_rate_that_is_promised_and_met_raises_no_doubt(tmp_path):
    text = written(tmp_path, at_sensitivity(50, 50)).text
    assert "set within each training set for a sensitivity of 97.5%" in text
    assert "too small" not in text and "falls short" not in text


def test_the_card_names_the_smallest_sound_panel(tmp_path):
    page = written(tmp_path, with_panels(wrong=(40, 5)))
    assert "not shown to be worse than no limit has 20 genes. It may cost up to" in page.text
    assert "worse: 20 genes" in in_the_terminal(tmp_path)
    assert "Panels of 5 and 20 genes" in page.text
    assert {"p5.json", "cohort/panels.tsv", "cohort/panels_validation.tsv"} <= set(page.addresses)
    assert {"5", "20", "Other cohorts"} <= set(page.drawings["panels"])
    assert "does worse than no limit" in written(tmp_path, with_panels(wrong=(40, 40))).text


def test_no_panel_is_recommended_from_confounded_data(tmp_path):
    text = written(tmp_path, with_panels(wrong=(4, 4), confounding=confounded())).text
    assert "How few genes?" not in text and "no evidence of a working test" in text


@pytest.mark.parametrize(("low", "answer"), [(0.05, "Yes"), (-0.05, "Not shown")])
def test_the_card_says_whether_expression_adds(low, answer, tmp_path):
    data = cohort(LABELS)
    found = findings(data, result(data, "auto", 10), covariates=covariates(data, low))
    text = written(tmp_path, found).text
    assert f"{answer}: adding expression to age takes balanced accuracy from 70% to 90%" in text
    assert "to age: balanced accuracy from 70% to 90% (p = 0.040)" in in_the_terminal(tmp_path)
    assert "age over 40 50 25 90%" in text
