"""The artificial study beside cvxpy, and its standard l2 fits beside libsvm."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import cvxpy as cp
from sklearn.svm import SVC

from benchmarks.harness import PROGRAMS, REPOSITORY, Row, best_time, time_process
from invarix import InvariantSVC
from invarix.arrays import Floats
from invarix.jobs.config import complete_config
from invarix.jobs.papers import whole_grid
from invarix.models.registry import INVARIANCES, NORMS
from invarix.studies.artificial_experiment import Cell, Grid, plan, run_grid

_PEER_SAMPLE = 90  # training sets, evenly spread over the grid


def cvxpy_fit(X: Floats, signs: Floats, norm: str, invariance: str) -> None:
    weights = cp.Variable(X.shape[1])
    intercept = cp.Variable() if invariance in ("none", "shift") else 0
    penalty = cp.sum_squares(weights) / 2 if norm == "l2" else cp.norm1(weights)
    hinge = cp.sum(cp.pos(1 - cp.multiply(signs, X @ weights + intercept)))
    constraints = [cp.sum(weights) == 0] if invariance in ("shift", "affine") else []
    with suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
        cp.Problem(cp.Minimize(penalty + hinge), constraints).solve(solver=cp.CLARABEL)


def training_sets(grid: Grid) -> Iterator[tuple[Cell, Floats]]:
    for n, d, repeat, conditions in plan(grid):
        cell = Cell.draw(grid.seed, n, d, repeat, grid.samples_per_class)
        yield cell, cell.train
        yield from ((cell, c.distort(cell)[0]) for c in conditions if c.changes_training)


def cvxpy_seconds(sets: list[tuple[Cell, Floats]]) -> float:
    """cvxpy cannot search gene pairs, so the monotone fits count as free for it."""
    sample = sets[:: max(1, len(sets) // _PEER_SAMPLE)]

    def fit_sample() -> None:
        for cell, X in sample:
            for norm in NORMS:
                for invariance in INVARIANCES[:-1]:
                    cvxpy_fit(X, 2.0 * cell.codes - 1, norm, invariance)

    return best_time(fit_sample, repeats=1) * len(sets) / len(sample)


def fit_each(estimator: SVC | InvariantSVC, cells: list[Cell]) -> None:
    for cell in cells:
        estimator.fit(cell.train, cell.codes)


def rows() -> Iterator[Row]:
    grid = Grid(**whole_grid(complete_config({})["artificial_study"], seed=0))
    sets = list(training_sets(grid))
    data = f"{len(sets) * len(grid.models):,} fits"
    ours = best_time(lambda: list(run_grid(grid)), repeats=2, budget=30)
    yield Row("artificial study", data, ours, "cvxpy with Clarabel", cvxpy_seconds(sets), 5)

    for n in grid.dimensions:
        cells = [cell for cell, X in sets if X is cell.train and X.shape[1] == n]
        ours, peer = (
            best_time(partial(fit_each, estimator, cells))
            for estimator in (InvariantSVC(), SVC(kernel="linear"))
        )
        size = f"{len(cells)} fits of {2 * grid.samples_per_class} x {n}"
        yield Row("artificial study, l2 none", size, ours, 'SVC(kernel="linear")', peer, 1)

    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAMS / "snakemake", "artificial_study", "--cores", "2"]
        seconds, peak = time_process([*command, "--directory", folder], cwd=REPOSITORY)
    yield Row("artificial study with report", data, seconds, interface="snakemake", peak_mb=peak)
