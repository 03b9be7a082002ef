"""The default job on two cores, from files to report, beside that of version 0.1."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REPOSITORY, SHARED_DATA, Row, time_process

_VERSION_0_1 = "ef1a4e1"
_REAL = (
    ("melanoma_icb_response/liu", "log2", "112 x 16,737, weak signal"),
    ("tb_active_vs_latent/london_rnaseq", "counts", "42 x 58,051"),
    ("bladder_invasive/blaveri", "log2", "80 x 6,225, 16% missing"),
)
_WARM_UP = {"datasets": ["golub_train"], "cross_validation": {"repeats": 1}}


def default_job(checkout: Path, config: dict[str, object]) -> tuple[float, float]:
    """Seconds and peak megabytes, in a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        options = ["--cores", "2", "--configfile", "config.json", "-s", checkout / "Snakefile"]
        library = os.environ | {"PYTHONPATH": str(checkout / "workflow")}
        return time_process([sys.executable, "-m", "snakemake", *options], cwd=folder, env=library)


def _one_cohort(expression: Path, samples: Path, scale: str) -> dict[str, object]:
    files = {"expression": str(expression), "samples": str(samples)}
    return {"datasets": [{"name": "cohort", **files, "label": "label", "scale": scale}]}


def _singh(folder: Path, missing: float) -> dict[str, object]:
    source, path = SHARED_DATA / "matrices" / "singh", folder / f"singh-{missing}.tsv"
    values = pd.read_csv(source / "expression.tsv.gz", sep="\t", index_col=0, nrows=8000)
    values.mask(np.random.default_rng(0).random(values.shape) < missing).to_csv(path, sep="\t")
    return _one_cohort(path, source / "samples.tsv", "linear")


def _earlier_version() -> Path:
    """Kept between runs, and its compiled kernels with it."""
    checkout = REPOSITORY / ".snakemake" / _VERSION_0_1
    if not checkout.exists():
        checkout.mkdir(parents=True)
        files = subprocess.check_output(["git", "archive", _VERSION_0_1], cwd=REPOSITORY)
        subprocess.run(["tar", "--extract"], input=files, cwd=checkout, check=True)
    return checkout


def rows() -> Iterator[Row]:
    earlier = _earlier_version()

    def beside(data: str, config: dict[str, object], target: float) -> Row:
        seconds, peak = default_job(REPOSITORY, config)
        before, _ = default_job(earlier, config)
        return Row("Default job", data, seconds, "version 0.1", before, target, "snakemake", peak)

    for checkout in (REPOSITORY, earlier):
        default_job(checkout, _WARM_UP)
    yield beside("the bundled cohorts", {}, 1.5)
    for name, scale, shape in _REAL:
        files = (SHARED_DATA / "transfer" / (name + end) for end in (".tsv.gz", ".samples.tsv"))
        yield beside(f"{Path(name).name}, {shape}", _one_cohort(*files, scale), 3)
    with tempfile.TemporaryDirectory() as folder:
        gappy = beside("singh, 102 x 8,000, 2% blanked", _singh(Path(folder), 0.02), 3)
        yield gappy
        complete, _ = default_job(REPOSITORY, _singh(Path(folder), 0))
    yield Row("Default job", gappy.data, gappy.seconds, "none blanked", complete, 0.5, "snakemake")
