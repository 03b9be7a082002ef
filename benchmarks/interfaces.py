"""Whole jobs from text files: through Python, `invarix run` and `snakemake`, and as a script would
do them with pandas and scikit-learn. Start-up and reading are included."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PROGRAMS, REPOSITORY, Row, generated_counts, time_process
from benchmarks.tables import write_matrix
from invarix.arrays import Floats, Indices

_READ = """
import numpy as np, pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
X = np.log2(pd.read_csv("cohort.csv", index_col=0).to_numpy().T + 1.0).copy()
y = pd.read_csv("cohort-samples.csv")["label"].to_numpy()
splits = list(RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0).split(X, y))
"""
_OURS = f"""{_READ}
from invarix import InvariantSVC, cross_predict
for norm in ("l2", "l1"):
    cross_predict(InvariantSVC(norm), X, y, splits)
"""
_PEER = f"""{_READ}
import sys, time
from sklearn.svm import SVC, LinearSVC
start = time.perf_counter()
for train, test in splits[: int(sys.argv[1])]:
    for model in (SVC(kernel="linear"), LinearSVC(penalty="l1")):
        model.fit(X[train], y[train]).decision_function(X[test])
open("fitting", "w").write(str(time.perf_counter() - start))
"""
RUN = {
    "invarix": [PROGRAMS / "invarix", "run"],
    "snakemake": [PROGRAMS / "snakemake", "--snakefile", REPOSITORY / "Snakefile"],
}


def write_cohort(folder: Path, name: str, values: Floats, y: Indices, scale: str) -> dict[str, str]:
    """Write a matrix and a sample sheet, and return their config entry."""
    samples = [f"S{number}" for number in range(len(y))]
    genes = [f"G{number}" for number in range(values.shape[1])]
    write_matrix(folder / f"{name}.csv", values.T, genes, samples)
    lines = (f"{sample},class {label}\n" for sample, label in zip(samples, y, strict=True))
    (folder / f"{name}-samples.csv").write_text("sample,label\n" + "".join(lines))
    files = {"expression": f"{name}.csv", "samples": f"{name}-samples.csv"}
    return {"name": name, **files, "label": "label", "scale": scale}


def run_workflow(
    folder: Path, through: str, config: dict[str, object], target: str, cores: int
) -> tuple[float, float]:
    (folder / "config.json").write_text(json.dumps(config | {"results": f"{through}-{target}"}))
    arguments = [target, "--cores", str(cores), "--configfile", "config.json"]
    return time_process([*RUN[through], *arguments], cwd=folder)


def rows() -> Iterator[Row]:
    yield _first_compilation()
    for samples, genes in ((30, 2000), (100, 12_000), (929, 20_684)):
        with tempfile.TemporaryDirectory() as folder:
            yield from _jobs(Path(folder), samples, genes)


def _first_compilation() -> Row:
    with tempfile.TemporaryDirectory() as cache:
        call = "from invarix.jobs.evaluate import compile_kernels; compile_kernels()"
        command = [sys.executable, "-c", call]
        seconds, peak = time_process(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    return Row("Compile the SVMs, once per install", "", seconds, peak_mb=peak)


def _jobs(folder: Path, samples: int, genes: int) -> Iterator[Row]:
    counts, y = generated_counts(samples, genes, seed=1)
    datasets = [write_cohort(folder, "cohort", counts, y, "counts")]
    data, job = f"counts, {samples:,} x {genes:,}", "File to 10 x 10 scores, l2 and l1"

    folds = 100 if samples < 50 else 10 if samples < 500 else 1
    peer, _ = time_process([sys.executable, "-W", "ignore", "-c", _PEER, str(folds)], cwd=folder)
    peer += float((folder / "fitting").read_text()) * (100 / folds - 1)
    seconds, peak = time_process([sys.executable, "-c", _OURS], cwd=folder)
    yield Row(job, data, seconds, "pandas, SVC, LinearSVC", peer, 2, "Python", peak)
    config = {"datasets": datasets, "models": ["svm-l2-none", "svm-l1-none"]}
    for through in RUN:
        seconds, peak = run_workflow(folder, through, config, "evaluate", 1)
        yield Row(job, data, seconds, "pandas, SVC, LinearSVC", peer, 2, through, peak)
    seconds, peak = run_workflow(folder, "invarix", config, "summarise", 1)
    yield Row(
        "The same, to a verdict",
        data,
        seconds,
        "the script, without one",
        peer,
        None,
        "invarix",
        peak,
    )
    seconds, peak = run_workflow(folder, "invarix", {"datasets": datasets}, "all", 2)
    yield Row(
        "File to report, 11 models, 2 cores", data, seconds, interface="invarix", peak_mb=peak
    )
