"""What `invarix run` shows."""

import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest

from pipeline.project import INVARIX, Project

pytestmark = pytest.mark.workflow


def test_a_run_ends_with_its_answer_and_so_does_one_with_nothing_to_do(tmp_path):
    project = Project.create(tmp_path, ["svm-l2-affine"])
    first, second = (project.invarix().splitlines() for _ in range(2))
    assert len(first) < 20 and first[0].endswith("jobs done")
    assert first[-1] == "Report: results/report.html"
    assert any(line.startswith("a (finding ill): ") for line in first)
    assert second[0].startswith("Nothing to be done") and second[1:] == first[1 - len(second) :]

    project.config["seed"] = 1
    output = project.invarix("split", "--verbose")
    assert "rule split_dataset:" in output
    assert output.endswith("Results: results\n")  # and no answer, which is out of date
    assert "summary.tsv" in project.invarix("--summary")


def test_a_failure_shows_its_cause_and_its_log(tmp_path):
    project = Project.create(tmp_path)
    table = tmp_path / "a.csv"
    table.write_text(table.read_text().replace("g3,", "g3,many", 1))
    *before, cause, log = project.invarix(fails=True).splitlines()
    assert len(before) < 4 and "a.csv" in cause and "many" in cause
    assert "many" in (tmp_path / log.removeprefix("  Log: ")).read_text()


def test_a_terminal_gets_a_bar(tmp_path):
    Project.create(tmp_path).save_config()
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    process = subprocess.Popen([INVARIX, "run", "split"], cwd=tmp_path, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # the end of a terminal's output
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert process.wait() == 0
    assert b"0/4 jobs" in shown and b"jobs done" not in shown
