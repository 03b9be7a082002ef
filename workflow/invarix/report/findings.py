"""What the report knows about one dataset."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.intervals import accuracy_interval, balanced_interval
from invarix.evaluation.splits import group_codes

Rows: TypeAlias = list[dict[str, str]]  # a result table, as `read_tsv` gives it
ALL_BATCHES = "(all)"


def number(cell: str) -> float:
    return float(cell or "nan")


def estimate(row: dict[str, str], rate: str) -> tuple[float, float, float]:
    """A rate of a validation table, and the two ends of its interval."""
    return number(row[rate]), number(row[f"{rate}_low"]), number(row[f"{rate}_high"])


@dataclass(frozen=True)
class ModelResult:
    folder: str  # the model's name in paths
    held_out: HeldOut
    guarantee: str  # this and the next two are of the model fitted on all samples
    genes: int
    choice: str = ""  # what a model that tunes itself settled on, in words
    signature: Rows = field(default_factory=list)  # its strongest rows
    stress: Rows = field(default_factory=list)
    misclassified: Rows = field(default_factory=list)
    batches: Rows = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.held_out.model["name"])

    @property
    def id(self) -> str:
        return str(self.held_out.model["model"])

    @cached_property
    def by_repeat(self) -> dict[str, Floats]:
        return self.held_out.rates_by_repeat()

    def mean(self, rate: str) -> float:
        return float(self.by_repeat[rate].mean())


@dataclass(frozen=True)
class Findings:
    folder: str  # the dataset's name in paths
    dataset: Dataset
    models: list[ModelResult]  # in the order of the config
    permutation: Rows = field(default_factory=list)
    confounding: Rows = field(default_factory=list)
    validation: Rows = field(default_factory=list)

    @property
    def featured(self) -> ModelResult:
        """`auto`, or else the first model listed. The results have no say in this choice."""
        return min(self.models, key=lambda m: (m.id != "auto", m.id == "majority"))

    @property
    def recommends(self) -> bool:
        return self.featured.id == "auto"

    @property
    def ordered(self) -> list[ModelResult]:
        return sorted(self.models, key=lambda model: model is not self.featured)

    @property
    def repeats(self) -> int:
        return len(self.featured.held_out.sizes)

    @property
    def folds(self) -> int:
        return int(self.featured.held_out.sizes.shape[1])

    @property
    def chance(self) -> float:
        """The balanced accuracy of any rule that ignores the data."""
        return 1 / len(self.dataset.classes)

    @cached_property
    def groups(self) -> Indices:
        return group_codes(self.dataset.groups, len(self.dataset.matrix))

    def interval(self, model: ModelResult, balanced: bool = False) -> tuple[float, float]:
        codes = model.held_out.codes
        right = (model.held_out.predicted == codes).mean(axis=0)
        if balanced:
            return balanced_interval(right, self.groups, codes)
        return accuracy_interval(right, self.groups)

    def path(self, kind: str, model: ModelResult) -> str:
        """One of the model's files, as seen from the report."""
        return f"{self.folder}/{kind}/{model.folder}.{'json' if kind == 'models' else 'tsv'}"
