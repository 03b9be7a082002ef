import numpy as np
import pandas as pd
import pytest

from generated_cohorts import cohort
from invarix.evaluation.confounding import confounding_rows
from invarix.preprocess.quality import Quality
from invarix.sources.load import design
from invarix.spec import DatasetSpec


def table(data):
    data = design(data, DatasetSpec("a", expression="a.tsv"))
    return pd.DataFrame(Quality.of(data).rows(data))


def flagged(rows):
    return rows["flags"][rows["flags"] != ""].to_dict()


def test_arrays_are_flagged_by_their_relative_log_expression():
    data, random = cohort(genes=1000), np.random.default_rng(0)
    assert flagged(table(data)) == {}
    X = data.matrix
    X[1] += 3
    X[2] = 8 + 3 * (X[2] - 8)
    X[3, :500] = random.permutation(X[3, :500])
    X[4], X[5, :7] = X[6] + random.normal(0, 0.1, 1000), np.nan
    rows = table(data)
    assert flagged(rows) == {
        **{1: "unusual level", 2: "unusual spread", 3: "outlier"},
        **dict.fromkeys((4, 6), "near-copy"),
    }
    values = pd.DataFrame(X)
    relative = (values - values.median()).quantile([0.25, 0.5, 0.75], axis=1)
    np.testing.assert_allclose(rows.rle_median, relative.loc[0.5], atol=1e-6)
    np.testing.assert_allclose(rows.rle_iqr, relative.loc[0.75] - relative.loc[0.25], atol=1e-6)
    np.testing.assert_allclose(rows.correlation, values.corrwith(values.median(), 1), atol=1e-6)
    assert (rows.near_copies[4], rows.missing[5]) == ("a6", 7)


@pytest.mark.parametrize("kept", [0.001, 0])
def test_a_failed_library_is_flagged(kept):
    data = cohort(genes=1000, scale="counts", normalise="upper-quartile")
    data.matrix[5] = np.random.default_rng(0).binomial(data.matrix[5].astype(int), kept)
    rows = table(data)
    assert flagged(rows) == {5: "low depth; few genes detected; outlier"}
    assert list(rows.depth) == list(data.matrix.sum(axis=1))
    assert list(rows.genes_detected) == list(np.count_nonzero(data.matrix, axis=1))


def test_a_check_that_tracks_the_class_is_named_and_confounds_nothing():
    data = cohort(genes=1000)
    data.matrix[data.codes == 1] += 0.5
    rows = confounding_rows(data, Quality.of(data), 0)
    found = [(r["field"], r["balanced_accuracy"]) for r in rows if r["tracks_class"] == "yes"]
    assert found == [("rle_median", 1)]
    assert {row["confounded"] for row in rows} == {"no"}
