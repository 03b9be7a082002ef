import re

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn.utils.estimator_checks import check_estimator

from generated_cohorts import cohort, save_model, table_of
from invarix import AutoClassifier, load_model, read_dataset
from invarix.errors import InputError


@pytest.fixture(scope="module")
def fitted():
    data = cohort(samples=40)
    return AutoClassifier().fit(data.to_frame(), data.labels)


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    check_estimator(AutoClassifier())


def test_the_page_of_the_manual_runs(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own, new = cohort(scale="linear"), cohort("new", seed=1, scale="linear")
    table_of(own).to_csv("expression.csv")
    table_of(new).to_csv("new.csv")
    pd.DataFrame({"sample": own.samples, "diagnosis": own.labels}).to_csv(
        "samples.csv", index=False
    )
    page, names = (repository / "docs/python.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert np.mean(names["calls"] == names["y"][50:]) > 0.7
    assert np.mean(names["own_calls"] == new.labels) > 0.9
    assert names["accuracy"] > 0.75
    assert names["same_calls"].tolist() == names["local"].predict(names["X_lab"]).tolist()


def test_genes_are_matched_by_name_in_any_container(fitted):
    new = cohort("b", seed=1)
    frame = new.to_frame()
    scores = fitted.decision_function(frame)
    reordered = frame.iloc[:, ::-1].assign(other=1.0)
    for given in (reordered, AnnData(reordered), reordered.convert_dtypes(), new):
        np.testing.assert_array_equal(fitted.decision_function(given), scores)
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_array_equal(fitted.decision_function(new.matrix), scores)
    with pytest.warns(UserWarning, match="lacks 1 of .* of its weight"):
        fitted.predict(frame.drop(columns="g9"))
    with pytest.raises(InputError, match="lacks"):
        fitted.predict(frame.add_prefix("other "))
    data = cohort(samples=40)
    for X in (AnnData(data.to_frame()), data):
        np.testing.assert_array_equal(
            AutoClassifier().fit(X, data.labels).decision_function(new), scores
        )


def test_an_estimator_always_calls(fitted):
    zeros = 0 * cohort().to_frame()
    assert set(fitted.predict(zeros)) <= set(fitted.classes_)
    np.testing.assert_allclose(fitted.predict_proba(zeros).sum(axis=1), 1)


@pytest.mark.parametrize("names", [[10, 2], [10, 2, 33]])
def test_classes_keep_their_type_and_order_through_adapting_and_saving(names, tmp_path, predict):
    data, new = (cohort(seed=seed, samples=36, classes=len(names)) for seed in (0, 1))
    y = np.array(names)[data.codes]
    model = AutoClassifier().fit(data.matrix, y, studies=np.arange(36) // 18)
    before = model.predict_proba(new.matrix)
    local = model.adapt(new.matrix, [*y[:6], *[np.nan] * 30])
    assert "6 labelled and 30 unlabelled" in local.adaptation_[0]
    np.testing.assert_array_equal(model.predict_proba(new.matrix), before)
    assert np.mean(local.classes_[local.predict_proba(new.matrix).argmax(axis=1)] == y) > 0.85

    local.save(tmp_path / "local.json")
    calls = local.predict(new.matrix)
    assert load_model(tmp_path / "local.json").predict(new.matrix).tolist() == list(map(str, calls))
    table = table_of(new).rename(index=lambda gene: gene.replace("g", "x"))
    assert predict(tmp_path / "local.json", table)["predicted"].tolist() == calls.tolist()


def test_any_model_of_a_run_loads_and_needs_names(tmp_path):
    data = cohort(scale="counts", normalise="cpm")
    scores = save_model(tmp_path / "model.json", data, "svm-l1-none")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.decision_function(data.to_frame().iloc[:, ::-1]), scores)
    with pytest.raises(InputError, match="no gene names"):
        loaded.predict(data.matrix)


def test_files_are_read_with_or_without_labels(tmp_path):
    data, table, sheet = cohort(), tmp_path / "values.csv", tmp_path / "sheet.csv"
    table_of(data).to_csv(table)
    pd.DataFrame(data.sample_table).to_csv(sheet, index=False)
    assert read_dataset(table, sheet, label="label", scale="log2").labels == data.labels
    pd.testing.assert_frame_equal(read_dataset(table).to_frame(), data.to_frame())
    with pytest.raises(InputError, match="Did you mean 'label'"):
        read_dataset(table, sheet, lable="label", scale="log2")


@pytest.mark.parametrize(
    "keys", [{}, {"positive": "class 0", "operating_point": {"sensitivity": 0.9}}]
)
def test_it_fits_the_model_of_the_workflow(keys, tmp_path):
    data = cohort(samples=40, genes=6000, scale="counts", **keys)
    data.matrix[:, 100:3000] //= 200  # barely counted
    expected = save_model(tmp_path / "model.json", data, "auto")
    for X in (data,) if keys else (data, data.to_frame()):
        np.testing.assert_allclose(
            AutoClassifier().fit(X, data.labels).decision_function(X), expected
        )


def test_reads_are_left_to_the_workflow(tmp_path):
    with pytest.raises(InputError, match="invarix run"):
        read_dataset(reads=tmp_path, transcripts="t.fa", samples="s.csv")


def test_a_file_alone_may_have_its_genes_in_columns(tmp_path):
    genes = ["TP53", "GC", "BRCA1", "EGFR", "MYC", "ALB", "KIT"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (4, 7)), list("abcd"), genes)
    frame.to_csv(tmp_path / "wide.csv", index_label="sample")
    read = read_dataset(tmp_path / "wide.csv").to_frame()
    pd.testing.assert_frame_equal(read, frame, check_names=False)
