"""`studies:`: cohorts of different platforms and scales, trained on together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from generated_cohorts import cohort
from invarix import InvariantSVC
from invarix.errors import InputError
from invarix.sources.studies import stacked
from pipeline.project import Project


def with_fields(data, **fields):
    return replace(data, sample_table=data.sample_table | fields)


def test_each_study_comes_on_log2_after_its_own_normalisation():
    array = cohort("a", 0, genes=200)
    counts = cohort("b", 1, genes=200, scale="counts", normalise="cpm")
    joined = stacked([array, counts.take_features(range(199, -1, -1))], "both")
    per_million = 1e6 * counts.matrix / counts.matrix.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(joined.matrix, np.vstack([array.matrix, np.log2(per_million + 1)]))
    assert joined.studies == ["a"] * 24 + ["b"] * 24


def test_probes_and_symbols_meet_as_genes():
    symbols = [f"Gene{number}" for number in range(200)]
    first, second = cohort("a", 0, genes=200), cohort("b", 1, genes=200)
    probes = {"feature": [f"p{number}" for number in range(400)], "symbol": symbols * 2}
    joined = stacked(
        [
            replace(first, feature_table={"feature": symbols}),
            replace(second, matrix=np.c_[second.matrix - 1, second.matrix], feature_table=probes),
        ],
        "both",
    )
    order = [symbols.index(gene) for gene in joined.features]
    np.testing.assert_array_equal(joined.matrix, np.r_[first.matrix, second.matrix][:, order])


def test_samples_keep_their_subjects_fields_and_distinct_names():
    numbers = [f"S{number}" for number in range(24)]
    first = with_fields(cohort("a", 0), sample=numbers, group=["P1", "P2"] * 12, age=["9"] * 24)
    second = with_fields(cohort("b", 1), sample=numbers, label=["CLASS 0", "class  1"] * 12)
    joined = stacked([first, second], "both")
    assert len(set(joined.samples)) == 48 and len(set(joined.groups)) == 26
    assert list(joined.codes) == [0, 1] * 24
    assert joined.fields["age"] == ["9"] * 24 + [""] * 24


def test_a_class_of_one_laboratory_is_refused():
    other = with_fields(cohort("b", 1), label=["class 0", "tumour"] * 12)
    with pytest.raises(InputError, match="only the study 'a' has the class 'class 1'"):
        stacked([cohort("a", 0), other], "both")


def test_a_sample_in_two_studies_is_refused():
    first, second = cohort("a", 0, genes=200), cohort("b", 1, genes=200)
    second.matrix[5] = 2 * first.matrix[3]
    with pytest.raises(InputError, match=r"cannot be separate studies.*'a3 = b5'"):
        stacked([first, second], "both")


@pytest.mark.workflow
def test_each_study_is_tested_by_a_model_of_the_others(tmp_path):
    project = Project.create(tmp_path, ["svm-l2-shift"], "abc")
    project.config["datasets"].append({"name": "all", "studies": list("abc")})
    project.run("results/all/studies.tsv")
    X = {name: pd.read_csv(tmp_path / f"{name}.csv", index_col=0).T for name in "abc"}
    y = np.tile([0, 1], 12)
    calls = pd.read_csv(project.results / "all/predictions/svm-l2-shift.tsv", sep="\t")
    rates = pd.read_csv(project.results / "all/studies.tsv", sep="\t", index_col="study")
    for fold, name in enumerate("abc", 1):
        others = pd.concat([X[other] for other in "abc" if other != name])
        svm = InvariantSVC(invariance="shift").fit(others, np.tile(y, 2))
        own = calls[calls.fold == fold]
        np.testing.assert_allclose(own.score, svm.decision_function(X[name]), atol=1e-5)
        expected = balanced_accuracy_score(y, svm.predict(X[name]))
        assert rates.balanced_accuracy[name] == pytest.approx(expected)


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"studies": ["a", "d"]}, "'d' under `studies`, which is none of the other datasets"),
        ({"validate_on": ["a"]}, "'a' under both `studies` and `validate_on`"),
        ({"scale": "log2"}, "`scale` belongs with each of those"),
    ],
)
def test_a_wrong_entry_stops_the_run_before_any_job(tmp_path, keys, message):
    project = Project.create(tmp_path, datasets="ab")
    project.config["datasets"].append({"name": "all", "studies": list("ab")} | keys)
    assert message in project.run("--dry-run", fails=True)
