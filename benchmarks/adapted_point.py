"""Whether `invarix adapt` meets an asked sensitivity of 0.95 in the new laboratory, and its cost.

Run with `python -m benchmarks.adapted_point`. All but the simulation needs the reference data. Each
class of each trial is the positive in turn. No sample whose label was used is tested, and
a trial that `adapt` refuses counts only under `refused`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from benchmarks.operating_point import ASKED, GENES, MODELS, Record, simulated
from benchmarks.transfer_tasks import PROTOCOLS, WITHOUT_SIGNAL, trials
from invarix.arrays import Floats, Indices
from invarix.errors import InputError
from invarix.evaluation.cross_validation import fit_folds, held_out_scores
from invarix.evaluation.threshold import OperatingPoint, inner_splits, offsets_of
from invarix.models.adapt import ScoreProfile, estimate_offsets, to_operating_point
from invarix.models.learner import Task
from invarix.models.new_scores import leads_of
from invarix.models.predictors import predicted_codes
from invarix.models.registry import build_learner

SIMULATED = 100  # laboratories


@dataclass(frozen=True)
class Scored:
    """A new laboratory's scores, and what the model knows from training."""

    scores: Floats
    truth: Indices
    profile: ScoreProfile
    thresholds: list[Floats]  # offsets, with each class as the positive
    by_order: bool

    @classmethod
    def of(cls, model: str, task: Task, new: Floats, truth: Indices) -> Self:
        learner, everyone = build_learner(MODELS[model]), np.arange(len(task.X))
        predictor, splits = next(fit_folds(learner, task, [everyone])), inner_splits(task, everyone)
        rows = np.concatenate([held for _, held in splits])
        held_out = np.concatenate(list(held_out_scores(learner, task, splits)))
        points = (OperatingPoint(name, "sensitivity", ASKED) for name in task.classes)
        thresholds = [offsets_of(at(predictor, task, rows, held_out).details) for at in points]
        studies = None if task.studies is None else task.studies[rows]
        profile = ScoreProfile.of(held_out, task.codes[rows], studies)
        return cls(predictor.scores(new), truth, profile, thresholds, model.startswith("auto"))

    def rates(self, positive: int, threshold: Floats, tested: Indices) -> Record:
        """`best` is the specificity of the best threshold in hindsight at the asked sensitivity."""
        scores, cases = self.scores[tested], self.truth[tested] == positive
        scores = scores - threshold
        called, leads = predicted_codes(scores) == positive, leads_of(scores, positive)
        lowest = np.sort(leads[cases])[int(round((1 - ASKED) * cases.sum(), 9))]
        specificity, best = 1 - called[~cases].mean(), np.mean(leads[~cases] < lowest)
        return {
            "sensitivity": called[cases].mean(),
            "under 0.8": float(called[cases].mean() < 0.8),
            "specificity": specificity,
            "best": best,
            "useless": float(specificity < 0.1 and best >= 0.5),
        }


def supplies(truth: Indices, positive: int) -> Iterator[tuple[str, Indices, bool]]:
    """What a laboratory might supply: its description, its rows, and whether they are labelled."""
    random = np.random.default_rng([positive, *truth])
    cases, controls = (
        random.permutation(np.flatnonzero(own)) for own in (truth == positive, truth != positive)
    )
    yield "all, unlabelled", np.arange(len(truth)), False
    yield "a tenth cases, unlabelled", np.r_[controls, cases[: max(len(controls) // 9, 1)]], False
    rows = np.r_[cases, controls]
    few = [rows[truth[rows] == code][:3] for code in np.unique(truth)]
    yield "3 labels of each class", np.concatenate(few), True


def records(found: Scored) -> Iterator[Record]:
    everyone = np.arange(len(found.truth))
    for positive, threshold in enumerate(found.thresholds):
        yield {"adapted on": "nothing", **found.rates(positive, threshold, everyone)}
        for supply, rows, labelled in supplies(found.truth, positive):
            codes = found.truth[rows] if labelled else None
            try:
                moved = estimate_offsets(found.profile, found.scores[rows], codes, found.by_order)
            except InputError:
                yield {"adapted on": supply, "refused": 1.0}
                continue
            tested = np.setdiff1d(everyone, rows) if labelled else everyone
            further = to_operating_point(found.profile, moved, positive, "sensitivity", ASKED)
            rates = found.rates(positive, moved.offsets + further, tested)
            yield {"adapted on": supply, **rates, "refused": 0.0}


def cohorts(protocol: str) -> Iterator[tuple[str, Task, Floats, Indices]]:
    if protocol == "simulated":
        for seed in range(SIMULATED):
            random = np.random.default_rng(seed)
            task, (new, truth) = Task.from_labels(*simulated(random, 100)), simulated(random, 50)
            # The laboratory has its own contrast, bias of each gene, and further noise.
            new = new * random.uniform(0.5, 1.2) + random.normal(0, random.uniform(0, 1), GENES)
            yield protocol, task, new + random.normal(0, random.uniform(0, 0.4), new.shape), truth
        return
    more = protocol == "more-classes"
    for trial in trials("one" if more else protocol):
        X, codes, studies, new, truth = trial.arrays()
        if (codes.max() > 1) == more and trial.task != WITHOUT_SIGNAL:
            task = Task.from_labels(X, codes, studies=studies if studies.any() else None)
            yield trial.task, task, new, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    protocols = (*PROTOCOLS, "more-classes", "simulated")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS)[:-1])
    parser.add_argument("--protocols", nargs="+", choices=protocols, default=protocols)
    options = parser.parse_args()
    table = pd.DataFrame(
        record | {"protocol": protocol, "model": model, "task": name}
        for protocol in options.protocols
        for name, *cohort in cohorts(protocol)
        for model in options.models
        for record in records(Scored.of(model, *cohort))
    )
    keys = ["protocol", "model", "adapted on"]
    by_task = table.groupby([*keys, "task"], sort=False).mean()
    print(by_task.groupby(keys, sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
