from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.ensemble import RandomForestClassifier

from invarix.jobs.config import complete_config
from invarix.jobs.papers import runnable, unavailable
from invarix.sources.catalogue import resolve
from invarix.sources.kinds import local_inputs
from invarix.studies.transcriptome_contests import contests, signature_ranges, vc_dimensions
from invarix.studies.transcriptome_page import write_study
from invarix.tsv import read_tsv
from pipeline.project import Project, write_cohort
from report_examples import Page, cohort, held_out


def study_in(path):
    return complete_config(yaml.safe_load(path.read_text()))["transcriptome_study"]


def specs_of(study):
    return {spec.name: spec for spec in map(resolve, runnable(study))}


def long_table(column, by_model):
    wide = pd.DataFrame(by_model).rename_axis("dataset").reset_index()
    return wide.melt("dataset", var_name="model", value_name=column).dropna()


def test_wins_ties_and_losses_leave_out_missing_results():
    accuracy = {
        "svm-l2-none": [0.9, 0.8, 0.7, 0.6],
        "svm-l2-shift": [0.9, 0.7, 0.8, 0.5],
        "svm-l2-affine": [0.8, 0.8, 0.7, 0.5],
        "knn-3": [0.5, 0.6, 0.8, None],
    }
    found = {(c.model, c.against): c for c in contests(long_table("accuracy", accuracy))}
    assert {pair: (c.wins, c.ties, c.losses) for pair, c in found.items()} == {
        ("svm-l2-none", "knn-3"): (2, 0, 1),
        ("svm-l2-shift", "svm-l2-none"): (1, 1, 2),
        ("svm-l2-affine", "svm-l2-none"): (0, 2, 2),
        ("best invariant", "svm-l2-none"): (1, 2, 1),
    }
    neighbours = found["svm-l2-none", "knn-3"]
    assert neighbours.mean_difference == pytest.approx(0.5 / 3)
    assert neighbours.standard_error == pytest.approx(np.std([0.4, 0.2, -0.1], ddof=1) / 3**0.5)
    assert found["svm-l2-shift", "svm-l2-none"][-3:] == (0, 17, 10)


def test_signature_shares_use_each_datasets_own_features():
    sizes = long_table("features", {"svm-l1-none": [10, 20], "knn-3": [100, 1000]})
    (found,) = signature_ranges(sizes, pd.Series([100, 1000]))
    assert found[:5] == ("svm-l1-none", 10, 20, 2, 10)


def test_vc_dimensions():
    assert list(vc_dimensions(100).values()) == [101, 100, 100, 99, 13]
    for n in range(2, 200):
        bound = vc_dimensions(n)["monotone"]
        assert 2**bound <= n * (n - 1) < 2 ** (bound + 1)


def test_the_default_list_is_the_papers(repository):
    study = study_in(repository / "config" / "transcriptome_study.yaml")
    assert list(unavailable(study)) == ["d22"]
    assert list(specs_of(study)) == [f"d{number}" for number in range(1, 28) if number != 22]
    assert specs_of(study)["d23"].tissue is None


def test_the_published_protocol_has_normals_raw_counts_and_no_groups(repository):
    study = study_in(repository / "config" / "transcriptome_published.yaml")
    own = {"name": "own", "expression": "x", "samples": "y", "scale": "counts", "group": "who"}
    specs = specs_of(study | {"datasets": [*study["datasets"], own]})
    assert all(spec.group is None for spec in specs.values())
    assert specs["d23"].tissue == "all"
    assert specs["d23"].transform == specs["own"].transform == "none"


def test_the_local_config_names_every_two_class_cohort(repository, shared_data):
    specs = specs_of(study_in(repository / "config" / "transcriptome_local.yaml"))
    sheets = shared_data.glob("matrices/*/samples.tsv")
    two_class = {p.parent.name for p in sheets if pd.read_csv(p, sep="\t")["label"].nunique() == 2}
    assert set(specs) == two_class | {"golub_train", "bcr_abl"}
    for name in two_class:
        for path in local_inputs(specs[name]):
            assert (shared_data / path.relative_to("../shared/data")).is_file()


