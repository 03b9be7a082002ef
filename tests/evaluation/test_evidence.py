from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from generated_cohorts import cohort
from invarix import InvariantSVC
from invarix.evaluation.batches import batch_rows, confounding_row
from invarix.evaluation.intervals import _areas, intervals
from invarix.evaluation.signature import misclassified_rows, signature_rows
from invarix.models.calibration import fit_slope, probabilities
from invarix.models.learner import Task
from invarix.models.predictors import LinearPredictor


@pytest.mark.parametrize("right", [20, 31, 40])
def test_the_accuracys_interval_is_jeffreys(right):
    codes = np.arange(40) % 2
    scores = (2.0 * codes - 1) * np.where(np.arange(40) < right, 1, -1)
    expected = stats.beta(right + 0.5, 40 - right + 0.5).ppf([0.025, 0.975])
    assert intervals(codes, scores, None, 0)["accuracy"] == pytest.approx(expected, abs=0.015)
    tripled = intervals(np.tile(codes, 3), np.tile(scores, 3), np.tile(np.arange(40), 3), 0)
    assert tripled["accuracy"] == pytest.approx(expected, abs=0.015)


def test_intervals_cover_the_true_rates():
    random, codes = np.random.default_rng(0), (np.arange(34) >= 9).astype(np.intp)
    truth = {"balanced_accuracy": stats.norm.cdf(1), "auc": stats.norm.cdf(np.sqrt(2))}
    found = [intervals(codes, random.normal(2 * codes - 1), None, seed) for seed in range(100)]
    for name, rate in truth.items():
        assert np.mean([one[name][0] <= rate <= one[name][1] for one in found]) >= 0.9


def test_the_weighted_auc_is_scikit_learns():
    random = np.random.default_rng(0)
    positive, scores = random.random(50) < 0.4, random.integers(0, 6, 50).astype(float)
    weights = random.exponential(size=(3, 50))
    expected = [roc_auc_score(positive, scores, sample_weight=row) for row in weights]
    np.testing.assert_allclose(_areas(weights, positive, scores), expected)


def test_calibration_is_a_logistic_fit_that_never_promises_certainty():
    random = np.random.default_rng(0)
    codes = random.integers(0, 2, 5000)
    scores = 1e4 * random.normal(codes - 0.5)
    peer = LogisticRegression(C=1e9, fit_intercept=False).fit(scores[:, None] / 1e4, codes)
    assert 1e4 * fit_slope(scores, codes, 5000) == pytest.approx(peer.coef_[0, 0], rel=0.01)
    assert fit_slope(-scores, codes, 5000) == 0
    faultless = 2.0 * codes[:18] - 1
    slope = fit_slope(np.tile(faultless, 10), np.tile(codes[:18], 10), 18)
    np.testing.assert_allclose(probabilities(faultless, slope).max(axis=1), 19 / 20)


def test_the_signature_lists_the_strongest_gene_first():
    data = cohort(symbols=[f"S{number}" for number in range(60)])
    predictor = LinearPredictor(np.array([4, 7]), np.array([[0.5, -2.0]]), np.zeros(1))
    rows = signature_rows(data, predictor, np.arange(60) / 100)
    assert [list(row.values()) for row in rows] == [
        ["g7", "S7", "class 0", -2.0, 0.07],
        ["g4", "S4", "class 1", 0.5, 0.04],
    ]
    several = replace(predictor, weights=np.array([[1.0, 0], [0, 0], [-3, 2]]))
    rows = signature_rows(cohort(classes=3), several, np.ones(60))
    expected = [("g4", "class 2"), ("g7", "class 2"), ("g4", "class 0")]
    assert [(row["gene"], row["class"]) for row in rows] == expected


def test_only_samples_that_are_never_right_are_listed():
    scores = np.array([1.0, 1, -1, -1, 1, -1, -1, 1])
    rows = misclassified_rows(cohort(samples=5), np.tile(np.arange(4), 2), scores)
    assert [list(row.values()) for row in rows] == [["a0", "class 0", "class 1", 2]]


def test_each_batch_is_classified_without_its_samples_or_their_subjects():
    data = cohort(samples=60, signal=0.3)
    batches, subjects = np.arange(60) // 20, np.arange(60) % 50
    task = Task.from_labels(data.matrix, data.codes, subjects)
    *rows, pooled = batch_rows(InvariantSVC(), task, list(map(str, batches)))
    for batch, row in enumerate(rows):
        test = batches == batch
        train = ~np.isin(subjects, subjects[test])
        svm = InvariantSVC().fit(data.matrix[train], data.codes[train])
        assert row["accuracy"] == svm.score(data.matrix[test], data.codes[test])
    assert pooled["accuracy"] == pytest.approx(np.mean([row["accuracy"] for row in rows]))


def test_a_class_that_only_one_batch_holds_is_not_passed_off_as_tested():
    data = cohort(classes=3)
    labels = data.labels
    batches = ["x" if code == 0 or row < 12 else "y" for row, code in enumerate(data.codes)]
    x, y, pooled = batch_rows(InvariantSVC(), Task.from_labels(data.matrix, labels), batches)
    assert (x["samples"], x["tested"], x["accuracy"]) == (16, 8, 1.0)
    assert "class 'class 0'" in x["note"]
    assert (y["tested"], y["note"]) == (8, "")
    assert "8 of 24" in pooled["note"]
    assert "No sample of class 'class 0' was tested" in pooled["note"]

    data = cohort()
    rows = batch_rows(InvariantSVC(), Task.from_labels(data.matrix, data.codes), ["x", "y"] * 12)
    assert all(row["tested"] == 0 and "accuracy" not in row for row in rows)


@pytest.mark.parametrize(
    ("batches", "verdict", "words"),
    [
        ("xy" * 12, "yes", "completely confounded"),
        ("xy" * 10 + "yxyx", "yes", "83% of the samples, against 50%"),
        ("xxyy" * 6, "no", "no sign"),
        ("x" * 24, "no", "one batch"),
    ],
)
def test_confounding_is_stated(batches, verdict, words):
    data = cohort()
    row = confounding_row(
        replace(data, sample_table=data.sample_table | {"batch": list(batches)}), 0
    )
    assert (row["confounded"], words in row["statement"]) == (verdict, True)
    if row["batches"] > 1:
        table = stats.contingency.crosstab(list(batches), data.codes).count
        assert row["cramers_v"] == pytest.approx(stats.contingency.association(table))
