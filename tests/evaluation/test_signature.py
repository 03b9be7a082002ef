from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from generated_cohorts import cohort
from invarix.dataset import Dataset
from invarix.evaluation.signature import (
    RANKING_COLUMNS,
    misclassified_rows,
    ranking_rows,
    signature_rows,
)
from invarix.models.predictors import LinearPredictor


def test_the_signature_lists_the_strongest_gene_first():
    data = cohort(symbols=[f"S{number}" for number in range(60)])
    predictor = LinearPredictor(np.array([4, 7]), np.array([[0.5, -2.0]]), np.zeros(1))
    rows = signature_rows(data, predictor, np.arange(60) / 100)
    assert list(map(list, rows)) == [
        ["g7", "S7", "class 0", -2.0, 0.07],
        ["g4", "S4", "class 1", 0.5, 0.04],
    ]
    several = replace(predictor, weights=np.array([[1.0, 0], [0, 0], [-3, 2]]))
    rows = signature_rows(cohort(classes=3), several, np.ones(60))
    expected = [("g4", "class 2"), ("g7", "class 2"), ("g4", "class 0")]
    assert [(gene, label) for gene, _, label, *_ in rows] == expected


def test_only_samples_that_are_never_right_are_listed():
    scores = np.array([1.0, 1, -1, -1, 1, -1, -1, 1])
    rows = misclassified_rows(cohort(samples=5), np.tile(np.arange(4), 2), scores)
    assert [list(row.values()) for row in rows] == [["a0", "class 0", "class 1", 2]]


def test_the_ranking_of_golubs_training_set_is_the_published_one(shared_data):
    (path,) = (shared_data / "mirror").rglob("data_set_ALL_AML_train.txt")
    table = pd.read_csv(path, sep="\t", index_col=False, quoting=3)
    samples = [str(number) for number in range(1, 39)]
    sheet = {"sample": samples, "label": ["ALL"] * 27 + ["AML"] * 11}
    data = Dataset.of(table[samples].to_numpy(float).T, list(table.iloc[:, 1]), sheet, "linear")
    rows = ranking_rows(data)
    assert len(rows) == 7129
    assert [(row[0], row[2], round(row[3], 4)) for row in rows if row[4] <= 3] == [
        ("U22376_cds2_s_at", "ALL", 1.3393),
        ("X59417_at", "ALL", 1.1246),
        ("U05259_rna1_at", "ALL", 1.1032),
        ("M55150_at", "AML", 1.4676),
        ("U50136_rna1_at", "AML", 1.4217),
        ("X95735_at", "AML", 1.4058),
    ]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_ranking_is_of_the_normalised_values_that_were_measured(classes):
    data = cohort(classes=classes, scale="counts", normalise="cpm")
    data.matrix[:5, 3] = data.matrix[1:, 4] = np.nan
    counts = pd.DataFrame(data.matrix, columns=data.features)
    values = np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
    ranking = pd.DataFrame(ranking_rows(data), columns=RANKING_COLUMNS)
    assert len(ranking) == (60 if classes == 2 else 180)
    for label, rows in ranking.groupby("class"):
        own, rest = (values[np.equal(data.labels, label) == side] for side in (True, False))
        expected = (own.mean() - rest.mean()) / (own.std() + rest.std())
        np.testing.assert_allclose(rows.snr, expected[rows.feature])
        np.testing.assert_array_equal(rows["rank"], rows.snr.rank(ascending=False))


def test_a_constant_feature_has_no_signal():
    data = cohort(samples=23)
    data.matrix[:, 9] = 0.1
    assert [row[3] for row in ranking_rows(data) if row[0] == "g9"] == [0]
