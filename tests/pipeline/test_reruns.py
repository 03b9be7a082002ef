"""Each change reruns exactly what depends on it. The base project has 2 datasets x 2 models."""

import copy
import os
import shutil
import time

import pytest

from pipeline.project import REPOSITORY, TABLES, Project, jobs_in, write_cohort

pytestmark = pytest.mark.workflow

ONE_DATASET = {
    "measure_dataset": 1,
    "prepare_dataset": 1,
    "split_dataset": 1,
    "check_samples": 1,
    "cross_validate": 2,
    "summary_table": 1,
}
ONE_MODEL = {"cross_validate": 2, "summary_table": 1}
ALL_MODELS = {"cross_validate": 4, "summary_table": 1}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run of a bundled and a user's dataset, inside its own copy of the checkout."""
    folder = tmp_path_factory.mktemp("finished")
    for part in ("workflow", "config", "envs", "resources/bundle", "profiles"):
        shutil.copytree(REPOSITORY / part, folder / part)
    shutil.copy(REPOSITORY / "Snakefile", folder)
    project = Project.create(folder)
    project.checkout = folder
    project.config["datasets"] = [write_cohort(folder, "a", genes=7000), "golub_train"]
    assert (folder / "a.csv").stat().st_size > 1e6  # past Snakemake's own limit for checksums
    project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    folder = shutil.copytree(finished.folder, tmp_path / "moved here")
    return Project(folder, copy.deepcopy(finished.config), folder)


def edit(project, module):
    with open(project.folder / "workflow" / "invarix" / module, "a") as stream:
        stream.write("\n")


def test_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_moving_the_folder_reruns_nothing(project):
    assert "Nothing to be done" in project.run()


def test_touching_every_file_reruns_nothing(project):
    paths = sorted(project.folder.rglob("*"), key=lambda path: "dataset.npz" in path.name)
    for step, path in enumerate(paths):
        os.utime(path, (time.time() - 1000 + step / 100,) * 2)
    assert project.jobs() == {}


def test_reordering_keys_reruns_nothing(project):
    project.config = dict(reversed(project.config.items()))
    project.config["datasets"][0] = dict(reversed(project.config["datasets"][0].items()))
    project.config["models"][0] = {"name": "knn-1", "model": "knn-1"}
    assert project.jobs() == {}


def test_another_mirror_reruns_nothing(project):
    project.config["mirror"] = "elsewhere"
    assert project.jobs() == {}


def test_reordering_models_reruns_only_the_summary(project):
    project.config["models"].reverse()
    assert project.jobs(*TABLES) == {"summary_table": 1}


def test_adding_a_model(project):
    project.config["models"].insert(0, "knn-3")
    assert project.jobs(*TABLES) == ONE_MODEL


def test_removing_a_model(project):
    project.config["models"].pop()
    assert project.jobs(*TABLES) == {"summary_table": 1}


def test_changing_a_model(project):
    project.config["models"][0] = {"name": "knn-1", "model": "knn-1", "pairs": 3}
    assert project.jobs(*TABLES) == ONE_MODEL


def test_adding_a_dataset(project):
    project.config["datasets"].insert(0, write_cohort(project.folder, "b"))
    assert project.jobs(*TABLES) == ONE_DATASET


def test_changing_a_dataset(project):
    project.config["datasets"][0]["exclude"] = ["a0"]
    assert project.jobs(*TABLES) == ONE_DATASET


def test_declaring_a_batch_reads_and_normalises_nothing_again(project):
    project.config["datasets"][0]["batch"] = "class"
    jobs = project.jobs()
    assert jobs["prepare_dataset"] == 1
    assert not jobs.keys() & {"measure_dataset", "normalise_dataset", "rank_dataset"}


def test_validating_elsewhere_refits_no_fold(project):
    project.config["datasets"][0]["validate_on"] = ["golub_train"]
    assert project.jobs(*TABLES) == {}


