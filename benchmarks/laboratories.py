"""Training on three studies, and adapting to a fourth, through each interface. Start-up counts."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import PROGRAMS, Row, generated_counts, time_process
from benchmarks.interfaces import run_workflow, write_cohort

_PYTHON = """
import pandas as pd
from invarix import AutoClassifier, read_dataset
*studies, new = (
    read_dataset(f"{name}.csv", f"{name}-samples.csv", label="label", scale="counts")
    for name in "abcd"
)
X = pd.concat([study.to_frame() for study in studies])
y = [label for study in studies for label in study.labels]
model = AutoClassifier().fit(X, y, [s.name for s in studies for _ in s.samples])
model.adapt(new).predict_proba(new)
"""


def rows() -> Iterator[Row]:
    for samples, genes in ((40, 2000), (250, 20_000)):
        with tempfile.TemporaryDirectory() as folder:
            yield from _jobs(Path(folder), samples, genes)


def _jobs(folder: Path, samples: int, genes: int) -> Iterator[Row]:
    counts, y = generated_counts(4 * samples, genes, seed=2)
    random, datasets = np.random.default_rng(0), []
    for at, name in enumerate("abcd"):
        biased = np.round(counts[at::4] * random.lognormal(0, 0.3, genes))
        datasets.append(write_cohort(folder, name, biased, y[at::4], "counts"))
    data = f"4 cohorts of {samples} x {genes:,}"

    seconds, peak = time_process([sys.executable, "-c", _PYTHON], cwd=folder)
    yield Row("Train on three, adapt to one", data, seconds, peak_mb=peak)
    joined = {"name": "all", "studies": list("abc"), "validate_on": ["d"]}
    config: dict[str, object] = {"datasets": [*datasets, joined], "models": ["auto"]}
    seconds, peak = run_workflow(folder, "invarix", config, "all", 2)
    yield Row("The same, with the report", data, seconds, interface="invarix", peak_mb=peak)
    joined["operating_point"] = {"sensitivity": 0.9}
    seconds, peak = run_workflow(folder, "snakemake", config, "panels", 2)
    yield Row("Four panels of each dataset", data, seconds, interface="snakemake", peak_mb=peak)
    adapt = ["adapt", "invarix-all/all/models/auto.json", "d.csv", "--all-classes-present"]
    seconds, peak = time_process([PROGRAMS / "invarix", *adapt, "-o", "d.json"], cwd=folder)
    yield Row("adapt", f"{samples} x {genes:,}", seconds, interface="invarix", peak_mb=peak)
