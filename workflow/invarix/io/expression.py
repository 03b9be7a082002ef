"""What every reader of expression values returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from invarix.arrays import Floats
from invarix.dataset import Scale


@dataclass(frozen=True)
class Matrix:
    values: Floats  # samples x features, NaN where missing
    samples: list[str]
    features: list[str]
    symbols: list[str] | None = None  # one per feature, empty where unknown
    notes: list[str] = field(default_factory=list)  # what reading changed or left out
    scale: Scale | None = None  # where the format states it
    measure: str | None = None  # the column that was read, where the format has several
    averaged: list[str] = field(default_factory=list)  # the feature ids that were repeated


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names for a message."""
    shown = ", ".join(f"'{name[:80]}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
