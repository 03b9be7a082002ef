"""The one object that every source yields and every later stage reads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.store import read_store, write_store

Scale: TypeAlias = Literal["linear", "counts", "log2"]


@dataclass(frozen=True)
class Dataset:
    """A labelled cohort.

    `matrix` is samples x features as the source gave it, with NaN for a missing value;
    `normalise` and `transform` name the per-sample steps that come before a classifier.
    `samples` maps column names to text: always `sample` and `label`, and, where known, `group`
    (the subject), `batch` and `subset` (a published division, `train` or `test`).
    """

    name: str
    matrix: Floats
    features: list[str]
    samples: dict[str, list[str]]
    scale: Scale
    normalise: str = "none"
    transform: str = "none"
    symbols: list[str] | None = None  # one per feature, empty where unknown
    citation: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # file name to SHA-256
    notes: list[str] = field(default_factory=list)  # what reading changed or left out
    reading: dict[str, Any] = field(default_factory=dict)  # settings to read new samples alike
    frozen: dict[str, NDArray[Any]] = field(default_factory=dict)  # RMA's fitted arrays

    @property
    def classes(self) -> list[str]:
        """Sorted labels. With two, a score of zero or more means the second."""
        return sorted(set(self.samples["label"]))

    @property
    def codes(self) -> Indices:
        """Each sample's position in `classes`."""
        position = {label: code for code, label in enumerate(self.classes)}
        return np.array([position[label] for label in self.samples["label"]], np.intp)

    def save(self, path: str | Path) -> None:
        header = dict(vars(self))
        write_store(path, header, {"matrix": header.pop("matrix"), **header.pop("frozen")})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        header, arrays = read_store(path)
        return cls(matrix=arrays.pop("matrix"), frozen=arrays, **header)
