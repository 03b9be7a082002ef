"""Grow a run of trees on every training set of a block of repeats."""

from invarix.classifiers.forest import RandomForest
from invarix.evaluation.cross_validation import fit_folds
from invarix.models.predictor_io import write_forests
from invarix.progress import with_progress
from invarix.stages.fold_work import FoldWork


def run(
    dataset: str, splits: str, grown: str, block: str, trees: str, seed: int, scores_only: bool
) -> None:
    first, last = map(int, trees.split("-"))
    work = FoldWork.load(dataset, splits, block, {"model": f"forest-{last}"})
    trains = work.trains(with_all_samples=not scores_only and work.repeats.start == 0)
    forests = fit_folds(RandomForest(last, seed, first_tree=first - 1), work.task, trains)
    write_forests(grown, list(with_progress(forests, len(trains), "folds")))
