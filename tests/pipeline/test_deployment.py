"""Slurm, installs and conda, each on the real thing, against a local run."""

import os
import shlex
import shutil
import site
import sys
import tempfile
import venv
from pathlib import Path

import pandas as pd
import pytest

from pipeline.project import REPOSITORY, SNAKEMAKE, TABLES, Project, run

pytestmark = pytest.mark.workflow

MODELS = ("svm-l2-affine", "svm-l1-shift", "svm-l2-monotone")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("local"), MODELS)
    project.run()
    return project


def tables(project):
    return {name: data for name, data in project.files().items() if not name.endswith(".html")}


def test_one_core_and_other_blocks_give_the_same_bytes(local, tmp_path):
    project = Project.create(tmp_path, MODELS)
    project.config["cross_validation"]["repeats_per_job"] = 1
    project.run("--cores", "1")
    assert tables(project) == tables(local)


def test_slurm_with_a_read_only_checkout(local, tmp_path, namespaces, program):
    for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip"):
        program(name)
    project = Project.create(tmp_path / "project", MODELS)
    project.config["cross_validation"]["repeats_per_job"] = 1  # so that jobs compile at once
    command = project.command(
        *("--profile", REPOSITORY / "workflow" / "profiles" / "slurm", "--slurm-no-account"),
        *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
    )
    del command[1:3]  # --cores
    checkout = shlex.quote(str(REPOSITORY))
    read_only = f'mount --bind -o ro {checkout} {checkout} && exec "$@"'
    own_processes = ["--pid", "--fork", "--kill-child", "--mount-proc"]
    with tempfile.TemporaryDirectory() as state:  # a socket's path must be short
        slurm = ["sh", Path(__file__).with_name("slurm.sh"), state]
        run(
            [*namespaces, *own_processes, *slurm, "sh", "-c", read_only, "sh", *command],
            project.folder,
        )
        jobs = Path(state, "jobs.txt").read_text().splitlines()

    assert tables(project) == tables(local)
    assert (project.results / "report.html").is_file()
    assert all(job.startswith("COMPLETED") for job in jobs)
    assert len(list((project.results / "logs").glob("main/a/blocks/*/*.log"))) == 2
    assert 3 <= len(jobs) <= 7  # the short ones in groups
    if "NUMBA_CACHE_DIR" not in os.environ:
        assert list((project.folder / ".snakemake").rglob("*.nbi"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_in_an_empty_folder(source, local, tmp_path, program):
    pip = [sys.executable, "-m", "pip"]
    quickly = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        run([*pip, "wheel", *quickly, "--wheel-dir", tmp_path, REPOSITORY], tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        program("git")
        package = f"git+{REPOSITORY.as_uri()}"
    # The dependencies are borrowed. A path in a .pth file does not bring that folder's own .pth
    # files, so the checkout stays out of reach.
    venv.create(tmp_path / "env")
    (packages,) = (tmp_path / "env").glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python, invarix = (tmp_path / "env" / "bin" / name for name in ("python", "invarix"))
    run([python, "-m", "pip", "install", *quickly, "--ignore-installed", package], tmp_path)
    assert str(packages) in run([python, "-c", "import invarix; print(invarix)"], tmp_path)

    folder = tmp_path / "empty"
    folder.mkdir()
    assert "bcr_abl/models/svm-l1-monotone.json" in run([invarix, "run", "--dry-run"], folder)
    run([invarix, "init"], folder)
    assert "# - name: mine" in (folder / "config.yaml").read_text()
    assert "exists already" in run([invarix, "init"], folder, fails=True)

    project = Project.create(folder, ["svm-l2-affine"])
    project.config["datasets"].append("golub_train")
    project.save_config()
    run([invarix, "run"], folder)
    assert (project.results / "report.html").is_file()
    predictions = "a/predictions/svm-l2-affine.tsv"
    assert project.files()[predictions] == local.files()[predictions]


def test_conda_environment(local, tmp_path, program):
    base = Path(os.environ.get("INVARIX_TEST_CONDA") or tmp_path / "conda")
    if not base.exists():
        create = [program("micromamba"), "create", "--yes", "--channel", "conda-forge"]
        run([*create, "--prefix", base, "conda>=24.7"], tmp_path)
    project = Project.create(tmp_path / "project", MODELS[:2])
    path = os.pathsep.join([str(base / "condabin"), os.environ["PATH"]])
    output = project.run("--sdm", "conda", PATH=path, CONDA_CHANNELS="conda-forge")
    assert "Activating conda environment" in output
    assert (project.results / "report.html").is_file()
    ours, theirs = (pd.read_csv(p.results / "summary.tsv", sep="\t") for p in (project, local))
    pd.testing.assert_frame_equal(ours, theirs[:2])
    shutil.rmtree(project.folder / ".snakemake" / "conda")  # over a gigabyte


def test_snakemake_report(local):
    local.run("--report", "snakemake.html")
    assert "cross_validate" in (local.folder / "snakemake.html").read_text()


def test_lint(tmp_path):
    snakefile = REPOSITORY / "workflow" / "Snakefile"
    assert "good condition" in run([SNAKEMAKE, "--lint", "--snakefile", snakefile], tmp_path)


def test_snakefmt():
    run([SNAKEMAKE.with_name("snakefmt"), "--check", "Snakefile", "workflow"], REPOSITORY)


def test_another_directory_with_a_bare_path(tmp_path):
    settings = ["models=[majority]", "datasets=[golub_train]", "cross_validation={repeats: 1}"]
    command = [SNAKEMAKE, *TABLES, "--cores", "1", "--directory", tmp_path, "--config", *settings]
    assert "profiles/default" in run(command, REPOSITORY, PATH=os.defpath)
    (row,) = pd.read_csv(tmp_path / "results" / "summary.tsv", sep="\t").itertuples()
    assert row.folds == 10
    assert row.accuracy == row.majority_accuracy == pytest.approx(27 / 38)
