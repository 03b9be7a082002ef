import json

import pandas as pd
import pytest

from invarix.report.wording import WITHSTANDS
from pipeline.project import Project, write_cohort
from report_examples import Page

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    models = ["weighted-voting", {"model": "knn-1", "name": "my <b> model"}]
    project = Project.create(tmp_path_factory.mktemp("report"), models, datasets=("a", "b"))
    project.config["permutation_test"] = {"permutations": 19, "models": ["knn-1"]}
    first = project.config["datasets"][0]
    first |= {"name": "first cohort", "batch": "batch", "validate_on": ["b"]}
    sheet = pd.read_csv(project.folder / first["samples"])
    sheet.assign(batch=sheet.index // 8).to_csv(project.folder / first["samples"], index=False)
    project.run()
    return project


def test_the_page_agrees_with_the_result_files(project):
    shown = Page((project.results / "report.html").read_text("utf-8"))
    for row in pd.read_csv(project.results / "summary.tsv", sep="\t").itertuples():
        assert f"{row.model} {row.accuracy:.1%}" in shown.text
        assert f"{row.balanced_accuracy:.1%} {row.auc:.3f}" in shown.text
    for row in pd.read_csv(project.results / "validation.tsv", sep="\t").itertuples():
        assert f"{row.model} {row.accuracy:.1%} (" in shown.text
    files = [address for address in shown.addresses if not address.startswith("#")]
    assert files == ["first_cohort/models/weighted-voting.json", "b/models/weighted-voting.json"]
    saved = json.loads((project.results / files[0]).read_text())
    assert f"{len(saved['genes'])} {WITHSTANDS[saved['invariance']]}" in shown.text
    assert shown.text.count("Batch left out") == 1
    assert shown.text.count("against 19 shuffles") == 2
    assert len(shown.drawings) == len(list(project.results.glob("*/figures/*.svg"))) == 14


def test_changing_one_dataset_redraws_no_other(project):
    write_cohort(project.folder, "a", seed=9)
    jobs = project.jobs()
    assert (jobs["draw_quality"], jobs["draw_results"], jobs["report_page"]) == (1, 1, 1)
