"""Whether an asked sensitivity of 0.95 is met on new samples: simulated, and in other laboratories.

Run with `python -m benchmarks.operating_point`. The second table needs the reference data.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.transfer_tasks import WITHOUT_SIGNAL, trials
from invarix.arrays import Floats, Indices
from invarix.evaluation.cross_validation import fit_folds
from invarix.evaluation.threshold import OperatingPoint, offsets_of
from invarix.models.learner import Task
from invarix.models.predictors import Predictor, predicted_codes
from invarix.models.registry import ModelEntry, build_learner

ASKED = 0.95
GENES, MODULES, MARKERS = 500, 25, 40
CASES = (10, 20, 50, 100)  # and as many controls
MODELS: dict[str, ModelEntry] = {
    "auto": "auto",
    "auto, 20 genes": {"model": "auto", "max_genes": 20},
    "svm-l2-none": "svm-l2-none",
    "elastic-net": "elastic-net",
}
Record = dict[str, object]


def simulated(random: np.random.Generator, cases: int) -> tuple[Floats, Indices]:
    """Genes vary in modules, noise has heavy tails, and some cases are much milder than others."""
    codes = np.arange(2 * cases) % 2
    X = np.linspace(6, 10, GENES)[np.arange(GENES) * 211 % GENES] + 0.7 * random.standard_t(
        5, (len(codes), GENES)
    )
    X += 0.4 * random.normal(size=(len(codes), MODULES))[:, np.arange(GENES) % MODULES]
    severity = codes * random.gamma(6, 0.1, len(codes))
    X[:, :MARKERS] += np.outer(severity, np.resize([1, -1], MARKERS))
    return X, codes


def fitted(model: ModelEntry, task: Task, positive: int) -> Predictor:
    point = OperatingPoint(task.classes[positive], "sensitivity", ASKED)
    everyone = [np.arange(len(task.X))]
    return next(fit_folds(build_learner(model), replace(task, threshold=point), everyone))


def measured(predictor: Predictor, X: Floats, codes: Indices, positive: int) -> dict[str, float]:
    scores, cases = predictor.scores(X), codes == positive
    right = predicted_codes(scores) == codes
    by_default = predicted_codes(scores + offsets_of(predictor.details)) == codes
    return {
        "sensitivity": right[cases].mean(),
        "under 0.9": right[cases].mean() < 0.9,
        "specificity": right[~cases].mean(),
        "default sensitivity": by_default[cases].mean(),
        "default specificity": by_default[~cases].mean(),
    }


def simulation(cohorts: int, models: list[str]) -> Iterator[Record]:
    for cases in CASES:
        for seed in range(cohorts):
            random = np.random.default_rng([cases, seed])
            task, new = Task.from_labels(*simulated(random, cases)), simulated(random, 250)
            for name in models:
                rates = measured(fitted(MODELS[name], task, 1), *new, 1)
                yield {"model": name, "cases": cases, **rates}


def laboratories() -> Iterator[Record]:
    """Each two-class cohort from all the others of its task, with either class as the positive."""
    for trial in trials("many"):
        X, codes, studies, new, truth = trial.arrays()
        if codes.max() > 1 or trial.task == WITHOUT_SIGNAL:
            continue
        task = Task.from_labels(X, codes, studies=studies)
        for name in ("auto", "auto, 20 genes"):
            for how, own in {"studies": task, "folds": replace(task, studies=None)}.items():
                for positive in (0, 1):
                    rates = measured(fitted(MODELS[name], own, positive), new, truth, positive)
                    yield {"model": name, "left out": how, "task": trial.task, **rates}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200, help="simulated, of each size")
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS)[:-1])
    parser.add_argument("--simulation-only", action="store_true")
    options = parser.parse_args()
    if options.models:
        cells = pd.DataFrame(simulation(options.cohorts, options.models)).groupby(
            ["model", "cases"]
        )
        table = cells.mean().assign(error=cells["sensitivity"].sem())
        print(table.round(3).to_string(), flush=True)
    if not options.simulation_only:
        by_task = pd.DataFrame(laboratories()).groupby(["model", "left out", "task"]).mean()
        print(by_task.groupby(level=[0, 1]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
