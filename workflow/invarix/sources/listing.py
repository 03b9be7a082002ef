"""A cohort whose samples are described, but whose values need not have been read yet.

What the loader of each kind of source returns, before labels are assigned.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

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


Fields: TypeAlias = dict[str, list[str]]  # one text per sample; the ids are under "sample"


def take(fields: Fields, rows: list[int]) -> Fields:
    return {name: [values[row] for row in rows] for name, values in fields.items()}


@dataclass(frozen=True)
class Listing:
    """Samples are chosen from `fields` first, so that RMA sees only those that stay."""

    place: str  # how messages name the source of the fields
    fields: Fields
    measure: Callable[[list[int]], Measurements]  # the values of these rows, in this order
    defaults: dict[str, Any] = field(default_factory=dict)  # settings the user may override

    @classmethod
    def of(cls, place: str, measured: Measurements, **defaults: Any) -> Self:
        def measure(rows: list[int]) -> Measurements:
            if rows == list(range(len(measured.values))):
                return measured
            samples = take(measured.samples, rows)
            return replace(measured, values=measured.values[rows], samples=samples)

        return cls(place, measured.samples, measure, defaults)
