"""Other ways to read the paper's class-wise protocol, to see which explains its figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from invarix.arrays import Floats
from invarix.evaluation.noise import draw, paper_noise
from invarix.models.registry import NORMS, build_learner
from invarix.progress import with_progress
from invarix.studies.artificial.cells import Cell, generator
from invarix.studies.artificial.grid import MATCHING_INVARIANCE, Grid, Result


@dataclass(frozen=True)
class Reading:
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
    places = list(product(grid.dimensions, grid.repeats))
    for n, repeat in with_progress(places, len(places), "cells"):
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
