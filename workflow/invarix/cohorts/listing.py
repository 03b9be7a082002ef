"""A cohort whose samples are described, but whose values need not have been read yet."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

from invarix.cohorts.measurements import Measurements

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
