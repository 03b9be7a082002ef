"""`auto`: an SVM whose class, norm, C and signature size are chosen inside its training set.

The SVMs among which `auto` chooses, and how one is fitted on a training set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads
from invarix.errors import InputError
from invarix.evaluation.noise import NOISES, Spread, draw, proportionate_noise
from invarix.evaluation.splits import make_splits
from invarix.models.classifier import Classifier
from invarix.models.filters import require_count
from invarix.models.learner import Task
from invarix.models.predictors import Predictor, RankPredictor, predicted_codes
from invarix.models.prominence import prominence, sturdy_genes
from invarix.models.registry import INVARIANCES, NORMS
from invarix.models.svm.problem import balanced_costs
from invarix.models.svm.svm_learner import linear_solver
from invarix.preprocess.normalise import relative_ranks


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


# Each in order of preference.
SIZES = (500, 100, 20)
COSTS = (2.0, 0.2, 20.0)
KINDS = tuple(product(reversed(INVARIANCES), NORMS))
SETTINGS_TRIED = (len(SIZES) + len(KINDS) - 1) * len(COSTS)
INNER_FOLDS = 5
_NOISE_STRENGTH = 2.0
_STANDARD_ERRORS = 3.0  # Bonferroni's 5% for this many rivals; with less, one wins by luck


class AutoClassifier(Classifier):
    """A class-weighted SVM, tuned by inner cross-validation with and without per-sample noise.

    It starts from the setting that travels best, an l2 SVM on the ranks of 500 genes. It then tries
    other sizes and costs, and then the other classes and norms. Another setting takes over only if
    its balanced error is lower by three standard errors.

    `max_genes` bounds the whole signature; with more than two classes, they share it.
    """

    def __init__(self, max_genes: int | None = None, random_state: int = 0) -> None:
        self.max_genes = max_genes
        self.random_state = random_state

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[Predictor]:
        sizes = self._sizes(task)
        prominence(task)  # once, before the threads

        def fit(train: Indices) -> Predictor:
            setting = _choose(task, train, sizes, self.random_state)
            (predictor,) = TrainingSet(task, train, setting.genes).fit([setting])
            details = {"invariance": setting.invariance, "choice": setting.in_words()}
            return replace(predictor, details=details)

        for start in range(0, len(trains), 10):  # a few at a time, so that progress can show
            yield from in_threads(fit, trains[start : start + 10])

    def _sizes(self, task: Task) -> list[int]:
        most, problems = task.X.shape[1], len(task.positives)
        if most < 2:
            raise ValueError("auto compares features, but X has 1 feature(s).")
        if self.max_genes is not None:
            require_count("max_genes", self.max_genes)
            if self.max_genes < 2 * problems:
                raise InputError(
                    f"`max_genes: {self.max_genes}` is too few for {len(task.classes)} classes. "
                    f"Give at least {2 * problems}."
                )
            most = min(most, self.max_genes // problems)
        return list(dict.fromkeys(min(size, most) for size in SIZES))


def _choose(task: Task, train: Indices, sizes: Sequence[int], seed: int) -> Setting:
    best = Setting(*KINDS[0], sizes[0], COSTS[0])
    try:
        contest = _Contest(task, train, sizes[0], seed)
    except InputError:  # a class is too small to divide again
        return best
    (error,) = contest.errors([best], np.inf)
    bar = error - _STANDARD_ERRORS * contest.standard_error(error)
    for kind, size in [*product(KINDS[:1], sizes), *product(KINDS[1:], [None])]:
        if bar <= 0:
            break
        settings = [Setting(*kind, size or best.genes, cost) for cost in COSTS]
        errors = contest.errors(settings, bar)
        if errors.min() < bar:
            best, bar = settings[errors.argmin()], errors.min() - 1e-12
    return best


class _Contest:
    """The inner folds of one training set, each with its own choice of genes."""

    def __init__(self, task: Task, train: Indices, most_genes: int, seed: int) -> None:
        codes = task.codes[train]
        groups = None if task.groups is None else task.groups[train]
        self._task = task
        self._folds = [
            (TrainingSet(task, train[inner], most_genes), train[test], test)
            for inner, test in make_splits(codes, groups, INNER_FOLDS, 1, seed)
        ]
        self._shares = 1 / (len(task.classes) * np.bincount(codes)[codes])
        self._draws = draw(np.random.default_rng(seed), len(train))
        self._spread = Spread.of(task.X[train[:: len(train) // 4 + 1]])

    def standard_error(self, error: float) -> float:
        return float(np.sqrt(error * max(1 - error, 0) * (self._shares @ self._shares)))

    def errors(self, settings: Sequence[Setting], bar: float) -> Floats:
        """Balanced errors. They only add up, so a setting drops out once it reaches `bar`."""
        errors = np.zeros(len(settings))
        for training, rows, positions in self._folds:
            if not len(running := np.flatnonzero(errors < bar).tolist()):
                break
            predictors = training.fit([settings[at] for at in running])
            for at, predictor in zip(running, predictors, strict=True):
                mistakes = self._mistakes(predictor, settings[at].invariance, rows, positions)
                errors[at] += self._shares[positions] @ mistakes
        return errors

    def _mistakes(
        self, predictor: Predictor, invariance: str, rows: Indices, positions: Indices
    ) -> Floats:
        """Per sample: half for a mistake as it is, and half shared among the kinds of noise."""
        clean = self._task.X[np.ix_(rows, predictor.columns)]
        noisy = [
            proportionate_noise(clean, kind, _NOISE_STRENGTH, self._draws[positions], self._spread)
            for kind, noise in NOISES.items()
            if invariance not in noise.withstood_by
        ]
        calls = predicted_codes(predictor.signature_scores(np.vstack([clean, *noisy])))
        wrong = calls.reshape(-1, len(rows)) != self._task.codes[rows]
        share = 0.5 / (len(NOISES) - 1)
        return (1 - share * len(noisy)) * wrong[0] + share * wrong[1:].sum(axis=0)
