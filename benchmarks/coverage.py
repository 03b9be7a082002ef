"""How often the 95% intervals of a cross-validation hold the truth, and noise gets a verdict.

Run with `python -m benchmarks.coverage [cohorts per design] [kind ...]`. Each simulated cohort goes
through the workflow's own 10 x 10 cross-validation. The truth is what the model that was fitted on
all its samples achieves on 2,000 new subjects.
"""

import sys
from collections.abc import Sequence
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
KINDS = ("two classes", "three classes", "groups")


class Design(NamedTuple):
    factors: bool  # whether hidden factors make the genes vary together
    subjects: int
    ill_share: float
    signal: float  # the shift, in standard deviations, of the genes that tell the class
    kind: str = KINDS[0]


DESIGNS = [Design(*each) for each in product((True, False), (30, 100), (0.5, 0.25), (0, 0.6, 1.2))]
DESIGNS += [
    Design(factors, subjects, share, signal, kind)
    for kind in KINDS[1:]
    for factors, share in ((True, 0.5), (False, 0.25))
    for subjects, signal in product((30, 100), (0, 0.6, 1.2))
]
Trial = tuple[HeldOut, dict[str, float]]  # a cross-validation, and the true rates


def simulated(design: Design, seed: int, size: int = 0) -> Dataset:
    """Log values with each gene's own level, hidden factors, and each sample's own level.

    A third class is half of the healthy, with genes of its own. In groups, a subject has one to
    three samples, which share half of their variance.
    """
    population = np.random.default_rng(0)
    levels, loadings = population.normal(8, 1, GENES), population.normal(0, 0.3, (FACTORS, GENES))
    random, size = np.random.default_rng([1, DESIGNS.index(design), seed]), size or design.subjects
    ill = np.ceil(design.ill_share * design.subjects) * size / design.subjects
    labels = np.where(np.arange(size) < ill, "ill", "healthy")
    values = levels + random.normal(size=(size, GENES)) + random.normal(0, 0.3, (size, 1))
    values += design.factors * random.normal(size=(size, FACTORS)) @ loadings
    sheet, shift = {}, design.signal * np.resize([1, -1], TELLING)
    if design.kind == "three classes":
        labels[np.arange(size) >= (ill + size) / 2] = "other"
    elif design.kind == "groups":
        subjects = np.arange(size).repeat(1 + np.arange(size) % 3)
        own = values[subjects] - levels + random.normal(size=(len(subjects), GENES))
        values, labels = levels + own / np.sqrt(2), labels[subjects]
        sheet["group"] = subjects.astype(str).tolist()
    values[labels == "ill", :TELLING] += shift
    values[labels == "other", -TELLING:] += shift
    sheet |= {"sample": [f"s{row}" for row in range(len(values))], "label": labels.tolist()}
    return Dataset.of(values, [f"g{gene}" for gene in range(GENES)], sheet, "log2", positive="ill")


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


def main(cohorts: int, kinds: Sequence[str]) -> None:
    columns = ["model", "factors", "subjects", "share ill", "signal", "kind"]
    columns += [*RATES, "paired difference"]
    columns += ["better than chance", "true balanced accuracy", "Brier over the prevalence's"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    found: dict[Design, list[list[list[float]]]] = {design: [] for design in DESIGNS}

    def show(designs: list[Design], *names: object) -> None:
        means = np.nanmean(np.array([found[design] for design in designs], float), axis=(0, 1))
        for model, own in zip(MODELS, means, strict=True):
            cells = [model.id, *names, *(f"{100 * mean:.1f}" for mean in own)]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    for kind in kinds:
        designs = [design for design in DESIGNS if design.kind == kind]
        for design in designs:
            for seed in range(1, cohorts + 1):
                first, second = (trial(design, model, seed) for model in MODELS)
                found[design].append([outcomes(first, second), outcomes(second, first)])
            show([design], *design)
        for size in sorted({design.subjects for design in designs}):
            show([own for own in designs if own.subjects == size], "both", size, "all", "all", kind)
        show(designs, "both", "all", "all", "all", kind)
        show([design for design in designs if not design.signal], "both", "all", "all", 0, kind)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50, sys.argv[2:] or KINDS)
