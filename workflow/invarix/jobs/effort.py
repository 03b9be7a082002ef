"""Rough estimates of a job's size. They decide how work is divided, and never a result."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from invarix.sources.catalogue import local_inputs

_USUAL_FEATURES = 20_000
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


class Shape(NamedTuple):
    samples: int
    features: int


def estimated_shape(spec: Mapping[str, Any]) -> Shape:
    """From the expected class sizes, or else from the bytes of the user's files."""
    if sizes := spec.get("sizes") or spec.get("cohort_sizes"):
        samples = sum(max(size) if isinstance(size, list) else size for size in sizes.values())
        return Shape(samples, _USUAL_FEATURES)
    if not (paths := local_inputs(dict(spec))):
        return Shape(1000 if "tcga" in spec else 200, _USUAL_FEATURES)
    bytes_per_value = 600 if "cel" in spec else 100 if "quantifications" in spec else 6
    values = sum(map(_unpacked_bytes, paths)) / bytes_per_value
    return Shape(max(10, round(values / _USUAL_FEATURES)), _USUAL_FEATURES)


def _unpacked_bytes(path: Path) -> int:
    with suppress(OSError):
        if path.is_dir():
            return sum(map(_unpacked_bytes, path.iterdir()))
        packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
        return path.stat().st_size * (3 if packed else 1)
    return 0


def fold_seconds(shape: Shape, model_id: str) -> float:
    _, seconds, by_samples, by_features = next(row for row in _FOLD_COSTS if row[0] in model_id)
    return seconds * (shape.samples / 100) ** by_samples * (shape.features / 1e4) ** by_features


def repeats_per_job(shape: Shape, model_id: str, folds: int) -> int:
    """A few round sizes only, so that a slightly different estimate divides the work alike."""
    fitting = _JOB_SECONDS / (folds * fold_seconds(shape, model_id))
    return next((size for size in (100, 10, 5, 2) if size <= fitting), 1)


def needs(
    shape: Callable[[Any], Shape] = lambda wildcards: Shape(100, _USUAL_FEATURES),
    seconds: Callable[[Any], float] = lambda wildcards: 120,
    copies: int = 8,
) -> dict[str, Callable[[Any, int], int]]:
    """A rule's `resources`, for a job that holds `copies` of the matrix. Retries double both."""

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return (1000 + math.ceil(copies * 8e-6 * math.prod(shape(wildcards)))) << (attempt - 1)

    def runtime(wildcards: Any, attempt: int) -> int:
        return (10 + math.ceil(4 * seconds(wildcards) / 60)) << (attempt - 1)

    return {"mem_mb": mem_mb, "runtime": runtime}
