"""From an SVM's settings to its solver and each sample's cost."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Split
from invarix.compiled import in_threads
from invarix.errors import InputError
from invarix.models.learner import Scored, Task, TwoClassLearner
from invarix.models.predictors import Predictor, join_classes
from invarix.models.registry import INVARIANCES, NORMS, SOLVERS, require_solver_fits
from invarix.models.svm.fold_data import FoldData
from invarix.models.svm.l1 import L1Solver
from invarix.models.svm.l2 import MANY_SAMPLES, Fits, L2Solver
from invarix.models.svm.pairs import PairSolver
from invarix.models.svm.problem import Design
from invarix.progress import Progress, with_progress


def _counts(task: Task, trains: Sequence[Indices]) -> Floats:
    return np.array([np.bincount(train, minlength=len(task.X)) for train in trains], float)


def _each_class(solver: L2Solver, task: Task, costs: Floats) -> list[Fits]:
    progress = Progress(len(task.positives), "classes")

    def fit(positive: int) -> Fits:
        fits = solver.fit(task.signs(positive), costs)
        progress.advance()
        return fits

    in_turn = in_threads if len(task.X) > MANY_SAMPLES else map
    first, *others = task.positives  # the first leaves the Gram matrix for them
    return [fit(first), *in_turn(fit, others)]


def _held_out(by_class: Sequence[Fits], splits: Sequence[Split]) -> list[Floats]:
    scores = np.stack([fits.scores for fits in by_class], axis=2)
    scores = scores[..., 0] if len(by_class) == 1 else scores
    return [fold[test] for fold, (_, test) in zip(scores, splits, strict=True)]


class SVMLearner(TwoClassLearner):
    """The fitting behind `InvariantSVC`, which describes the arguments."""

    takes_missing = True

    def __init__(
        self,
        norm: str = "l2",
        invariance: str = "none",
        C: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        solver: str = "auto",
    ) -> None:
        self.norm = norm
        self.invariance = invariance
        self.C = C
        self.class_weight = class_weight
        self.solver = solver

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterable[Predictor]:
        counts = _counts(task, trains)
        return self._fit(task, FoldData.of(task, counts), positive, self._costs(task, counts))

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        return self.fit_counted(task, _counts(task, trains))

    def fit_counted(self, task: Task, counts: Floats) -> Iterator[Predictor]:
        """One predictor per row of `counts`, which says how often each sample is trained on."""
        data, costs = FoldData.of(task, counts), self._costs(task, counts)
        positives = with_progress(task.positives, len(task.positives), "classes")
        by_class = [self._fit(task, data, positive, costs) for positive in positives]
        yield from map(join_classes, zip(*by_class, strict=True))

    def scored_predictors(self, task: Task, splits: Sequence[Split]) -> Iterator[Scored]:
        """An l2 fit leaves every sample's score, from the Gram matrix."""
        counts = _counts(task, [train for train, _ in splits])
        data = FoldData.of(task, counts)
        if not isinstance(solver := self._solver(data), L2Solver):
            return super().scored_predictors(task, splits)
        by_class = _each_class(solver, task, self._costs(task, counts))
        rules = (map(data.placed, solver.predictors(fits), count()) for fits in by_class)
        joined = map(join_classes, zip(*rules, strict=True))
        return zip(joined, _held_out(by_class, splits), strict=True)

    def held_out_scores(self, task: Task, splits: Sequence[Split]) -> list[Floats]:
        counts = _counts(task, [train for train, _ in splits])
        if not isinstance(solver := self._solver(FoldData.of(task, counts)), L2Solver):
            return super().held_out_scores(task, splits)
        return _held_out(_each_class(solver, task, self._costs(task, counts)), splits)

    def _fit(self, task: Task, data: FoldData, positive: int, costs: Floats) -> Iterator[Predictor]:
        predictors = self._solver(data).solve(task.signs(positive), costs)
        return map(data.placed, predictors, range(len(costs)))

    def _solver(self, data: FoldData) -> L1Solver | L2Solver | PairSolver:
        for name, choices in (("norm", NORMS), ("invariance", INVARIANCES), ("solver", SOLVERS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        require_solver_fits(f"svm-{self.norm}-{self.invariance}", self.solver)
        if data.X.shape[1] < 2 and self.invariance not in ("none", "scale"):
            raise ValueError(
                f"{self.invariance} invariance compares features, but X has 1 feature(s)."
            )
        if self.invariance == "monotone":
            return PairSolver(data, squared=self.norm == "l2")
        has_intercept = self.invariance in ("none", "shift")
        design = Design(data, has_intercept, zero_sum=self.invariance in ("shift", "affine"))
        return L2Solver(design, self.solver == "osqp") if self.norm == "l2" else L1Solver(design)

    def _costs(self, task: Task, counts: Floats) -> Floats:
        """Training sets x samples: each sample's C, and zero where it is left out."""
        if not (isinstance(self.C, Real) and 0 < self.C < np.inf):
            raise ValueError(f"C must be a positive number, not {self.C!r}.")
        if self.class_weight is None:
            return self.C * counts
        if self.class_weight == "balanced":
            sizes = counts @ np.eye(len(task.classes))[task.codes]
            weights = sizes.mean(axis=1, keepdims=True) / sizes
        else:
            weights = self._given_weights(task.classes.tolist())
        return np.ascontiguousarray(self.C * counts * weights[..., task.codes])

    def _given_weights(self, labels: list[Any]) -> Floats:
        given = self.class_weight
        if not isinstance(given, Mapping) or not all(0 < w < np.inf for w in given.values()):
            raise ValueError(
                f"class_weight must be None, 'balanced' or positive weights, not {given!r}."
            )
        if set(given) - set(labels) and set(labels) - set(given):
            raise InputError(f"class_weight names {list(given)}, but the classes are {labels}.")
        return np.array([given.get(label, 1.0) for label in labels], float)
