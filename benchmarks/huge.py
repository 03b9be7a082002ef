"""Whole jobs on two cores, far above the usual size: a methylation array's, and a biobank's."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, generated_counts
from benchmarks.interfaces import run_workflow, write_cohort
from invarix.arrays import Floats, Indices
from invarix.models.registry import SVMS


def _job(job: str, data: str, values: Floats, y: Indices, **config: object) -> Row:
    with tempfile.TemporaryDirectory() as name:
        logs = np.log2(values + 1, out=values).round(3, out=values)
        datasets = [write_cohort(Path(name), "cohort", logs, y, "log2")]
        seconds, peak = run_workflow(
            Path(name), "invarix", config | {"datasets": datasets}, "all", 2
        )
    return Row(job, data, seconds, interface="invarix", peak_mb=peak)


def _many_classes(samples: int, genes: int, classes: int) -> tuple[Floats, Indices]:
    """Each class has its own 2% of the genes raised or lowered."""
    random, y = np.random.default_rng(0), np.arange(samples) % classes
    counts, _ = generated_counts(samples, genes, signal=0)
    effects = random.normal(0, 0.6, (classes, genes)) * (random.random((classes, genes)) < 0.02)
    for code, factors in enumerate(np.exp(effects)):
        counts[code::classes] *= factors
    return counts, y


def rows() -> Iterator[Row]:
    yield _job("Default job", "200 x 450,000", *generated_counts(200, 450_000))
    yield _job(
        "All but the monotone SVMs, one repeat",
        "10,000 x 20,000, 30 classes",
        *_many_classes(10_000, 20_000, 30),
        models=["auto", *(model for model in SVMS if "monotone" not in model)],
        cross_validation={"repeats": 1},
    )
