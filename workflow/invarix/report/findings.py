"""What the report knows about one dataset."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.splits import group_codes
from invarix.evaluation.verdict import confounders
from invarix.models.model_file import from_arrays
from invarix.models.portable import file_guarantee
from invarix.models.predictors import Predictor
from invarix.models.registry import invariance_of
from invarix.tsv import read_tsv

Rows: TypeAlias = list[dict[str, str]]  # a result table, as `read_tsv` gives it
Table: TypeAlias = str | Path | None  # where it lies, if the run wrote one
SIGNIFICANCE = 0.05
_MOST_GENES = 15


@dataclass(frozen=True)
class ModelResult:
    folder: str  # the model's name in paths
    held_out: HeldOut
    signature: Table = None
    misclassified: Table = None
    stress: Table = None
    batches: Table = None

    @property
    def name(self) -> str:
        return self.held_out.model.name

    @property
    def id(self) -> str:
        return self.held_out.model.id

    @property
    def invariance(self) -> str:
        """That of the classifier alone, without preprocessing."""
        return invariance_of(self.id)

    @cached_property
    def predictor(self) -> Predictor:
        """The one fitted on all samples."""
        return from_arrays(self.held_out.fitted, {})

    @cached_property
    def by_repeat(self) -> dict[str, Floats]:
        return self.held_out.rates_by_repeat()

    def mean(self, rate: str) -> float:
        return float(self.by_repeat[rate].mean())

    def rows(self, table: str) -> Rows:
        path = getattr(self, table)
        return read_tsv(path, _MOST_GENES if table == "signature" else None) if path else []

    @property
    def stress_loss(self) -> int:
        """The most points of balanced accuracy that a distortion cost."""
        scores = [float(row["balanced_accuracy"]) for row in self.rows("stress")]
        return math.ceil(100 * (scores[0] - min(scores)) - 1e-9)


@dataclass(frozen=True)
class Findings:
    folder: str  # the dataset's name in paths
    dataset: Dataset
    models: list[ModelResult]  # in the order of the config
    permutation: Sequence[str | Path] = ()
    confounding: Sequence[str | Path] = ()
    validation: Sequence[str | Path] = ()
    seed: int = 0

    def rows(self, table: str) -> Rows:
        return [row for path in getattr(self, table) for row in read_tsv(path)]

    @property
    def featured(self) -> ModelResult:
        """`auto`, or else the first model listed. The results have no say in this choice."""
        return min(self.models, key=lambda m: (m.id != "auto", m.id == "majority"))

    @property
    def ordered(self) -> list[ModelResult]:
        return sorted(self.models, key=lambda model: model is not self.featured)

    @property
    def chance(self) -> float:
        """The balanced accuracy of any rule that ignores the data."""
        return 1 / len(self.dataset.classes)

    @cached_property
    def groups(self) -> Indices:
        return group_codes(self.dataset.groups, len(self.dataset.matrix))

    def interval(self, model: ModelResult, balanced: bool = False) -> tuple[float, float]:
        rates = model.held_out.performance.rates()
        rate = "balanced_accuracy" if balanced else "accuracy"
        return rates[f"{rate}_low"], rates[f"{rate}_high"]

    def guarantee(self, model: ModelResult) -> str:
        return file_guarantee(self.dataset, model.held_out.model, model.predictor)

    def path(self, kind: str, model: ModelResult) -> str:
        """One of the model's files, as seen from the report."""
        return f"{self.folder}/{kind}/{model.folder}.{'json' if kind == 'models' else 'tsv'}"

    @property
    def always_missed(self) -> list[tuple[dict[str, str], int]]:
        """The featured model's stubborn errors, each with the number of models that share it."""
        counts = Counter(row["sample"] for m in self.models for row in m.rows("misclassified"))
        rows = [(row, counts[row["sample"]]) for row in self.featured.rows("misclassified")]
        return sorted(rows, key=lambda row: -row[1])

    @property
    def pooled_batches(self) -> Rows:
        return [row for m in self.ordered for row in m.rows("batches") if row["batch"] == "(all)"]

    @property
    def test(self) -> dict[str, str] | None:
        """The featured model's permutation test, or else the first: never the smallest p-value."""
        own = self.featured.id
        return min(self.rows("permutation"), key=lambda row: row["model"] != own, default=None)

    @property
    def test_finds_link(self) -> bool | None:
        """None without a test of enough shuffles to be significant."""
        if self.test and 1 / (int(self.test["permutations"]) + 1) <= SIGNIFICANCE:
            return float(self.test["p_value"]) <= SIGNIFICANCE
        return None

    @property
    def confounders(self) -> list[str]:
        rows = self.rows("confounding")
        summary = self.featured.held_out.judged_summary(rows)
        return [row["statement"] for row in confounders(summary, rows)]

    @cached_property
    def verdict(self) -> str:
        """The model's interval and the permutation test, which may be of another, must agree."""
        clear = self.interval(self.featured, balanced=True)[0] > self.chance
        if not (clear or self.test_finds_link):
            return "Not shown to beat chance"
        if self.confounders:
            return "Confounded with batch"
        agreed = clear and self.test_finds_link is not False
        return "Better than chance" if agreed else "Weak evidence"
