"""The experiments of Lausser et al., section 3.1: clean data, sample-wise and class-wise noise."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from invarix.arrays import Floats
from invarix.evaluation.noise import draw, paper_noise
from invarix.models.learner import Learner
from invarix.models.registry import build_learner
from invarix.progress import with_progress
from invarix.studies.artificial.cells import Cell, generator
from invarix.studies.artificial.grid import Grid, Result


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
        random = generator(*cell.key, self.setting, self.noise, self.p)
        if self.setting == "sample":
            draws = draw(random, len(cell.test))
            return cell.train, paper_noise(cell.test, self.noise, self.p, draws)
        train, test = (
            paper_noise(X, self.noise, self.p, draw(random, 2)[cell.codes])
            for X in (cell.train, cell.test)
        )
        return train, test


def plan(grid: Grid) -> Iterator[tuple[int, float, int, list[Condition]]]:
    """n, d and repeat of every cell, with the conditions under which it is tested."""
    noisy = [Condition(*c) for c in product(("sample", "class"), grid.noises, grid.strengths)]
    distances = dict.fromkeys([*grid.distances, grid.noise_distance])
    for n, d, repeat in product(grid.dimensions, distances, grid.repeats):
        clean = [Condition("clean", "none", 0)] if d in grid.distances else []
        yield n, d, repeat, clean + (noisy if d == grid.noise_distance else [])


def run_grid(grid: Grid) -> Iterator[Result]:
    classifiers = {
        model: build_learner({"model": model, "C": grid.C}, grid.seed) for model in grid.models
    }
    cells = list(plan(grid))
    for n, d, repeat, conditions in with_progress(cells, len(cells), "cells"):
        cell = Cell.draw(grid.seed, n, d, repeat, grid.samples_per_class)
        yield from _run_cell(cell, conditions, classifiers)


def _run_cell(
    cell: Cell, conditions: Sequence[Condition], classifiers: Mapping[str, Learner]
) -> Iterator[Result]:
    _, n, d, repeat = cell.key
    clean = {model: cell.fit(classifier, cell.train) for model, classifier in classifiers.items()}
    for condition in conditions:
        train, test = condition.distort(cell)
        for model, classifier in classifiers.items():
            predictor = cell.fit(classifier, train) if condition.changes_training else clean[model]
            accuracy = cell.accuracy(predictor, test)
            yield Result(
                condition.setting, condition.noise, condition.p, n, d, repeat, model, accuracy
            )
