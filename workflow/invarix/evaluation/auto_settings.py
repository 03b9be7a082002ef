"""The SVMs among which `auto` chooses, and how one is fitted on a training set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.classifiers.predictors import Predictor
from invarix.classifiers.prominence import sturdy_genes
from invarix.classifiers.rank_predictor import RankPredictor
from invarix.classifiers.svm.linear import linear_solver
from invarix.classifiers.svm.problem import balanced_costs
from invarix.classifiers.task import Task
from invarix.preprocessing.ranks import relative_ranks


@dataclass(frozen=True)
class Setting:
    invariance: str  # "monotone" is an SVM on the ranks of the signature's genes
    norm: str
    genes: int  # per two-class problem
    cost: float  # C, in units that make it independent of the data's spread

    def in_words(self) -> str:
        kind = {"monotone": "rank", "none": "standard"}.get(
            self.invariance, f"{self.invariance}-invariant"
        )
        return f"an {self.norm} {kind} SVM on {self.genes} genes, relative C = {self.cost:g}"


class TrainingSet:
    """Some rows of a task, with their genes chosen once for every setting."""

    def __init__(self, task: Task, rows: Indices, most_genes: int) -> None:
        self._task, self._rows = task, rows
        self._genes = [sturdy_genes(task, p, rows, most_genes) for p in task.positives]

    def fit(self, settings: Sequence[Setting]) -> list[Predictor]:
        """One predictor for each of `settings`, which differ only in their cost."""
        size = settings[0].genes
        by_class = [
            self._fit_two_class(settings, positive, genes[:size], strengths[:size])
            for positive, (genes, strengths) in zip(self._task.positives, self._genes, strict=True)
        ]
        return [
            parts[0] if len(parts) == 1 else parts[0].one_against_all(parts)
            for parts in zip(*by_class, strict=True)
        ]

    def _fit_two_class(
        self, settings: Sequence[Setting], positive: int, genes: Indices, strengths: Floats
    ) -> list[Predictor]:
        norm, on_ranks = settings[0].norm, settings[0].invariance == "monotone"
        values = self._task.X[np.ix_(self._rows, genes)]
        if on_ranks:  # weaker genes count for less, so that the signature's size matters little
            values = relative_ranks(values) * strengths
        signs = self._task.signs(positive)[self._rows]
        scaled = np.array([setting.cost for setting in settings]) * _cost_unit(values, norm)
        solver = linear_solver(values, norm, "none" if on_ranks else settings[0].invariance)
        rules = solver.solve(signs, np.outer(scaled, balanced_costs(signs)))
        if on_ranks:
            return [RankPredictor.on_ranks_of(genes, strengths, rule) for rule in rules]
        return [rule.among(genes) for rule in rules]


def _cost_unit(values: Floats, norm: str) -> float:
    variance = float(values.var(axis=0).sum())
    if variance <= 1e-20 * float(np.abs(values).max()) ** 2:
        return 1.0
    return 1 / variance if norm == "l2" else 4 / (len(values) * (variance / values.shape[1]) ** 0.5)
