"""The tables of a run against fitting each of its folds alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from invarix.models.registry import build_classifier
from pipeline.project import TABLES, Project, write_cohort

pytestmark = pytest.mark.workflow

MODELS = ("auto", "svm-l1-shift", "forest-120")


def create(folder):
    """Three classes of five patients, who each gave two samples."""
    project = Project.create(folder, MODELS, cross_validation={"folds": 10, "repeats": 2})
    dataset = write_cohort(folder, "a", labels=("x", "y", "z"), samples=30)
    sheet = pd.read_csv(folder / dataset["samples"])
    sheet.assign(patient=sheet.index % 15).to_csv(folder / dataset["samples"], index=False)
    project.config["datasets"] = [dataset | {"group": "patient"}]
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = create(tmp_path_factory.mktemp("results"))
    project.run(*TABLES)
    return project


def predictions(project, model):
    return pd.read_csv(project.results / "a" / "predictions" / f"{model}.tsv", sep="\t")


def test_all_models_see_the_same_folds_and_no_patient_is_divided(project):
    first, *others = (predictions(project, m)[["repeat", "fold", "sample"]] for m in MODELS)
    assert all(first.equals(other) for other in others)
    assert set(first["fold"]) == {1, 2, 3, 4, 5}
    patient = first["sample"].str[1:].astype(int) % 15
    assert (first.groupby(["repeat", patient])["fold"].nunique() == 1).all()


@pytest.mark.parametrize("model", MODELS[1:])
def test_scores_are_those_of_each_fold_fitted_alone(project, model):
    X = pd.read_csv(project.folder / "a.csv", index_col=0).T
    y = pd.read_csv(project.folder / "a-samples.csv", index_col=0)["class"]
    for _, fold in predictions(project, model).groupby(["repeat", "fold"]):
        test = fold["sample"]
        fitted = build_classifier({"model": model}).fit(X.drop(test), y.drop(test))
        expected = fitted.decision_function(X.loc[test])
        assert fold.filter(like="score_").to_numpy() == pytest.approx(expected, abs=1e-6)
        assert list(fold["predicted"]) == list(fitted.predict(X.loc[test]))


def test_summary_agrees_with_the_predictions(project):
    for row in pd.read_csv(project.results / "summary.tsv", sep="\t").itertuples():
        repeats = predictions(project, row.model).groupby("repeat")
        rates = pd.Series(
            metrics.balanced_accuracy_score(rows["label"], rows["predicted"]) for _, rows in repeats
        )
        assert (row.folds, row.samples, row.classes) == (10, 30, 3)
        assert row.balanced_accuracy == pytest.approx(rates.mean())
        assert row.balanced_accuracy_sd == pytest.approx(rates.std())
        assert row.majority_accuracy == pytest.approx(1 / 3)


def test_normalised_values_and_their_ranking(tmp_path):
    project = Project.create(tmp_path)
    counts = (2 ** pd.read_csv(tmp_path / "a.csv", index_col=0)).round().rename({"g0": '=a\t"b"'})
    counts.iloc[1, 1] = None
    counts.to_csv(tmp_path / "a.csv")
    project.config["datasets"][0] |= {"scale": "counts", "normalise": "cpm"}
    project.run("normalise", "rank_genes")

    expected = np.log2(counts / counts.sum() * 1e6 + 1)
    table = pd.read_csv(project.results / "a" / "normalised.tsv.gz", sep="\t", index_col=0)
    assert list(table.columns) == list(counts.columns)
    assert table.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12, nan_ok=True)
    assert table.index[0].startswith("'=a") and list(table.index[1:]) == list(counts.index[1:])
    ranking = pd.read_csv(project.results / "a" / "ranking.tsv", sep="\t", index_col="feature")
    ill, well = expected.loc["g2"].iloc[::2], expected.loc["g2"].iloc[1::2]
    snr = abs(ill.mean() - well.mean()) / (ill.std() + well.std())
    assert abs(ranking.loc["g2", "snr"]) == pytest.approx(snr)
    with np.load(project.results / ".work" / "main" / "a" / "measured.npz") as stored:
        assert stored["matrix"].shape == counts.shape[::-1]


def test_dividing_the_repeats_changes_no_byte(project, tmp_path):
    divided = create(tmp_path)
    divided.config["cross_validation"]["repeats_per_job"] = 1
    divided.run(*TABLES)
    assert divided.files() == project.files()
