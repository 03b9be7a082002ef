"""The workflow as a process: planning the largest study, and the default job on 1 and 2 cores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PROGRAMS, REPOSITORY, Row, time_process

_SNAKEFILE = REPOSITORY / "Snakefile"


def _snakemake(folder: Path, snakefile: Path, *arguments: str) -> tuple[float, float]:
    folder.mkdir(exist_ok=True)
    return time_process([PROGRAMS / "snakemake", *arguments, "-s", snakefile], cwd=folder)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (empty := scratch / "Snakefile").touch()
        idle = min(_snakemake(scratch, empty, "--dry-run")[0] for _ in range(3))
        study = ("transcriptome_study", "--dry-run")
        seconds, peak = min(_snakemake(scratch, _SNAKEFILE, *study) for _ in range(3))
        peer = "an empty Snakefile"
        yield Row("dry run", "27 datasets", seconds, peer, idle, 1 / 3, "snakemake", peak)

        # Compiles the kernels, which only the first run after an install does.
        warm_up = ("--config", "datasets=[golub_train]", "cross_validation={repeats: 1}")
        _snakemake(scratch / "warm", _SNAKEFILE, "evaluate", "--cores", "2", *warm_up)
        runs = [
            [_snakemake(scratch / f"{cores}-{run}", _SNAKEFILE, "--cores", cores) for cores in "12"]
            for run in range(3)
        ]
        (serial, _), (seconds, peak) = map(min, zip(*runs, strict=True))
        data = "bundled cohorts"
        yield Row(
            "default job, --cores 2", data, seconds, "--cores 1", serial, 1.7, "snakemake", peak
        )
        seconds, peak = _snakemake(scratch / "2-0", _SNAKEFILE, "--cores", "2")
        yield Row("nothing to rerun", data, seconds, interface="snakemake", peak_mb=peak)
