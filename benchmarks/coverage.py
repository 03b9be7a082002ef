"""How often the 95% intervals of a cross-validation hold the truth, and noise gets a verdict.

Run with `python -m benchmarks.coverage [cohorts per line]`. Each simulated cohort goes through the
workflow's own 10 x 10 cross-validation. The truth is what the model that was fitted on all its
samples achieves on 4,000 new ones.
"""

import sys
from itertools import product

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.performance import RATES, Performance, paired_difference
from invarix.evaluation.splits import assign_folds
from invarix.evaluation.verdict import Verdict
from invarix.models.calibration import Calibration
from invarix.models.model_file import from_arrays
from invarix.models.registry import ModelSpec

MODELS = ("auto", {"model": "svm-l2-affine", "class_weight": "balanced"}, "svm-l1-shift")
SIZES = (30, 100)
RARE_SHARES = (0.5, 0.25)
SIGNALS = (0.0, 0.6, 1.2)  # the shift, in standard deviations, of the genes that tell the class
GENES, TELLING, FACTORS = 200, 12, 3


def simulated(samples: int, share: float, signal: float, seed: int) -> Dataset:
    """Log values with each gene's own level, hidden factors, and each sample's own level."""
    population, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    levels, loadings = population.normal(8, 1, GENES), population.normal(0, 0.3, (FACTORS, GENES))
    is_case = np.arange(samples) < share * samples
    values = levels + random.normal(size=(samples, GENES)) + random.normal(0, 0.3, (samples, 1))
    values += random.normal(size=(samples, FACTORS)) @ loadings
    values[is_case, :TELLING] += signal * np.resize([1, -1], TELLING)
    sheet = {
        "sample": [f"s{row}" for row in range(samples)],
        "label": np.where(is_case, "ill", "healthy").tolist(),
    }
    return Dataset.of(values, [f"g{gene}" for gene in range(GENES)], sheet, "log2")


def cross_validated(cohort: Dataset, model: ModelSpec, seed: int) -> HeldOut:
    folds = assign_folds(cohort.codes, cohort.groups, 10, 10, seed)
    return FoldWork(cohort, model, folds, seed, is_thorough=True).cross_validate()


def true_rates(result: HeldOut, population: Dataset) -> dict[str, float]:
    scores = from_arrays(result.fitted, {}).scores(population.matrix)
    codes = np.tile(result.codes, len(result.scores))
    calibration = Calibration.fit(np.concatenate(result.scores), codes, len(result.codes))
    probabilities = calibration.probabilities(scores)[None]
    return Performance(population.codes, scores[None], None, result.target, probabilities).rates()


def trial(population: Dataset, cohort: Dataset, seed: int) -> list[list[float]]:
    """Per model: whether each interval holds, the verdict, and the Brier score's excess."""
    results = [cross_validated(cohort, ModelSpec.of(model), seed) for model in MODELS]
    truths = [true_rates(result, population) for result in results]
    outcomes = []
    for at, (result, truth) in enumerate(zip(results, truths, strict=True)):
        row, lead = (
            result.judged_summary([]),
            paired_difference(result.performance, results[at - 1].performance),
        )
        held = [
            np.nan
            if np.isnan(row[r] + truth[r])
            else row[f"{r}_low"] <= truth[r] <= row[f"{r}_high"]
            for r in RATES
        ]
        true_lead = truth["balanced_accuracy"] - truths[at - 1]["balanced_accuracy"]
        excess = truth["brier"] - result.performance.prevalence_brier
        better = row["verdict"] is Verdict.BETTER
        outcomes.append(
            [*held, lead.low <= true_lead <= lead.high, better, truth["balanced_accuracy"], excess]
        )
    return outcomes


def main(cohorts: int) -> None:
    columns = ["model", "samples", "rare share", "signal", *RATES, "paired difference"]
    columns += ["better than chance", "true balanced accuracy", "Brier over the prevalence's"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")

    def show(outcomes: np.ndarray, *design: object) -> None:
        for model, means in zip(MODELS, np.nanmean(outcomes, axis=0), strict=True):
            cells = [ModelSpec.of(model).id, *design, *(f"{100 * mean:.1f}" for mean in means)]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    seeds = iter(range(1, sys.maxsize))
    for size in SIZES:
        lines = []
        for share, signal in product(RARE_SHARES, SIGNALS):
            population = simulated(4000, np.ceil(share * size) / size, signal, seed=0)
            runs = (next(seeds) for _ in range(cohorts))
            lines.append([trial(population, simulated(size, share, signal, s), s) for s in runs])
            show(np.array(lines[-1], float), size, share, signal)
        show(np.concatenate(lines).astype(float), size, "all", "all")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
