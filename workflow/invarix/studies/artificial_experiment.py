"""The experiments of Lausser et al., section 3.1: clean data, sample-wise and class-wise noise."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.evaluation.noise import NOISES, draw, paper_noise
from invarix.models.learner import Learner, Task
from invarix.models.predictors import Predictor, predicted_codes
from invarix.models.registry import NORMS, build_learner
from invarix.progress import with_progress
from invarix.tsv import write_tsv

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


def generator(*key: object) -> np.random.Generator:
    """Random numbers that depend on the key's values alone, not on their place in a grid."""
    words = [part if isinstance(part, str) else float(str(part)).hex() for part in key]
    return np.random.default_rng(list(hashlib.sha256(" ".join(words).encode()).digest()))


@dataclass(frozen=True)
class Cell:
    key: tuple[int, int, float, int]  # seed, n, d, repeat
    train: Floats
    test: Floats
    codes: Indices  # of both sets

    @classmethod
    def draw(cls, seed: int, n: int, d: float, repeat: int, samples_per_class: int) -> Self:
        random = generator(seed, n, d, repeat)
        positive = random.uniform(0, 10, n)
        direction = random.standard_normal(n)
        centroids = np.array([positive + d * direction / np.linalg.norm(direction), positive])
        codes = np.repeat([0, 1], samples_per_class)
        train, test = centroids[codes] + random.standard_normal((2, len(codes), n))
        return cls((seed, n, d, repeat), train, test, codes)

    def fit(self, classifier: Learner, train: Floats) -> Predictor:
        task = Task(train, self.codes, np.arange(2))
        (predictor,) = classifier.fit_predictors(task, [np.arange(len(train))])
        return predictor

    def accuracy(self, predictor: Predictor, test: Floats) -> float:
        return np.count_nonzero(predicted_codes(predictor.scores(test)) == self.codes) / len(test)


@dataclass(frozen=True)
class Condition:
    setting: str
    noise: str
    p: float

    @property
    def changes_training(self) -> bool:
        return self.setting == "class" and self.noise != "none" and self.p > 0

    def distort(self, cell: Cell) -> tuple[Floats, Floats]:
        """The training and the test samples under this condition."""
        if self.noise == "none":
            return cell.train, cell.test
        if self.setting == "class":
            return READINGS["as stated"].distort(cell, self.noise, self.p)
        draws = draw(generator(*cell.key, self.setting, self.noise, self.p), len(cell.test))
        return cell.train, paper_noise(cell.test, self.noise, self.p, draws)


def plan(grid: Grid) -> Iterator[tuple[int, float, int, list[Condition]]]:
    """n, d and repeat of every cell, with the conditions under which it is tested."""
    noisy = [Condition(*c) for c in product(("sample", "class"), grid.noises, grid.strengths)]
    distances = dict.fromkeys([*grid.distances, grid.noise_distance])
    for n, d, repeat in product(grid.dimensions, distances, grid.repeats):
        clean = [Condition("clean", "none", 0)] if d in grid.distances else []
        yield n, d, repeat, clean + (noisy if d == grid.noise_distance else [])


def run_grid(grid: Grid) -> Iterator[Result]:
    svms = {model: build_learner({"model": model, "C": grid.C}) for model in grid.models}
    cells = list(plan(grid))
    for n, d, repeat, conditions in with_progress(cells, len(cells), "cells"):
        cell = Cell.draw(grid.seed, n, d, repeat, grid.samples_per_class)
        clean = {model: cell.fit(svm, cell.train) for model, svm in svms.items()}
        for condition in conditions:
            train, test = condition.distort(cell)
            place = (condition.setting, condition.noise, condition.p, n, d, repeat)
            for model, svm in svms.items():
                fitted = cell.fit(svm, train) if condition.changes_training else clean[model]
                yield Result(*place, model, cell.accuracy(fitted, test))


def write_cells(grid: Grid, path: str | Path) -> None:
    write_tsv(path, Result._fields, run_grid(grid))


@dataclass(frozen=True)
class Reading:
    """Another way to read the class-wise protocol, to see which explains the paper's figures."""

    shared_draws: bool = False  # by all strengths
    without_zero: bool = False
    noisy_training: tuple[str, ...] = ("standard", "invariant")
    test_like_training: bool = False
    shift_first: bool = False
    cost_factor: float = 1.0

    def distort(self, cell: Cell, noise: str, p: float) -> tuple[Floats, Floats]:
        random = generator(*cell.key, "class", noise, 0 if self.shared_draws else p)
        first, second = (draw(random, 2)[cell.codes] for _ in range(2))
        train, test = cell.train, cell.test
        for step in ("shift", "scale") if self.shift_first and noise == "affine" else (noise,):
            train = paper_noise(train, step, p, first)
            test = paper_noise(test, step, p, first if self.test_like_training else second)
        return train, test


READINGS = {
    "as stated": Reading(),
    "one draw for all strengths": Reading(shared_draws=True),
    "p = 0 left out": Reading(without_zero=True),
    "a (x + c)": Reading(shift_first=True),
    "test drawn like training": Reading(test_like_training=True),
    "noise on test samples only": Reading(noisy_training=()),
    "invariant SVM trained before the noise": Reading(noisy_training=("standard",)),
    "C / 100": Reading(cost_factor=0.01),
    "C x 100": Reading(cost_factor=100),
}


def run_reading(reading: Reading, grid: Grid) -> Iterator[Result]:
    """Class-wise results of the standard SVMs, and of the widest class that withstands a noise."""
    d = grid.noise_distance
    strengths = [p for p in grid.strengths if p or not reading.without_zero]
    for n, repeat in product(grid.dimensions, grid.repeats):
        cell = Cell.draw(grid.seed, n, d, repeat, grid.samples_per_class)
        for noise, norm in product((name for name in grid.noises if name != "none"), NORMS):
            roles = {"standard": "none", "invariant": MATCHING_INVARIANCE[noise]}
            for role, invariance in roles.items():
                model = f"svm-{norm}-{invariance}"
                svm = build_learner({"model": model, "C": grid.C * reading.cost_factor})
                clean = cell.fit(svm, cell.train)
                for p in strengths:
                    train, test = reading.distort(cell, noise, p)
                    fitted = cell.fit(svm, train) if p and role in reading.noisy_training else clean
                    accuracy = cell.accuracy(fitted, test)
                    yield Result("class", noise, p, n, d, repeat, model, accuracy)
