"""Rough estimates of a job's size. They decide how work is divided, and never a result."""

import math
from collections.abc import Callable
from typing import Any

from invarix.sources.kinds import USUAL_FEATURES, Shape

_JOB_SECONDS = 300  # long enough for the cost of submitting a job not to matter
# Seconds per fold at 100 x 10,000, and the powers by which samples and features raise that.
# They fit labels without signal, the slowest case (docs/performance.md).
_FOLD_COSTS = (
    ("auto", 0.08, 1.4, 0.3),
    ("monotone", 0.05, 1.0, 2.0),
    ("ktsp", 0.006, 1.0, 0.5),
    ("svm-l1", 0.008, 2.5, 0.5),
    ("forest", 0.4, 1.2, 0.5),
    ("autoencoder", 0.5, 1.2, 0.2),
    ("wrapper", 0.1, 1.0, 1.0),
    ("", 0.02, 1.0, 1.0),
)


def fold_seconds(shape: Shape, model_id: str) -> float:
    _, seconds, by_samples, by_features = next(row for row in _FOLD_COSTS if row[0] in model_id)
    return seconds * (shape.samples / 100) ** by_samples * (shape.features / 1e4) ** by_features


def repeats_per_job(shape: Shape, model_id: str, folds: int) -> int:
    """A few round sizes only, so that a slightly different estimate divides the work alike."""
    fitting = _JOB_SECONDS / (folds * fold_seconds(shape, model_id))
    return next((size for size in (100, 10, 5, 2) if size <= fitting), 1)


def needs(
    shape: Callable[[Any], Shape] = lambda wildcards: Shape(100, USUAL_FEATURES),
    seconds: Callable[[Any], float] = lambda wildcards: 120,
    copies: int = 8,
) -> dict[str, Callable[[Any, int], int]]:
    """A rule's `resources`, for a job that holds `copies` of the matrix. Retries double both."""

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return (1000 + math.ceil(copies * 8e-6 * math.prod(shape(wildcards)))) << (attempt - 1)

    def runtime(wildcards: Any, attempt: int) -> int:
        return (10 + math.ceil(4 * seconds(wildcards) / 60)) << (attempt - 1)

    return {"mem_mb": mem_mb, "runtime": runtime}
