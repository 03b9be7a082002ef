"""How often `covariates` says that expression adds to a clinical field, rightly and wrongly.

Run with `python -m benchmarks.covariates`.
"""

import argparse

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.covariates import covariate_rows
from invarix.evaluation.cross_validation import task_of
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.splits import assign_folds
from invarix.models.registry import ModelSpec, build_learner
from invarix.preprocess.covariates import covariates_of
from invarix.preprocess.normalise import Preprocessing

SAMPLES, GENES, MARKERS = 100, 200, 10
# How far the marker genes move with the field, and with the class itself.
CASES = {"are noise": (0, 0), "echo the field": (0.7, 0), "know more": (0, 0.8)}
POINTS = {"default": {}, "sensitivity 0.95": {"sensitivity": 0.95}}


def is_shown_to_add(seed: int, echo: float, own: float, point: dict[str, float]) -> bool:
    random = np.random.default_rng(seed)
    codes = np.arange(SAMPLES) % 2
    field, X = random.normal(size=SAMPLES) + codes, random.normal(8, 1, (SAMPLES, GENES))
    X[:, :MARKERS] += (echo * field + own * codes)[:, None]
    columns = {"sample": np.arange(SAMPLES), "label": codes, "field": field}
    samples = {name: list(map(str, cells)) for name, cells in columns.items()}
    cohort = Dataset.of(X, list(map(str, range(GENES))), samples, "log2", operating_point=point)
    model, folds = ModelSpec.of("auto"), assign_folds(codes, None, 5, 1, seed)
    result = FoldWork(cohort, model, folds, seed, is_thorough=False).cross_validate()
    fields, task = covariates_of(cohort, ["field"]), task_of(cohort, Preprocessing("log2"))
    return covariate_rows(fields, build_learner(model), task, result)[-1]["gain_low"] > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    cohorts = parser.parse_args().cohorts
    for case, effects in CASES.items():
        for threshold, point in POINTS.items():
            shown = sum(is_shown_to_add(seed, *effects, point) for seed in range(cohorts))
            print(f"Genes {case}, {threshold}: shown to add in {shown} of {cohorts}", flush=True)


if __name__ == "__main__":
    main()
