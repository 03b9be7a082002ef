"""Models that share a job, and those that have no model file."""

import pytest

from pipeline.project import TABLES, Project, jobs_in

pytestmark = pytest.mark.workflow


def test_sharing_a_job_changes_no_result(tmp_path):
    named = {"model": "sklearn", "estimator": "sklearn.svm.SVC", "params": {"kernel": "rbf"}}
    alone = ["svm-l2-shift", "svm-l2-monotone"]
    shared = Project.create(tmp_path / "shared", [*alone, "svm-l2-none", "svm-l1-monotone", named])
    jobs = jobs_in(shared.run(*TABLES))
    assert [jobs[f"cross_validate_{name}"] for name in ("l2", "monotone", "sklearn")] == [1, 1, 1]
    files = shared.files()
    assert "a/predictions/SVC-kernel-rbf.tsv" in files
    assert "a/models/SVC-kernel-rbf.json" not in files

    apart = Project.create(tmp_path / "apart", alone)
    assert jobs_in(apart.run(*TABLES))["cross_validate"] == 2
    own = {name: content for name, content in apart.files().items() if "svm-" in name}
    assert own
    assert own == {name: files[name] for name in own}
