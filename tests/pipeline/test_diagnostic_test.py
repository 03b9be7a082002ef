"""`operating_point`, `panels` and `covariates`, from the config to the report."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

from pipeline.project import INVARIX, Project, run
from report_examples import Page

pytestmark = pytest.mark.workflow


def table(path):
    return pd.read_csv(path, sep="\t")


def test_a_run_that_does_not_ask_gets_no_job(tmp_path):
    project = Project.create(tmp_path)
    usual = project.jobs()
    assert not {"panel_tables", "compare_covariates"} & set(usual)
    assert usual["cross_validate"] == 2
    asked = project.jobs("panels")
    assert (asked["cross_validate"], asked["panel_tables"]) == (5, 1)


def test_covariates_beside_the_genes_are_no_genes(tmp_path):
    project = Project.create(tmp_path, models=["majority", "auto"])
    wide = pd.read_csv(tmp_path / "a.csv", index_col=0).T
    wide.insert(20, "CRP", np.arange(24) % 2 * 9.5 + np.arange(24) / 10)
    wide.loc["a3", "CRP"] = np.nan
    wide["label"], wide["smoker"] = ["ill", "well"] * 12, ["yes", "No", "no"] * 8
    wide.to_csv(tmp_path / "wide.csv", index_label="sample")
    settings = {"expression": "wide.csv", "scale": "log2", "covariates": ["CRP", "smoker"]}
    project.config["datasets"] = [{"name": "a", **settings}]
    project.run("results/a/covariates.tsv")

    assert "CRP" not in set(table(project.results / "a/signatures/auto.tsv")["gene"])
    compared = table(project.results / "a/covariates.tsv").set_index("inputs")
    assert compared.loc["fields", "auc"] > 0.98
    assert compared.loc["both", "model"] == "auto"
    subgroups = table(project.results / "a/subgroups.tsv")
    assert subgroups.groupby("field")["samples"].sum().tolist() == [24, 24]


def test_the_manuals_screen_for_tuberculosis(tmp_path, repository, shared_data):
    manual = (repository / "docs" / "diagnostic-test.md").read_text("utf-8")
    project = Project(tmp_path, yaml.safe_load(manual.split("```yaml")[1].split("```")[0]))
    project.config["datasets"][-1]["validate_on"] = ["india"]  # one laboratory is quicker
    (tmp_path / "tb").symlink_to(shared_data / "transfer" / "tb_active_vs_latent")
    chapter = project.results / ".work/main/tb/chapter.json"  # the others would double the time
    project.run(chapter.relative_to(tmp_path))

    assert len(table(project.results / "tb/signatures/screen.tsv")) == 20
    rows = table(project.results / "tb/validation.tsv").set_index(["validated_on", "model"])
    assert len(rows) == 2 and rows[["sensitivity", "specificity"]].notna().all(axis=None)
    screen = rows.xs("screen", level="model")
    assert (screen["auc"] > 0.85).all() and screen["sensitivity"].mean() > 0.8

    tested = project.results / rows.loc[("india", "screen"), "model_file"]
    assert json.loads(tested.read_text())["predictor"]["details"]["operating_point"]["offsets"][0]
    run([INVARIX, "predict", tested, "tb/india_rnaseq.tsv.gz", "-o", "calls.tsv"], tmp_path)
    calls = table(tmp_path / "calls.tsv").set_index("sample")["predicted"]
    truth = table(tmp_path / "tb/india_rnaseq.samples.tsv").set_index("sample")["label"]
    found = (calls[truth.index[truth == "active"]] == "active").mean()
    assert found == pytest.approx(rows.loc[("india", "screen"), "sensitivity"])

    # Training's margin for unknown laboratories, if kept after adapting, calls everyone active.
    assert (rows["adapted_sensitivity"] > 0.8).all() and (rows["adapted_specificity"] > 0.3).all()
    brazil = "tb/brazil_rnaseq.tsv.gz"
    run([INVARIX, "adapt", tested, brazil, "--all-classes-present", "-o", "local.json"], tmp_path)
    run([INVARIX, "predict", "local.json", brazil, "-o", "brazil.tsv"], tmp_path)
    both = table(tmp_path / "brazil.tsv").merge(table(tmp_path / "tb/brazil_rnaseq.samples.tsv"))
    right = (both["predicted"] == both["label"]).groupby(both["label"]).mean()
    assert right["active"] > 0.9 and right["latent"] > 0.5

    text = Page(json.loads(chapter.read_text())["chapter"]).text
    methods = text.split("Methods, for a paper")[1]
    assert "for a sensitivity of 95%" in methods and "uses 20 genes" in methods
    assert "external validation on india" in methods
