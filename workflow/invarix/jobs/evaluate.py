"""The stages of rules/evaluate.smk: cross-validation, the final models and the summary."""

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.jobs import In, Out
from invarix.models.registry import SVMS, ModelSpec, build_learner
from invarix.store import read_store
from invarix.tsv import read_tsv, write_tsv


def cross_validate(
    dataset: In,
    splits: In,
    blocks: list[In],
    trees: list[In],
    models: list[ModelSpec],
    seed: int,
    held_out: list[Out],
    predictions: list[Out],
    model_file: list[Out],
    signature: list[Out],
    misclassified: list[Out],
    stress: list[Out],
    classes: list[Out],
) -> None:
    """For each model, fit every fold, unless other jobs have in `blocks`, and write the results."""
    from invarix.evaluation import signature as genes
    from invarix.evaluation.fold_work import FoldWork
    from invarix.evaluation.noise import STRESS_COLUMNS, stress_rows
    from invarix.evaluation.performance import CLASS_COLUMNS
    from invarix.models.model_file import from_arrays, save_model

    cohort, assignment = Dataset.load(dataset), read_store(splits)[1]["folds"]
    if blocks:
        each = len(blocks) // len(models)
        results = [HeldOut.load(blocks[at : at + each]) for at in range(0, len(blocks), each)]
    else:
        work = FoldWork(cohort, models[0], assignment, seed, is_thorough=True)
        results = [work.cross_validate(trees)] if trees else work.cross_validate_all(models)
    for at, (model, result) in enumerate(zip(models, results, strict=True)):
        scores = np.concatenate(result.scores)
        rows = np.tile(np.arange(len(result.codes)), len(result.scores))
        result.save(held_out[at])
        write_tsv(predictions[at], result.prediction_columns, result.prediction_rows())
        missed = genes.misclassified_rows(cohort, rows, scores)
        write_tsv(misclassified[at], genes.MISCLASSIFIED_COLUMNS, missed)
        write_tsv(stress[at], STRESS_COLUMNS, stress_rows(result.stressed, result.codes))
        write_tsv(classes[at], CLASS_COLUMNS, result.performance.class_rows(result.classes))

        used = []
        if model.has_model_file:
            predictor = from_arrays(result.fitted, {})
            save_model(model_file[at], result.portable(cohort, predictor, seed))
            used = genes.signature_rows(cohort, predictor, result.selected / result.sizes.size)
        write_tsv(signature[at], genes.SIGNATURE_COLUMNS, used)


def cross_validate_block(
    dataset: In,
    splits: In,
    trees: list[In],
    model: ModelSpec,
    repeats: list[int],
    seed: int,
    thorough: bool,
    held_out: Out,
) -> None:
    from invarix.evaluation.fold_work import FoldWork

    work = FoldWork.of_block(dataset, splits, model, repeats, seed, thorough)
    work.cross_validate(trees).save(held_out)


def grow_trees(
    dataset: In,
    splits: In,
    trees: list[int],
    repeats: list[int],
    seed: int,
    thorough: bool,
    grown: Out,
) -> None:
    """Forests share their trees: a job grows a run of them, and a forest joins those it needs."""
    from invarix.classifiers.forest import RandomForest
    from invarix.evaluation.fold_work import FoldWork

    first, last = trees
    model = ModelSpec.of(f"forest-{last}")
    work = FoldWork.of_block(dataset, splits, model, repeats, seed, thorough)
    work.grow(RandomForest(last, seed, first_tree=first - 1), grown)


def summarise(
    held_out: list[In], confounding: list[In], permutation: list[In], summary: Out
) -> None:
    """`held_out` runs through the datasets in the order of `confounding`."""
    rows, models = [], len(held_out) // len(confounding)
    for at, checks in enumerate(confounding):
        tests = [read_tsv(path)[0] for path in permutation if path.parents[1] == checks.parent]
        results = [HeldOut.load([path]) for path in held_out[at * models :][:models]]
        featured = min(results, key=lambda result: result.model.precedence)
        for result in results:
            row = result.judged_summary(read_tsv(checks), tests)
            rows.append(row | result.compared_with(featured))
    write_tsv(summary, list(rows[0]), rows)


def compile_kernels() -> None:
    """Fill Numba's cache at install time, so that the jobs of a first run do not all compile."""
    from invarix.evaluation.cross_validation import cross_predict
    from invarix.evaluation.splits import make_splits

    X, y = np.random.default_rng(0).normal(size=(12, 40)), np.arange(12) % 2
    for model in (*SVMS, "ktsp", "elastic-net"):
        cross_predict(build_learner(model), X, y, make_splits(y, None, 2, 1, 0))
