"""How often the 95% intervals of a cross-validation hold the truth, and noise gets a verdict.

Run with `python -m benchmarks.coverage [cohorts per design]`. Each simulated cohort goes through
the workflow's own 10 x 10 cross-validation. The truth is what the model that was fitted on all its
samples achieves on 2,000 new ones.
"""

import sys
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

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

MODELS = [ModelSpec.of(m) for m in ("auto", {"model": "svm-l2-affine", "class_weight": "balanced"})]
GENES, TELLING, FACTORS = 500, 16, 3


class Design(NamedTuple):
    factors: bool  # whether hidden factors make the genes vary together
    samples: int
    ill_share: float
    signal: float  # the shift, in standard deviations, of the genes that tell the class


DESIGNS = [Design(*each) for each in product((True, False), (30, 100), (0.5, 0.25), (0, 0.6, 1.2))]
Trial = tuple[HeldOut, dict[str, float]]  # a cross-validation, and the true rates


def simulated(design: Design, seed: int, size: int = 0) -> Dataset:
    """Log values with each gene's own level, hidden factors, and each sample's own level."""
    population = np.random.default_rng(0)
    levels, loadings = population.normal(8, 1, GENES), population.normal(0, 0.3, (FACTORS, GENES))
    random, size = np.random.default_rng([1, DESIGNS.index(design), seed]), size or design.samples
    is_ill = np.arange(size) < np.ceil(design.ill_share * design.samples) * size / design.samples
    values = levels + random.normal(size=(size, GENES)) + random.normal(0, 0.3, (size, 1))
    values += design.factors * random.normal(size=(size, FACTORS)) @ loadings
    values[is_ill, :TELLING] += design.signal * np.resize([1, -1], TELLING)
    sheet = {
        "sample": [f"s{row}" for row in range(size)],
        "label": np.where(is_ill, "ill", "healthy").tolist(),
    }
    return Dataset.of(values, [f"g{gene}" for gene in range(GENES)], sheet, "log2")


@cache
def new_samples(design: Design) -> Dataset:
    return simulated(design, seed=0, size=2000)


def cross_validated(cohort: Dataset, model: ModelSpec, seed: int) -> HeldOut:
    folds = assign_folds(cohort.codes, cohort.groups, 10, 10, seed)
    return FoldWork(cohort, model, folds, seed, is_thorough=True).cross_validate()


def trial(design: Design, model: ModelSpec, seed: int) -> Trial:
    result, new = cross_validated(simulated(design, seed), model, seed), new_samples(design)
    scores = from_arrays(result.fitted, {}).scores(new.matrix)
    codes = np.tile(result.codes, len(result.scores))
    calibration = Calibration.fit(np.concatenate(result.scores), codes, len(result.codes))
    probabilities = calibration.probabilities(scores)[None]
    return result, Performance(new.codes, scores[None], None, result.target, probabilities).rates()


def outcomes(own: Trial, other: Trial) -> list[float]:
    """Whether each interval holds; the verdict; the true balanced accuracy and excess Brier."""
    (result, truth), row = own, own[0].judged_summary([])
    held = [
        np.nan if np.isnan(row[r] + truth[r]) else row[f"{r}_low"] <= truth[r] <= row[f"{r}_high"]
        for r in RATES
    ]
    lead = paired_difference(result.performance, other[0].performance)
    true_lead = truth["balanced_accuracy"] - other[1]["balanced_accuracy"]
    excess = truth["brier"] - result.performance.prevalence_brier
    better = row["verdict"] is Verdict.BETTER
    return [*held, lead.low <= true_lead <= lead.high, better, truth["balanced_accuracy"], excess]


def main(cohorts: int, trial: Callable[[Design, ModelSpec, int], Trial] = trial) -> None:
    columns = ["model", "factors", "samples", "share ill", "signal", *RATES, "paired difference"]
    columns += ["better than chance", "true balanced accuracy", "Brier over the prevalence's"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    found: dict[Design, list[list[list[float]]]] = {design: [] for design in DESIGNS}

    def show(designs: list[Design], *names: object) -> None:
        means = np.nanmean(np.array([found[design] for design in designs], float), axis=(0, 1))
        for model, own in zip(MODELS, means, strict=True):
            cells = [model.id, *names, *(f"{100 * mean:.1f}" for mean in own)]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    for design in DESIGNS:
        for seed in range(1, cohorts + 1):
            first, second = (trial(design, model, seed) for model in MODELS)
            found[design].append([outcomes(first, second), outcomes(second, first)])
        show([design], *design)
    for size in sorted({design.samples for design in DESIGNS}):
        show([design for design in DESIGNS if design.samples == size], "both", size, "all", "all")
    show([design for design in DESIGNS if not design.signal], "both", "all", "all", 0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
