import json
import re
from urllib.parse import unquote

import pandas as pd
import pytest

from invarix.files import sha256_of
from invarix.report.wording import WITHSTANDS, estimate
from invarix.tsv import read_tsv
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
    for table in ("summary.tsv", "validation.tsv"):
        for row in read_tsv(project.results / table):
            assert f"{row['model']} {estimate(row, 'balanced_accuracy')}" in shown.text
    for row in read_tsv(project.results / "summary.tsv"):
        assert f"{float(row['auc']):.2f} {float(row['features']):.0f} " in shown.text
    saved = json.loads((project.results / "b/models/weighted-voting.json").read_text())
    assert WITHSTANDS[saved["invariance"]] in shown.text
    assert shown.text.count("Batch left out") == 1
    assert shown.text.count("against 19 shuffles") == 2


def test_every_file_that_the_page_names_is_linked_and_exists(project):
    shown = Page((project.results / "report.html").read_text("utf-8"))
    linked = {unquote(address) for address in shown.addresses if not address.startswith("#")}
    assert not [path for path in linked if not (project.results / path).is_file()]
    assert set(re.findall(r"[\w/-]+/[\w-]+\.(?:tsv|json)", shown.text)) <= linked
    drawn = project.results.glob("*/figures/*.svg")
    assert {str(path.relative_to(project.results)) for path in drawn} <= linked


def test_the_page_is_written_again_to_link_a_new_study(project):
    assert "report_page" not in project.jobs()
    assert project.jobs("report", "artificial_study")["report_page"] == 1
    (project.results / "gene_count_study").mkdir()
    (page := project.results / "gene_count_study" / "report.html").touch()
    (project.results / ".seals" / "gene_count_study").mkdir()
    (project.results / ".seals" / "gene_count_study" / "report.html").write_text(sha256_of(page))
    project.run()
    assert 'href="gene_count_study/report.html"' in (project.results / "report.html").read_text()


def test_changing_one_dataset_redraws_no_other(project):
    write_cohort(project.folder, "a", seed=9)
    jobs = project.jobs()
    assert (jobs["report_chapter"], jobs["report_page"]) == (1, 1)
