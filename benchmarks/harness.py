"""What every benchmark shares: timing, inputs and the row of the result table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from invarix.arrays import Floats, Indices

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED_DATA = Path(os.environ.get("INVARIX_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
PROGRAMS = Path(sys.executable).parent


@dataclass(frozen=True)
class Row:
    job: str
    data: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None  # the least ratio of the peer's time to ours
    interface: str = "Python"
    peak_mb: float | None = None  # of a process; the runner fills it in for calls in Python


class Timing(float):
    """Seconds, with the process's peak memory while they passed."""

    peak_mb: float


def best_time(call: Callable[[], object], repeats: int = 3, budget: float = 5.0) -> Timing:
    """The shortest of `repeats` calls, or of as many as start within `budget` seconds."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    timing = Timing(min(times))
    timing.peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return timing


def use_every_core() -> None:
    """For readers: from version 3, `pandas.read_csv` takes every core whatever the limits say."""
    cores = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    pa.set_cpu_count(cores)


def shape_of(X: Floats) -> str:
    return "{:,} x {:,}".format(*X.shape)


def time_process(command: Sequence[str | Path], **options: object) -> tuple[float, float]:
    """Wall seconds of a command, and the peak megabytes of its largest process."""
    # A small parent of its own, because a child inherits its parent's peak at the fork.
    parent = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", parent, *command], capture_output=True, text=True, **options
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def real_cohort(name: str) -> tuple[Floats, pd.DataFrame]:
    """The values as stored, and the sample sheet, of a bundled or reference cohort."""
    folder = REPOSITORY / "resources" / "bundle" / name
    if not folder.is_dir():
        folder = SHARED_DATA / "matrices" / name
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str)
    expression = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    return np.ascontiguousarray(expression[samples["sample"]].to_numpy(float).T), samples


def generated_counts(
    samples: int, genes: int, signal: float = 1.0, positive_share: float = 0.35, seed: int = 0
) -> tuple[Floats, Indices]:
    """RNA-Seq-like counts with uneven depth and ten hidden factors; 5% of genes tell the class."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(samples) < positive_share * samples).astype(np.intp)
    effects = signal * random.normal(0, 0.6, genes) * (random.random(genes) < 0.05)
    factors = np.column_stack([np.ones(samples), y, random.normal(size=(samples, 10))])
    loadings = np.vstack([random.normal(5, 2, genes), effects, random.normal(0, 0.12, (10, genes))])
    counts = factors @ loadings
    for row in counts:
        mean = np.exp(row + random.normal(0, 0.3))
        row[:] = random.poisson(mean * random.gamma(5, 1 / 5, genes))
    return counts, y
