"""Whatever befalls a run, the same command ends with the same bytes."""

import fcntl
import os
import random
import shlex
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import pytest

from invarix.tsv import read_tsv
from pipeline.project import (
    INVARIX,
    REPOSITORY,
    SNAKEMAKE,
    TABLES,
    Project,
    result_files,
    run,
    write_cohort,
)

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The files of a run in which nothing goes wrong, and its length in seconds."""
    project = Project.create(tmp_path_factory.mktemp("undisturbed"))
    start = time.monotonic()
    project.run(*TABLES)
    return project.files(), time.monotonic() - start


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_twenty_kills_at_random_times(undisturbed, tmp_path):
    expected, seconds = undisturbed
    chance = random.Random(0)
    for kill in range(20):
        project = Project.create(tmp_path / str(kill))
        process = project.start(*TABLES)
        time.sleep(seconds * (kill + chance.random()) / 20)
        with suppress(ProcessLookupError):
            # Every other time the jobs outlive Snakemake.
            (os.killpg if kill % 2 else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
        whole = {name: data for name, data in project.files().items() if ".partial-" not in name}
        assert whole.items() <= expected.items()
        project.run(*TABLES)
        assert project.files() == expected
        process.stdout.close()


def test_a_second_run_is_refused_and_the_first_is_unharmed(undisturbed, tmp_path):
    project = Project.create(tmp_path / "first")
    elsewhere = Project.create(tmp_path / "second", results=str(project.results), seed=1)
    first = project.start(*TABLES)
    wait_for((project.results / "logs").exists)
    first.send_signal(signal.SIGSTOP)
    try:
        assert "Another run" in project.run(*TABLES, fails=True)
        assert "Another run" in elsewhere.run(*TABLES, fails=True)
    finally:
        first.send_signal(signal.SIGCONT)
    first.communicate()
    assert first.returncode == 0
    assert project.files() == undisturbed[0]

    elsewhere.run(*TABLES)
    assert project.files() != undisturbed[0]
    project.run(*TABLES)
    assert project.files() == undisturbed[0]


def test_a_run_waits_for_the_jobs_of_a_killed_one(tmp_path):
    project = Project.create(tmp_path)
    (project.results / ".locks").mkdir(parents=True)
    with open(project.results / ".locks" / "jobs", "w") as orphan:
        fcntl.flock(orphan, fcntl.LOCK_SH)
        process = project.start("prepare")
        assert any("Waiting for the jobs" in line for line in process.stdout)
        assert not (project.results / "logs").exists()
    process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("kilobytes", [48, 100, 150])
def test_full_disk(undisturbed, tmp_path, namespaces, kilobytes):
    project = Project.create(tmp_path / "project")
    project.save_config()
    command = shlex.join([str(INVARIX), "run", *TABLES])
    (tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size={kilobytes}k small disk && cp project/* disk && cd disk || exit 1
        {command} > ../full.txt 2>&1 && exit 2
        mount -o remount,size=20m "$PWD" && {command} && cp -r results ..
    """
    run([*namespaces, "sh", "-c", script], tmp_path)
    said = (tmp_path / "full.txt").read_text()
    assert said.count("The disk is full.") == 1 and "Traceback" not in said
    assert len([line for line in said.splitlines() if "jobs done" not in line]) == 1
    assert result_files(tmp_path / "results") == undisturbed[0]


@pytest.mark.parametrize("folder", [".", "results"])
def test_read_only_folder(tmp_path, namespaces, folder):
    project = Project.create(tmp_path)
    project.results.mkdir()
    project.save_config()
    path = shlex.quote(str(tmp_path / folder))
    script = f'mount --bind -o ro {path} {path} && cd "$PWD" && {INVARIX} run'
    (message,) = run([*namespaces, "sh", "-c", script], tmp_path, fails=True).splitlines()
    assert "read-only" in message and "Errno" not in message


@pytest.mark.parametrize("name", ["validation.tsv", "a/ranking.tsv"])
def test_an_input_is_never_written_over(tmp_path, name):
    project = Project.create(tmp_path, results=".")
    (tmp_path / "a").mkdir()
    cohort = (tmp_path / "a.csv").rename(tmp_path / name)
    before = cohort.read_bytes()
    project.config["datasets"][0]["expression"] = name
    output = project.run(fails=True)
    assert f"{name} is an input" in output.splitlines()[-1]
    assert cohort.read_bytes() == before and not (tmp_path / "logs").exists()


def test_a_users_own_file_is_never_written_over(tmp_path):
    project = Project.create(tmp_path, results=".")
    (tmp_path / "data").mkdir()
    (tmp_path / "a.csv").rename(tmp_path / "data" / "validation.tsv")  # no result has this name
    project.config["datasets"][0]["expression"] = "data/validation.tsv"
    (tmp_path / "summary.tsv").write_text("mine")
    assert "summary.tsv was not written by invarix" in project.run(fails=True).splitlines()[-1]
    assert (tmp_path / "summary.tsv").read_text() == "mine" and not (tmp_path / "logs").exists()
    (tmp_path / "summary.tsv").unlink()
    project.run(*TABLES)


def test_a_failing_job_ends_with_its_cause(tmp_path):
    project = Project.create(tmp_path)
    table = tmp_path / "a.csv"
    table.write_text(table.read_text().replace("g3,", "g3,many", 1))
    output = project.run(fails=True)
    assert "Traceback" not in output
    assert any("a.csv" in line and "many" in line for line in output.splitlines()[-8:])


def test_a_fault_in_the_config_is_one_message(tmp_path):
    output = Project.create(tmp_path, modles=["auto"]).run(fails=True)
    assert "Did you mean 'models'?" in output.splitlines()[-1]
    assert len(output.splitlines()) <= 2  # the other names the profile


def test_awkward_names_stay_text(tmp_path):
    names = ["../../up $(touch hit) `touch hit`", "=1+1 <script>alert(1)</script> 'a' \"b\" {c}"]
    labels = ('=HYPERLINK("x")', "<script>it's $(touch hit)</script>")
    folder = tmp_path / "deep" / "my $(touch hit) project"
    project = Project.create(folder, [{"model": "knn-1", "name": names[0]}], results="my results")
    project.config["datasets"] = [
        write_cohort(folder, file, labels=labels) | {"name": name}
        for file, name in zip(["$(touch hit) a", "-b"], names, strict=True)
    ]
    project.run()

    results = folder / "my results"
    assert not list(tmp_path.rglob("hit"))
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]
    assert {p.name for p in folder.iterdir() if p.is_dir()} == {".snakemake", results.name}
    assert [row["dataset"] for row in read_tsv(results / "summary.tsv")] == names
    for table in results.rglob("*.tsv"):
        cells = pd.read_csv(table, sep="\t", dtype=str, header=None, na_filter=False).to_numpy()
        assert not any(cell.startswith("=") for cell in cells.flat)
    page = (results / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page and "<script>it" not in page


def test_plain_snakemake_names_the_fault_in_the_default_config(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_bytes("seed: 1  # café".encode("cp1252"))
    command = [SNAKEMAKE, "--dry-run", "--snakefile", REPOSITORY / "Snakefile"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "config.yaml, line 1: the file's encoding" in said and "Traceback" not in said