def test_the_page_names_the_cause_when_every_dataset_fails(tmp_path):
    write_study([], [("d1", "", "no <b>network</b>")], "default", tmp_path)
    assert "missing for d1" in (tmp_path / "report.html").read_text()
    assert "no &lt;b&gt;network" in (tmp_path / "report.html").read_text()


def test_the_page_sets_our_counts_beside_the_papers(tmp_path):
    def cohorts():
        for name, misses in {"a": (2, 1, 4), "b": (2, 2, 1)}.items():
            data = cohort(["x", "y"] * 10, name)
            models = zip(("svm-l1-none", "svm-l1-shift", "knn-3"), misses, strict=True)
            yield data, f"Note on {name}.", [held_out(data, *model) for model in models]

    write_study(cohorts(), [], "published", tmp_path)
    text = Page((tmp_path / "report.html").read_text()).text
    assert "equals or beats the standard one in 2 of 2 cases" in text
    assert "svm-l1-shift svm-l1-none 1 / 1 / 0 18 / 0 / 9 100% ± 19 67% +2.5 ± 2.5" in text
    assert "svm-l1-none knn-3 1 / 0 / 1 21 / 0 / 6" in text
    assert "knn-3 80.0 95.0" in text and "Note on b." in text


def test_the_page_warns_of_unknown_subjects(tmp_path):
    data = [replace(cohort(["x", "y"] * 10, n), ungrouped_subjects=n == "b") for n in "ab"]
    write_study([(own, "", [held_out(own, "knn-3")]) for own in data], [], "default", tmp_path)
    assert "figures for b are probably optimistic" in (tmp_path / "report.html").read_text()


@pytest.mark.workflow
def test_failures_are_named_and_retried_and_spare_the_other_results(tmp_path):
    project = Project.create(tmp_path, datasets=("a", "b"), mirror=str(tmp_path))
    project.config["transcriptome_study"] = {
        "protocol": "published",
        "datasets": [*project.config["datasets"], "d22", "d1"],
        "models": ["svm-l1-none", "knn-99"],
    }
    (tmp_path / "b.csv").unlink()
    project.run("transcriptome_study")
    folder = project.results / "transcriptome_study"
    failures = {(f["dataset"], f["model"]): f["cause"] for f in read_tsv(folder / "failures.tsv")}
    assert set(failures) == {("d22", ""), ("d1", ""), ("b", ""), ("a", "knn-99")}
    assert "b.csv" in failures["b", ""]
    (first,) = read_tsv(folder / "accuracy.tsv")
    assert (first["dataset"], first["model"], first["folds"]) == ("a", "svm-l1-none", "6")
    page = (folder / "report.html").read_text()
    assert "Results are missing for d22, a, b and d1" in page and "inflates" in page

    write_cohort(tmp_path, "b", seed=1)
    project.config["transcriptome_study"]["datasets"].remove("d1")
    project.run("transcriptome_study")
    again, mended = read_tsv(folder / "accuracy.tsv")
    assert again == first and mended["dataset"] == "b"


@pytest.mark.workflow
def test_forests_share_their_trees_and_are_scikit_learns(tmp_path):
    project = Project.create(tmp_path, models=["forest-130"])
    project.run("evaluate")
    X = pd.read_csv(tmp_path / "a.csv", index_col=0).T
    calls = pd.read_csv(
        project.results / "a/predictions/forest-130.tsv", sep="\t", index_col="sample"
    )
    calls = calls[calls["repeat"] == 2].loc[X.index]
    test = calls["fold"] == 3
    peer = RandomForestClassifier(130, random_state=0).fit(X[~test], calls["label"][~test])
    expected = 2 * peer.predict_proba(X[test])[:, 1] - 1
    np.testing.assert_allclose(calls["score"][test], expected, atol=1e-9)

    project.config["models"].append("forest-100")
    jobs = project.jobs("evaluate")
    assert (jobs["grow_trees"], jobs["cross_validate"]) == (0, 1)
