"""What the report knows about one dataset. It decides nothing that a result table states."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.performance import Difference, Performance, paired_difference
from invarix.evaluation.threshold import DETAILS
from invarix.evaluation.verdict import Row, Verdict, confounders
from invarix.models.model_file import from_arrays
from invarix.models.portable import file_guarantee
from invarix.models.predictors import Predictor
from invarix.models.registry import ModelSpec, invariance_of
from invarix.report.clinical_findings import Covariates, Panels
from invarix.report.wording import as_float, median_or_counts

SIGNATURE_ROWS = 15
_USUAL_FIELDS = {
    "Age": re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE),
    "Sex": re.compile(r"(?<![a-z])(sex|gender)(?![a-z])", re.IGNORECASE),
    "Batch": re.compile(r"^batch$"),
}


def origin_of(dataset: Dataset) -> str:
    """The field that says where a sample was measured, if there is one."""
    return next((key for key in ("study", "batch") if key in dataset.sample_table), "")


@dataclass(frozen=True)
class ModelResult:
    folder: str  # the model's name in paths
    held_out: HeldOut
    summary: Row = field(default_factory=dict)  # its row of summary.tsv
    signature: Sequence[Row] = ()  # its strongest rows
    misclassified: Sequence[Row] = ()
    stress: Sequence[Row] = ()
    batches: Sequence[Row] = ()

    @cached_property
    def spec(self) -> ModelSpec:
        return ModelSpec.of(self.held_out.model)

    @property
    def name(self) -> str:
        return self.held_out.model.name

    @property
    def invariance(self) -> str:
        """That of the classifier alone, without preprocessing."""
        return invariance_of(self.spec.id)

    @cached_property
    def predictor(self) -> Predictor | None:
        """The one fitted on all samples, unless it is of a kind that has no model file."""
        return from_arrays(self.held_out.fitted, {}) if self.held_out.fitted else None

    @property
    def operating_point(self) -> Row | None:
        """How its threshold was set: on all samples or, without such a model, in a fold."""
        return (self.predictor.details if self.predictor else self.held_out.details[0]).get(DETAILS)

    @property
    def genes(self) -> int:
        return len(self.predictor.columns) if self.predictor else round(self.summary["features"])

    @cached_property
    def worst(self) -> dict[str, float]:
        """Balanced accuracy as measured, under `none`, and the lowest under each distortion."""
        lowest: dict[str, float] = {}
        for row in self.stress:
            kind = row["noise"] if float(row["strength"]) else "none"
            lowest[kind] = min(lowest.get(kind, 1), float(row["balanced_accuracy"]))
        return lowest

    @property
    def losses(self) -> dict[str, int]:
        """The distortions that cost balanced accuracy, and how many points."""
        shown = {kind: round(100 * rate) for kind, rate in self.worst.items()}
        return {kind: shown["none"] - rate for kind, rate in shown.items() if rate < shown["none"]}


@dataclass(frozen=True)
class Trial:
    """The models on a cohort that they were not trained on."""

    folder: str
    cohort: Dataset  # the samples that were tested, without their values
    rows: Mapping[str, Row]  # of validation.tsv, by model
    performance: Performance  # of the featured model

    @classmethod
    def of(
        cls, folder: str, other: Dataset, rows: Sequence[Row], calls: Sequence[Row], model: HeldOut
    ) -> Self:
        """From the dataset's validation.tsv, and the featured model's calls of the `other`."""
        cohort = other.take_features([]).samples_named(call["sample"] for call in calls)
        own = {row["model"]: row for row in rows if row["validated_on"] == other.name}
        return cls(folder, cohort, own, model.on_cohort(other, calls))


@dataclass(frozen=True)
class Findings:
    folder: str  # the dataset's name in paths
    dataset: Dataset
    models: list[ModelResult]  # the featured one first
    seed: int = 0
    permutation: Mapping[str, Row] = field(default_factory=dict)  # by the tested model's folder
    confounding: Sequence[Row] = ()
    quality: Sequence[Row] = ()
    trials: Sequence[Trial] = ()
    studies: Sequence[Row] = ()  # of studies.tsv
    panels: Panels | None = None
    covariates: Covariates | None = None

    @property
    def featured(self) -> ModelResult:
        return self.models[0]

    @property
    def performance(self) -> Performance:
        return self.featured.held_out.performance

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.featured.summary["verdict"])

    @property
    def confounders(self) -> list[Row]:
        return list(confounders(self.featured.summary, self.confounding))

    @property
    def unrecognised(self) -> list[str]:
        return [self.dataset.classes[code] for code in self.performance.unrecognised()]

    @property
    def usable(self) -> bool:
        return self.verdict is Verdict.BETTER and not self.unrecognised

    @property
    def chance(self) -> float:
        """The balanced accuracy of any rule that ignores the data."""
        return 1 / len(self.dataset.classes)

    @property
    def subjects(self) -> int:
        return int(self.performance.subjects.max()) + 1

    def short_of(self, rate: str, asked: float) -> list[str]:
        """The samples on which the featured model's interval lies wholly below `asked`."""
        rows = {"the held-out samples": self.featured.summary, **self.by_study}
        rows |= {trial.cohort.name: trial.rows[self.featured.name] for trial in self.trials}
        return [name for name, row in rows.items() if as_float(row[f"{rate}_high"]) < asked]

    def beats_chance(self, row: Row) -> bool:
        return as_float(row["balanced_accuracy_low"]) > self.chance

    def lead_over_featured(self, model: ModelResult) -> Difference:
        return paired_difference(model.held_out.performance, self.performance)

    def guarantee(self, model: ModelResult) -> str:
        if model.predictor is None:
            return "none"
        return file_guarantee(self.dataset, model.held_out.model, model.predictor)

    def path(self, kind: str, model: ModelResult | None = None) -> str:
        """One of a model's files as seen from the report, or nothing if it has none such."""
        model = model or self.featured
        if kind in ("models", "signatures") and model.predictor is None:
            return ""
        return f"{self.folder}/{kind}/{model.folder}.{'json' if kind == 'models' else 'tsv'}"

    @property
    def by_study(self) -> dict[str, Row]:
        """The featured model's rates on each study that was left out."""
        return {row["study"]: row for row in self.studies if row["model"] == self.featured.name}

    @property
    def test(self) -> Row | None:
        """The featured model's permutation test, or else the first: never the smallest p-value."""
        spec = self.featured.spec

        def unlikeness(row: Row) -> tuple[bool, bool]:
            return row["model"] != spec.id, row["options"] != spec.options_in_words

        return min(self.permutation.values(), key=unlikeness, default=None)

    @property
    def always_missed(self) -> list[tuple[Row, int]]:
        """The featured model's stubborn errors, each with the number of models that share it."""
        counts = Counter(row["sample"] for model in self.models for row in model.misclassified)
        rows = [(row, counts[row["sample"]]) for row in self.featured.misclassified]
        return sorted(rows, key=lambda row: -row[1])

    @cached_property
    def missing(self) -> int:
        return int(np.isnan(self.dataset.matrix).sum())

    @property
    def composition(self) -> list[dict[str, Any]]:
        """A paper's first table: a row for each class of each study and of each other cohort."""
        cohorts = [self.dataset, *(trial.cohort for trial in self.trials)]
        return [row for cohort in cohorts for row in _composition(cohort)]


