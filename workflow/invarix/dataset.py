"""The one object that every reader and source yields and every later stage reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.store import read_store, write_store

if TYPE_CHECKING:
    import pandas as pd

Scale: TypeAlias = Literal["linear", "counts", "log2", "unstated"]
SCALES = ("linear", "counts", "log2")  # one of which a file's format or the config must state
# Columns of text by name. Not a DataFrame, since loading pandas would double a short job's time.
Columns: TypeAlias = dict[str, list[str]]
# The columns of a sample table that invarix fills, and where a source's field of that name goes.
SET_ASIDE = {name: f"{name} (source)" for name in ("label", "group", "batch", "subset", "study")}


def take_rows(table: Columns, rows: Sequence[int]) -> Columns:
    return {name: [cells[row] for row in rows] for name, cells in table.items()}


def stack_rows(tables: Sequence[Columns]) -> Columns:
    """Sample tables as one. A field is blank for the samples of a table that lacks it."""
    return {
        name: [cell for own in tables for cell in own.get(name, [""] * len(own["sample"]))]
        for name in dict.fromkeys(name for own in tables for name in own)
    }


@dataclass(frozen=True)
class Dataset:
    """A cohort: a matrix, a table of its features, a table of its samples, and its scale.

    `matrix` is samples x features as the source gave it, with NaN for a missing value;
    `normalise` and `transform` name the per-sample steps that come before a classifier.
    `feature_table` has `feature` (the ids) and, where known, `symbol`.
    `sample_table` has `sample` (the ids) and the source's own fields. Once the samples are
    labelled it has `label` and, where known, `group` (the subject), `batch`, `subset`
    (a published division, `train` or `test`) and `study` (where cohorts were joined).
    """

    matrix: Floats
    feature_table: Columns
    sample_table: Columns
    scale: Scale = "unstated"
    name: str = ""
    normalise: str = "none"
    transform: str = "none"
    positive: str | None = None  # the class that a test is to find
    prevalence: float | None = None  # its share where the test will be used
    operating_point: dict[str, float] = field(default_factory=dict)  # a rate, and its asked value
    citation: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # file name to SHA-256
    notes: list[str] = field(default_factory=list)  # what reading changed or left out
    ungrouped_subjects: bool = False  # subjects are known to repeat, but not which samples do
    reading: dict[str, Any] = field(default_factory=dict)  # settings to read new samples alike
    copies: list[list[str]] = field(default_factory=list)  # sets of samples that are all but equal
    depths: dict[str, float] = field(default_factory=dict)  # of reads, against the typical sample's
    frozen: dict[str, NDArray[Any]] = field(default_factory=dict)  # RMA's fitted arrays

    @classmethod
    def of(
        cls,
        matrix: Floats,
        features: list[str],
        samples: list[str] | Columns,
        scale: Scale = "unstated",
        symbols: list[str] | None = None,
        **facts: Any,
    ) -> Self:
        """From lists of ids. `symbols` has one per feature, empty where unknown."""
        feature_table = {"feature": features} | ({"symbol": symbols} if symbols else {})
        sample_table = samples if isinstance(samples, dict) else {"sample": samples}
        return cls(matrix, feature_table, sample_table, scale, **facts)

    @property
    def features(self) -> list[str]:
        return self.feature_table["feature"]

    @property
    def symbols(self) -> list[str] | None:
        return self.feature_table.get("symbol")

    @property
    def samples(self) -> list[str]:
        return self.sample_table["sample"]

    @property
    def labels(self) -> list[str]:
        return self.sample_table["label"]

    @property
    def groups(self) -> list[str] | None:
        return self.sample_table.get("group")

    @property
    def studies(self) -> list[str] | None:
        return self.sample_table.get("study")

    @property
    def fields(self) -> Columns:
        """The labelled samples' ids and all that the source says of them, under its own names."""
        own_name = {aside: name for name, aside in SET_ASIDE.items()}
        table = self.sample_table
        return {own_name.get(name, name): table[name] for name in table if name not in SET_ASIDE}

    @property
    def holds_reads(self) -> bool:
        """Whether the matrix counts reads. For `tpm` they have been divided by gene length."""
        return self.scale == "counts" and self.normalise != "tpm"

    @property
    def classes(self) -> list[str]:
        """Sorted labels. With two, a score of zero or more means the second."""
        return sorted(set(self.labels))

    @property
    def codes(self) -> Indices:
        """Each sample's position in `classes`."""
        position = {label: code for code, label in enumerate(self.classes)}
        return np.array([position[label] for label in self.labels], np.intp)

    def take_samples(self, rows: Sequence[int]) -> Self:
        if list(rows) == list(range(len(self.matrix))):
            return self
        table = take_rows(self.sample_table, rows)
        return replace(self, matrix=self.matrix[list(rows)], sample_table=table)

    def samples_named(self, names: Iterable[str]) -> Self:
        position = {name: at for at, name in enumerate(self.samples)}
        return self.take_samples([position[name] for name in names])

    def with_columns(self, **columns: list[str]) -> Self:
        """With these columns in its feature table."""
        return replace(self, feature_table=self.feature_table | columns)

    def take_features(self, columns: Sequence[int]) -> Self:
        table = take_rows(self.feature_table, columns)
        return replace(self, matrix=self.matrix.take(columns, axis=1), feature_table=table)

    def to_frame(self) -> "pd.DataFrame":
        """The values, with samples in rows."""
        import pandas as pd

        return pd.DataFrame(self.matrix, self.samples, self.features)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=[*self.notes, *notes])

    def save(self, path: str | Path) -> None:
        header = dict(vars(self))
        write_store(path, header, {"matrix": header.pop("matrix"), **header.pop("frozen")})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        header, arrays = read_store(path)
        return cls(matrix=arrays.pop("matrix"), frozen=arrays, **header)
