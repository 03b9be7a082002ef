"""What expression adds to clinical fields, and how a test does in each subgroup.

The joint model is a logistic regression on the fields and on one expression score. In training,
that score is each sample's held-out one (pre-validation, Tibshirani and Efron 2002): a score from a
model that had seen the sample would look perfect, and leave the fields no say.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask, Split
from invarix.evaluation.cross_validation import fit_folds, held_out_scores
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.performance import RATE_COLUMNS, Performance, paired_difference
from invarix.evaluation.splits import splits_of
from invarix.evaluation.threshold import inner_splits, offsets_of
from invarix.models.learner import Learner, Task, TwoClassLearner
from invarix.models.predictors import LinearPredictor, Predictor, predicted_codes
from invarix.preprocess.covariates import Covariate
from invarix.progress import with_progress

_RATES = tuple(column for column in RATE_COLUMNS if not column.startswith("brier"))
_OF_BOTH_SIDES = tuple(c for c in _RATES if c.startswith(("balanced", "ppv", "npv")))
_GAIN = ("gain", "gain_low", "gain_high", "p_value")
COVARIATE_COLUMNS = ("inputs", "model", "samples", *_RATES, *_GAIN)
SUBGROUP_COLUMNS = ("field", "subgroup", "model", "samples", "positives", *_RATES)
_NEWTON_STEPS = 50


class RidgeLogistic(TwoClassLearner):
    """For a few columns: standardised, with classes weighing alike, and scikit-learn's C = 1."""

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[LinearPredictor]:
        for train in trains:
            X, inside = task.X[train], task.codes[train] == positive
            centre = X.mean(axis=0)
            spread = np.where(np.ptp(X, axis=0) > 1e-9 * np.abs(centre), X.std(axis=0), np.inf)
            *slopes, intercept = _newton(np.c_[(X - centre) / spread, np.ones(len(X))], inside)
            weights = np.array([slopes / spread])
            yield LinearPredictor(np.arange(X.shape[1]), weights, intercept - weights @ centre)


def _newton(design: Floats, inside: Mask) -> Floats:
    costs = 0.5 / np.where(inside, inside.mean(), 1 - inside.mean())
    ridge = np.append(np.ones(design.shape[1] - 1), 0)
    point = np.zeros(len(ridge))
    for _ in range(_NEWTON_STEPS):
        fitted = (1 + np.tanh(design @ point / 2)) / 2
        gradient = (costs * (fitted - inside)) @ design + ridge * point
        hessian = (design.T * (costs * fitted * (1 - fitted))) @ design + np.diag(ridge)
        point -= (step := np.linalg.solve(hessian, gradient))
        if np.abs(step).max() < 1e-8:
            break
    return point


def covariate_rows(
    covariates: Sequence[Covariate], learner: Learner, task: Task, expression: HeldOut
) -> list[dict[str, Any]]:
    """Fields, expression and both, on the folds of `expression`, which `learner` gave on `task`.

    `gain` is in balanced accuracy, over the fields alone.
    """
    splits = splits_of(expression.folds)
    values = np.hstack([covariate.values for covariate in covariates])
    fields = replace(task, X=values, counted=None, _derived={})
    alone = fit_folds(RidgeLogistic(), fields, [train for train, _ in splits])
    joint = _joint_fits(fields, learner, task, expression)
    baseline = _performance(((predictor, fields.X) for predictor in alone), splits, expression)
    rows = []
    for inputs, performance in {
        "fields": baseline,
        "expression": expression.performance,
        "both": _performance(joint, splits, expression),
    }.items():
        row = {"inputs": inputs, "samples": len(task.codes), **performance.rates()}
        if performance is not baseline:
            row["model"] = expression.model.name
            row |= dict(zip(_GAIN, paired_difference(performance, baseline), strict=True))
        rows.append(row)
    return rows


def _joint_fits(
    fields: Task, learner: Learner, task: Task, expression: HeldOut
) -> Iterator[tuple[Predictor, Floats]]:
    """For each fold, the joint model and every sample's inputs to it."""
    splits, unshifted = splits_of(expression.folds), replace(task, threshold=None)
    for fold, (train, _) in enumerate(with_progress(splits, len(splits), "folds")):
        inner = inner_splits(task, train)
        scored = np.concatenate([held for _, held in inner])
        scores = expression.unshifted[fold * len(expression.folds) // len(splits)].copy()
        scores[scored] = np.concatenate(held_out_scores(learner, unshifted, inner))
        both = replace(fields, X=np.c_[fields.X, scores])
        (predictor,) = fit_folds(RidgeLogistic(), both, [np.sort(scored)])
        yield predictor, both.X


def _performance(
    fits: Iterator[tuple[Predictor, Floats]], splits: Sequence[Split], like: HeldOut
) -> Performance:
    scores, calls = np.empty_like(like.scores), np.empty_like(like.folds)
    for fold, ((predictor, X), (_, test)) in enumerate(zip(fits, splits, strict=True)):
        repeat, own = fold * len(scores) // len(splits), predictor.scores(X[test])
        calls[repeat, test] = predicted_codes(own)
        scores[repeat, test] = own + offsets_of(predictor.details)
    return replace(like.performance, scores=scores, decided=calls, probabilities=None)


def subgroup_rows(covariates: Sequence[Covariate], result: HeldOut) -> Iterator[dict[str, Any]]:
    """The rates of one model's held-out calls, among the samples of each subgroup."""
    positive = result.target.positive
    for covariate in covariates:
        for subgroup in covariate.order:
            members = np.flatnonzero(np.array(covariate.subgroups) == subgroup)
            rates = result.performance.among(members).rates()
            codes = result.codes[members]
            has_one_class = len(np.unique(codes)) == 1
            yield {
                "field": covariate.name,
                "subgroup": subgroup,
                "model": result.model.name,
                "samples": len(members),
                "positives": None if positive is None else int(np.sum(codes == positive)),
                **rates,
                **dict.fromkeys(_OF_BOTH_SIDES if has_one_class else ()),
            }
