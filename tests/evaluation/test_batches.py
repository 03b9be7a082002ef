from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from generated_cohorts import cohort
from invarix import InvariantSVC
from invarix.evaluation.confounding import confounding_rows
from invarix.evaluation.cross_validation import batch_rows
from invarix.models.learner import Task
from invarix.preprocess.quality import Quality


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
    data = replace(data, sample_table=data.sample_table | {"batch": list(batches)})
    row = confounding_rows(data, Quality.of(data), 0)[0]
    assert (row["confounded"], words in row["statement"]) == (verdict, True)
    if row["batches"] > 1:
        table = stats.contingency.crosstab(list(batches), data.codes).count
        assert row["cramers_v"] == pytest.approx(stats.contingency.association(table))
