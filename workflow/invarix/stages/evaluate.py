"""Cross-validate one model on one dataset, for a block of repeats."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.evaluation.cross_validation import fit_folds, held_out_scores
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.robustness import CONDITIONS, StressTest
from invarix.models.model_file import plain, to_arrays
from invarix.models.predictor_io import joined_forests
from invarix.models.predictors import Predictor
from invarix.models.registry import build_learner
from invarix.progress import with_progress
from invarix.stages.fold_work import FoldWork

_USE_EVERY_FEATURE = ("knn-", "autoencoder-")


def run(
    dataset: str,
    splits: str,
    grown: list[str],
    held_out: str,
    block: str,
    model: dict[str, Any],
    seed: int,
    scores_only: bool,
) -> None:
    work = FoldWork.load(dataset, splits, block, model)
    thorough = not scores_only and work.repeats.start == 0
    stress = StressTest(work.cohort.matrix, work.preprocessing, seed) if thorough else None
    record = _Record(work)
    if grown:
        record.add_predictors(joined_forests(grown), stress)
    else:
        classifier = build_learner(model, seed)
        if scores_only and model["model"].startswith(_USE_EVERY_FEATURE) and "pairs" not in model:
            record.add_scores(held_out_scores(classifier, work.task, work.splits))
        else:
            record.add_predictors(fit_folds(classifier, work.task, work.trains(thorough)), stress)
    record.finished(model).save(held_out)


class _Record:
    """Takes from each fold's predictor what is kept, so that only one is in memory at a time."""

    def __init__(self, work: FoldWork) -> None:
        self._work = work
        self._tests = [test for _, test in work.splits]
        self._scores: list[Floats] = []
        self._sizes: list[int] = []
        self._details: list[dict[str, Any]] = []
        self._selected = np.zeros(work.task.X.shape[1], np.intp)
        self._stressed = np.empty((0, len(work.task.X)), np.int16)
        self._fitted: dict[str, Any] = {}

    def add_scores(self, scores: list[Floats]) -> None:
        self._scores = scores
        self._sizes = [len(self._selected)] * len(scores)
        self._details = [{}] * len(scores)
        self._selected += len(scores)

    def add_predictors(self, predictors: Iterable[Predictor], stress: StressTest | None) -> None:
        """One predictor per fold, and then perhaps one of all samples."""
        X, remaining = self._work.task.X, iter(predictors)
        per_repeat = len(self._tests) // len(self._work.repeats)
        if stress:
            self._stressed = np.empty((len(CONDITIONS), len(X)), np.int16)
        for fold, test in enumerate(with_progress(self._tests, len(self._tests), "folds")):
            predictor = next(remaining)
            self._scores.append(predictor.scores(X[test]))
            self._sizes.append(len(predictor.columns))
            self._details.append(plain(predictor.details))
            self._selected[predictor.columns] += 1
            if stress and fold < per_repeat:
                self._stressed[:, test] = stress.predict(predictor, test)
        for predictor in remaining:
            header, arrays = to_arrays(predictor)
            self._fitted = header | arrays

    def finished(self, model: dict[str, Any]) -> HeldOut:
        cohort, folds = self._work.cohort, self._work.folds
        per_repeat = len(self._tests) // len(folds)
        scores = np.empty(folds.shape + self._scores[0].shape[1:])
        for fold, (test, held_out) in enumerate(zip(self._tests, self._scores, strict=True)):
            scores[fold // per_repeat, test] = held_out
        return HeldOut(
            dataset=cohort.name,
            model=model,
            classes=cohort.classes,
            samples=cohort.samples,
            codes=cohort.codes,
            folds=folds,
            scores=scores,
            sizes=np.reshape(self._sizes, (len(folds), per_repeat)),
            selected=self._selected,
            details=self._details,
            stressed=self._stressed,
            fitted=self._fitted,
        )
