"""The two jobs that make the report, each as a whole process. They have no peer."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import PROGRAMS, REPOSITORY, Row, generated_counts, time_process
from benchmarks.interfaces import write_cohort

_JOBS = {"chapter": "Draw and write a chapter", "report": "Assemble report.html"}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        yield from _timed(Path(name), "79 x 12,625, 11 models", {"datasets": ["bcr_abl"]})
    with tempfile.TemporaryDirectory() as name:
        config = {
            "datasets": [write_cohort(Path(name), "a", *generated_counts(2_000, 20_684), "counts")],
            "models": ["auto", "svm-l2-affine"],
            "cross_validation": {"repeats": 1},
            "permutation_test": {"permutations": 0},
        }
        yield from _timed(Path(name), "2,000 x 20,684, 2 models", config)


def _timed(folder: Path, data: str, config: dict[str, Any]) -> Iterator[Row]:
    """Run the workflow, and then repeat its own commands for the report."""
    (folder / "config.json").write_text(json.dumps(config))
    run: list[str | Path] = [PROGRAMS / "snakemake", "report", "-s", REPOSITORY / "Snakefile"]
    run += ["--configfile", "config.json", "--cores", "2", "--printshellcmds"]
    said = subprocess.run(run, cwd=folder, capture_output=True, text=True, check=True).stderr
    for stage, job in _JOBS.items():
        (command,) = re.findall(rf"env .* pages\.{stage} .*", said)
        seconds, peak = min(time_process(["sh", "-c", command], cwd=folder) for _ in range(3))
        yield Row(job, data, seconds, interface="process", peak_mb=peak)
