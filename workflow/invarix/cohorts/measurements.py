"""What the loader of each kind of source returns, before labels are assigned."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.dataset import Scale


@dataclass(frozen=True)
class Measurements:
    values: Floats  # samples x features, NaN where missing
    features: list[str]
    samples: dict[str, list[str]]  # every sample field, with the ids under "sample"
    scale: Scale
    symbols: list[str] | None = None  # one per feature, empty where unknown
    notes: list[str] = field(default_factory=list)  # what reading changed or left out
    inputs: dict[str, str] = field(default_factory=dict)  # file name to SHA-256
    frozen: dict[str, NDArray[Any]] = field(default_factory=dict)  # RMA's fitted arrays
    normalise: str = "none"  # what the values need, unless the config says otherwise
    reading: dict[str, Any] = field(default_factory=dict)  # options to read new samples alike