def test_changing_the_seed_reads_no_file_again(project):
    project.config["seed"] = 1
    assert project.jobs(*TABLES) == {"split_dataset": 2, "check_samples": 2, **ALL_MODELS}


def test_new_content_with_the_old_size_and_time(project):
    time.sleep(2.1)  # so that the old content's hash is remembered
    assert "Nothing to be done" in project.run()
    table = project.folder / "a.csv"
    before = table.stat()
    table.write_bytes(table.read_bytes().replace(b",8.", b",9.", 1))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert jobs_in(project.run(*TABLES)) == ONE_DATASET


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("classifiers/neighbours.py", ONE_MODEL),
        ("models/classifier.py", ALL_MODELS),
        ("evaluation/fold_work.py", ALL_MODELS),
        ("evaluation/permutation.py", {"check_samples": 2, "summary_table": 1}),
        ("models/svm/estimator.py", {}),
        ("preprocess/rma/fit.py", {}),
        ("report/page.py", {}),
    ],
)
def test_changing_a_library_module(project, module, expected):
    edit(project, module)
    assert project.jobs(*TABLES) == expected


def test_changing_the_style_sheet_redraws_the_report(project):
    edit(project, "report/report.css")
    jobs = project.jobs()
    assert jobs["report_page"] == 1
    assert not jobs.keys() & ONE_DATASET.keys()


def test_a_failure_is_not_covered_by_the_results_before_it(project):
    (project.folder / "a.csv").write_text("gene,a0\ng0,many\n")
    for _ in range(2):
        assert "a.csv" in project.run(fails=True)


def test_an_edited_table_is_kept_and_stays_out_of_the_report(project):
    before = project.files()
    table = project.results / "a" / "signatures" / "knn-1.tsv"
    table.write_text("my notes")
    output = project.run(fails=True)
    assert "knn-1.tsv has been edited" in output and "Traceback" not in output
    assert table.read_text() == "my notes"
    table.unlink()
    project.run()
    assert project.files() == before


def test_an_edited_result_is_never_written_over(project):
    summary = project.results / "summary.tsv"
    summary.write_text("my notes")
    assert "Nothing to be done" in project.run()
    project.config["seed"] = 1
    output = project.run(fails=True)
    assert "summary.tsv has been edited" in output and not jobs_in(output)
    assert summary.read_text() == "my notes"


def test_the_cache_may_be_deleted(project):
    before = project.files()
    shutil.rmtree(project.results / ".work")
    project.run(*TABLES)
    assert project.files() == before


def test_results_of_the_first_release_are_taken_as_ours(project):
    """It sealed only tables, and kept the seals in its cache."""
    seals = (project.results / ".seals").rename(project.results / ".work" / ".seals")
    for seal in [path for path in seals.rglob("*.*") if path.suffix != ".tsv"]:
        seal.unlink()
    for later in project.results.glob("*/normalised.tsv.gz"):
        later.unlink()
    assert jobs_in(project.run("--forcerun", "cross_validate"))["report_page"] == 1


def test_only_our_own_partial_files_are_cleared(project):
    ours, theirs = (project.results / f".partial-{name}" for name in ("0123456789ab-x", "notes"))
    ours.touch()
    theirs.touch()
    project.run()
    assert theirs.exists() and not ours.exists()


def test_results_without_records_are_not_trusted(project):
    shutil.rmtree(project.folder / ".snakemake")
    project.config["seed"] = 1
    before = project.files()
    project.run(*TABLES)
    predictions = "a/predictions/knn-1.tsv"
    assert project.files()[predictions] != before[predictions]


def test_download_fetches_once_and_prepare_needs_no_more(tmp_path, shared_data):
    project = Project.create(tmp_path, mirror=str(shared_data / "mirror"))
    project.config["datasets"].append("yeast")
    assert jobs_in(project.run("download")) == {"download_dataset": 1}
    assert jobs_in(project.run("prepare")) == {"measure_dataset": 2, "prepare_dataset": 2}