def _composition(cohort: Dataset) -> Iterator[dict[str, Any]]:
    table = cohort.sample_table
    fields = {
        title: table[key]
        for title, pattern in _USUAL_FIELDS.items()
        if (key := next(filter(pattern.search, table), None))
    }
    origins = cohort.studies or [cohort.name] * len(cohort.samples)
    members = defaultdict(list)
    for at, cell in enumerate(zip(origins, cohort.labels, strict=True)):
        members[cell].append(at)
    for origin, label in sorted(members, key=lambda cell: (origins.index(cell[0]), cell[1])):
        own = members[origin, label]
        yield {
            "Cohort": origin,
            "Class": label,
            "Samples": len(own),
            **({"Subjects": len({cohort.groups[at] for at in own})} if cohort.groups else {}),
            **{key: median_or_counts([cells[at] for at in own]) for key, cells in fields.items()},
        }


def featured_first(
    models: Sequence[ModelResult], confounding: Sequence[Row], tests: Sequence[Row]
) -> list[ModelResult]:
    """Each with its summary; first `auto`, or else the first listed. No result has a say."""
    featured = min(models, key=lambda m: m.spec.precedence)
    # The others' probabilities are not shown, so they need not be calibrated.
    others = (
        replace(model, held_out=replace(model.held_out, nested=None))
        for model in models
        if model is not featured
    )
    return [
        replace(model, summary=model.held_out.judged_summary(confounding, tests))
        for model in (featured, *others)
    ]
