"""The workflow as a Snakemake module of a larger one, as docs/module.md shows it."""

import re
import shutil

import pandas as pd
import pytest

from pipeline.project import REPOSITORY, SNAKEMAKE, jobs_in, run, write_cohort

pytestmark = pytest.mark.workflow

QUICK = {"models": ["knn-1"], "cross_validation": {"folds": 3, "repeats": 1}}


def snakemake(folder, *arguments, fails=False):
    return run([SNAKEMAKE, "--cores", "2", *arguments], folder, fails)


def features(results):
    return pd.read_csv(results / "summary.tsv", sep="\t")["features"].item()


def instance(name, config, prefix=None):
    return f"""
module {name}:
    snakefile: "{REPOSITORY}/workflow/Snakefile"
    config: {config!r}
    prefix: {prefix!r}

use rule * from {name} as {name}_*
"""


def test_the_manuals_example_follows_the_rule_that_makes_its_matrix(tmp_path):
    page = (REPOSITORY / "docs" / "module.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "Snakefile").write_text(example.replace('"auto"', '"knn-1"'))
    (tmp_path / "invarix").symlink_to(REPOSITORY)

    def run_with(genes):
        dataset = write_cohort(tmp_path, "a", genes=genes)
        (tmp_path / dataset["expression"]).rename(tmp_path / "raw.csv")
        (tmp_path / dataset["samples"]).rename(tmp_path / "samples.csv")
        snakemake(tmp_path)
        return features(tmp_path / "results")

    assert run_with(2000) == 2000
    assert "Nothing to be done" in snakemake(tmp_path)
    assert run_with(500) == 500


def test_instances_with_prefixes_run_side_by_side(tmp_path):
    config = QUICK | {"datasets": [write_cohort(tmp_path, "a", genes=30)]}
    (tmp_path / "two").mkdir()
    write_cohort(tmp_path / "two", "a", genes=50)  # a file under the prefix goes first
    (tmp_path / "Snakefile").write_text(
        "rule all:\n    input: expand('{p}/results/summary.tsv', p=['one', 'two']), 'b/summary.tsv'"
        + instance("one", config, "one")
        + instance("two", config, "two")
        + instance("bundled", QUICK | {"datasets": ["golub_train"], "results": "b"})
    )
    snakemake(tmp_path)
    folders = (tmp_path / "one" / "results", tmp_path / "two" / "results", tmp_path / "b")
    assert list(map(features, folders)) == [30, 50, 3051]
    assert not (tmp_path / "results").exists()

    shutil.copy(tmp_path / "a.csv", tmp_path / "two")
    jobs = jobs_in(snakemake(tmp_path, "--dry-run"))
    assert jobs["two_measure_dataset"] and all(rule.startswith("two_") for rule in jobs)


def test_instances_cannot_share_a_results_folder(tmp_path):
    (tmp_path / "Snakefile").write_text(instance("one", {"seed": 1}) + instance("two", {"seed": 2}))
    assert "Give each its own" in snakemake(tmp_path, "one_all", fails=True).splitlines()[-1]
