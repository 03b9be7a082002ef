"""`operating_point`, `panels` and `covariates`, from the config to the report."""

import numpy as np
import pandas as pd
import pytest

from pipeline.project import Project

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
