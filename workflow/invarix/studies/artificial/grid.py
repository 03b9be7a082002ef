"""What the artificial study varies, and one row of its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from invarix.evaluation.noise import NOISES

# For each noise type, the widest class that withstands it.
MATCHING_INVARIANCE = {name: noise.withstood_by[0] for name, noise in NOISES.items()}


@dataclass(frozen=True)
class Grid:
    seed: int
    dimensions: Sequence[int]
    distances: Sequence[float]  # between the centroids, on clean data
    repeats: Sequence[int]
    samples_per_class: int
    noise_distance: float
    noises: Sequence[str]
    strengths: Sequence[float]
    models: Sequence[str]
    C: float


class Result(NamedTuple):
    setting: str
    noise: str
    p: float
    n: int
    d: float
    repeat: int
    model: str
    accuracy: float
