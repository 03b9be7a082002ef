"""One model on the folds of one dataset: from their fits to the `HeldOut` that is kept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import fit_folds, held_out_scores, scored_folds, task_of
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.metrics import Target
from invarix.evaluation.noise import CONDITIONS, StressTest
from invarix.evaluation.splits import nested_splits, splits_of
from invarix.evaluation.threshold import offsets_of
from invarix.models.learner import Learner, Scored, scored
from invarix.models.model_file import plain, to_arrays
from invarix.models.portable import preprocessing_for
from invarix.models.predictors import Predictor
from invarix.models.reference_predictors import ForestPredictor
from invarix.models.registry import ModelSpec, build_learner
from invarix.preprocess.groups import strata_of
from invarix.progress import with_progress
from invarix.store import read_store, write_store

_USE_EVERY_FEATURE = ("knn-", "autoencoder-")


class _Fit(NamedTuple):
    scores: Floats  # of the held-out samples
    size: int  # of the signature
    details: dict[str, Any]


class FoldWork:
    """`folds` is repeats x samples.

    Thorough work adds the stress test, the fits that test the calibration, and one on all samples.
    """

    def __init__(
        self, cohort: Dataset, model: ModelSpec, folds: Indices, seed: int, is_thorough: bool
    ) -> None:
        self._cohort, self._model, self._folds = cohort, model, folds
        self._seed, self._is_thorough = seed, is_thorough
        self._preprocessing = preprocessing_for(cohort, model)
        self._task = task_of(cohort, self._preprocessing)
        self._splits = splits_of(folds)
        self._target = Target.of(cohort)
        self._fitted = list(self._splits)  # with those of thorough work
        self._stress = StressTest(cohort, self._preprocessing, seed) if is_thorough else None
        if is_thorough:
            self._parts, self._nested = nested_splits(self._task.codes, self._task.groups, seed)
            everyone = np.arange(len(cohort.matrix))
            self._fitted += [*self._nested, (everyone, everyone[:1])]  # its score is not used

    @classmethod
    def of_block(
        cls,
        dataset: Path,
        splits: Path,
        model: ModelSpec,
        repeats: Sequence[int],
        seed: int,
        is_thorough: bool,
    ) -> Self:
        """`repeats` is the first and the last, from 1. Only the first block can be thorough."""
        first, last = repeats
        folds = read_store(splits)[1]["folds"][first - 1 : last]
        return cls(Dataset.load(dataset), model, folds, seed, is_thorough and first == 1)

    def cross_validate(self, trees: Sequence[Path] = ()) -> HeldOut:
        """A forest is joined from `trees`, the files of `grow`, if there are any."""
        model, task = self._model, self._task
        if trees:
            forests = map(ForestPredictor.joined, zip(*map(_read_forests, trees), strict=True))
            return self._record([model], [scored(forests, task, self._fitted)])[0]
        is_dense = model.id.startswith(_USE_EVERY_FEATURE) and not model.options
        if self._is_thorough or not is_dense or task.counted is not None:
            return self.cross_validate_all([model])[0]
        scores = held_out_scores(build_learner(model, self._seed), task, self._splits)
        fits = [_Fit(own, task.X.shape[1], {}) for own in scores]
        return self._held_out(model, fits, np.full(task.X.shape[1], len(fits)))

    def cross_validate_all(self, models: Sequence[ModelSpec]) -> list[HeldOut]:
        """Models with the same preprocessing as this work's, which share what they can."""
        learners = (build_learner(model, self._seed) for model in models)
        return self._record(
            models, [scored_folds(own, self._task, self._fitted) for own in learners]
        )

    def fit_all_samples(self) -> Predictor:
        everyone = np.arange(len(self._task.X))
        (predictor,) = fit_folds(build_learner(self._model, self._seed), self._task, [everyone])
        return predictor

    def grow(self, forest: Learner, path: Path) -> None:
        trains = [train for train, _ in self._fitted]
        forests = with_progress(fit_folds(forest, self._task, trains), len(trains), "folds")
        arrays = [to_arrays(forest)[1] for forest in forests]
        lengths = {name: [len(fold[name]) for fold in arrays] for name in arrays[0]}
        stacked = {name: np.concatenate([fold[name] for fold in arrays]) for name in lengths}
        write_store(path, lengths, stacked)

    def _record(
        self, models: Sequence[ModelSpec], runs: Sequence[Iterable[Scored]]
    ) -> list[HeldOut]:
        """Take from each predictor what is kept, so that only one fold's are in memory."""
        samples, features = self._task.X.shape
        folds, stressed_folds = len(self._splits), len(self._splits) // len(self._folds)
        stressed = np.empty((len(models), len(CONDITIONS), samples), np.int16)
        selected = np.zeros((len(models), features), np.intp)
        kept: list[list[_Fit]] = [[] for _ in models]
        in_step = with_progress(zip(*runs, strict=True), len(self._fitted), "fits")
        for fold, ((_, test), fits) in enumerate(zip(self._fitted, in_step, strict=True)):
            predictors = [predictor for predictor, _ in fits]
            for at, (predictor, scores) in enumerate(fits):
                kept[at].append(_Fit(scores, len(predictor.columns), plain(predictor.details)))
                selected[at, predictor.columns] += fold < folds
            if self._stress and fold < stressed_folds:
                stressed[..., test] = self._stress.predict(predictors, test)

        results = []
        for at, model in enumerate(models):
            result = self._held_out(model, kept[at][:folds], selected[at])
            if self._is_thorough:
                header, arrays = to_arrays(predictors[at]) if model.has_model_file else ({}, {})
                nested = self._nested_scores(kept[at][folds:-1], result.scores.shape[1:])
                result = replace(
                    result, stressed=stressed[at], nested=nested, fitted=header | arrays
                )
            results.append(result)
        return results

    def _nested_scores(self, fits: Sequence[_Fit], shape: tuple[int, ...]) -> Floats | None:
        nested = np.full((self._parts.max() + 1, *shape), np.nan)
        for (_, test), fit in zip(self._nested, fits, strict=True):
            parts = self._parts[test]
            other_part = parts.min() + parts.max() - parts
            nested[other_part, test] = fit.scores + offsets_of(fit.details)
        return nested if self._nested else None

    def _held_out(self, model: ModelSpec, fits: Sequence[_Fit], selected: Indices) -> HeldOut:
        scores, sizes, details = map(list, zip(*fits, strict=True))
        cohort, folds = self._cohort, self._folds
        per_repeat = len(scores) // len(folds)
        by_sample = np.empty(folds.shape + scores[0].shape[1:])
        for fold, ((_, test), own) in enumerate(zip(self._splits, scores, strict=True)):
            by_sample[fold // per_repeat, test] = own
        return HeldOut(
            dataset=cohort.name,
            model=model,
            classes=cohort.classes,
            samples=cohort.samples,
            codes=cohort.codes,
            folds=folds,
            scores=by_sample,
            sizes=np.reshape(sizes, (len(folds), per_repeat)),
            selected=selected,
            details=details,
            stressed=np.empty((0, folds.shape[1]), np.int16),
            fitted={},
            target=self._target,
            groups=cohort.groups,
            strata=strata_of(cohort),
        )


def _read_forests(path: Path) -> Iterator[ForestPredictor]:
    lengths, stacked = read_store(path)
    by_fold = (np.split(stacked[name], np.cumsum(sizes)[:-1]) for name, sizes in lengths.items())
    for arrays in zip(*by_fold, strict=True):
        yield ForestPredictor(**dict(zip(lengths, arrays, strict=True)), details={})
