from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as reference

from generated_cohorts import cohort
from invarix.errors import InputError
from invarix.evaluation.metrics import Target
from invarix.evaluation.performance import Performance, paired_difference

CODES = (np.arange(40) < 12).astype(np.intp)
OWN_SHARES = Target(1, np.array([0.7, 0.3]))


def of_scores(scores, codes=CODES, target=OWN_SHARES):
    """Scores of unit variance about -1 and 1, with their true probabilities."""
    chance = special.expit(2 * scores + special.logit(target.shares[1]))
    return Performance(codes, scores[None], None, target, np.stack([1 - chance, chance], 1)[None])


@pytest.mark.parametrize("positive", [0, 1])
def test_rates_are_scikit_learns(positive):
    scores = np.random.default_rng(0).normal(2 * CODES - 1)
    tested = of_scores(scores, target=replace(OWN_SHARES, positive=positive))
    precision, recall, *_ = reference.precision_recall_fscore_support(CODES, scores >= 0)
    expected = {
        "sensitivity": recall[positive],
        "specificity": recall[1 - positive],
        "ppv": precision[positive],
        "npv": precision[1 - positive],
        "auc": reference.roc_auc_score(CODES, scores),
        "brier": reference.brier_score_loss(CODES, tested.probabilities[0, :, 1]),
    }
    assert {name: tested.rates()[name] for name in expected} == pytest.approx(expected)


def test_predictive_values_follow_the_prevalence():
    codes, rows = np.repeat([1, 0], 100), np.arange(200)
    scores = np.where((rows < 95) | (rows >= 190), 1.0, -1.0)
    rates = of_scores(scores, codes, Target(1, np.array([0.98, 0.02]))).rates()
    assert (rates["ppv"], rates["npv"]) == pytest.approx((19 / 117, 882 / 883))


def test_a_test_cohorts_intervals_cover_the_true_rates():
    random, right = np.random.default_rng(0), stats.norm.cdf(1)
    found = [of_scores(random.normal(2 * CODES - 1)).rates() for _ in range(400)]
    codes = (np.arange(100_000) < 30_000).astype(np.intp)
    truth = of_scores(random.normal(2 * codes - 1), codes).rates()
    assert truth["sensitivity"] == pytest.approx(right, abs=0.01)
    for name in (name for name in truth if f"{name}_low" in truth):
        held = [one[f"{name}_low"] <= truth[name] <= one[f"{name}_high"] for one in found]
        assert 0.93 <= np.mean(held) <= 0.99, name


def test_what_the_samples_do_not_define_is_left_undefined():
    only_cases = of_scores(np.array([1.0, 1, 1, -1]), np.ones(4, np.intp))
    defined = {name for name, rate in only_cases.rates().items() if not np.isnan(rate)}
    assert {name for name in defined if "_" not in name} == {"accuracy", "sensitivity"}
    assert only_cases.calibration_curve() == only_cases.decision_curve() == []
    assert np.isnan(of_scores(-np.ones(40)).rates()["ppv"])


def test_each_of_several_classes_is_taken_against_the_rest():
    random = np.random.default_rng(0)
    codes = np.arange(90) % 3
    scores = random.normal(size=(90, 3)) + np.eye(3)[codes] * [2, 1, -1]
    tested = Performance(codes, scores[None], None, Target(None, np.full(3, 1 / 3)))
    precision, recall, *_ = reference.precision_recall_fscore_support(codes, scores.argmax(axis=1))
    rows = tested.class_rows(list("abc"))
    assert [row["ppv"] for row in rows] == pytest.approx(precision)
    assert [row["sensitivity"] for row in rows] == pytest.approx(recall)
    assert rows[1]["auc"] == pytest.approx(reference.roc_auc_score(codes == 1, scores[:, 1]))
    assert tested.unrecognised() == [2]
    assert np.isnan(tested.rates()["sensitivity"])


def test_true_probabilities_lie_on_the_diagonal_and_beat_both_blanket_decisions():
    codes = np.arange(40_000) % 2
    scores = np.random.default_rng(0).normal(2 * codes - 1)
    tested = of_scores(scores, codes, Target(1, np.array([0.9, 0.1])))
    for row in tested.calibration_curve():
        assert row["observed"] == pytest.approx(row["predicted"], abs=0.04)
    curve = tested.decision_curve()
    assert all(row["model"] >= max(row["treat_all"], 0) - 0.005 for row in curve)
    at_prevalence = curve[9]  # where the probability's cut is the score's
    assert at_prevalence["treat_all"] == pytest.approx(0)
    assert at_prevalence["model"] == pytest.approx(0.1 * (2 * stats.norm.cdf(1) - 1), abs=0.003)


def test_the_paired_test_is_mcnemars_and_repeats_add_no_evidence():
    codes, rows = np.arange(1000) % 2, np.arange(1000)
    first = of_scores((2.0 * codes - 1) * np.where(rows < 40, -1, 1), codes)
    second = of_scores((2.0 * codes - 1) * np.where(rows >= 940, -1, 1), codes)
    lead = paired_difference(first, second)
    assert lead.value == pytest.approx(0.02)
    assert lead.p_value == pytest.approx(stats.chi2.sf((60 - 40) ** 2 / 100, 1), abs=0.002)
    repeated = (
        replace(one, scores=one.scores.repeat(10, axis=0), cross_validated=True)
        for one in (first, second)
    )
    assert paired_difference(*repeated).p_value > lead.p_value
    assert paired_difference(first, first).p_value == 1


@pytest.mark.parametrize(
    ("larger", "smaller", "positive"),
    [
        ("tumour", "Normal", "tumour"),
        ("BCR/ABL", "NEG", "BCR/ABL"),
        ("ER+", "ER-", "ER+"),
        ("1", "0", "1"),
        ("responder", "non-responder", "responder"),
        ("nodular", "diffuse", "diffuse"),
        ("ALL", "AML", "AML"),
    ],
)
def test_by_default_the_positive_class_is_no_control_or_else_the_smaller(larger, smaller, positive):
    data = cohort(samples=5)
    data = replace(data, sample_table=data.sample_table | {"label": [larger] * 3 + [smaller] * 2})
    assert data.classes[Target.of(data).positive] == positive


def test_the_other_classes_share_what_the_prevalence_leaves():
    target = Target.of(cohort(classes=3, positive="CLASS 1", prevalence=0.1))
    assert target.shares == pytest.approx([0.45, 0.1, 0.45])
    with pytest.raises(InputError, match="needs `positive:`"):
        Target.of(cohort(classes=3, prevalence=0.1))
    with pytest.raises(InputError, match="no class 'ill'"):
        Target.of(cohort(positive="ill"))
