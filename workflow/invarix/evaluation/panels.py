"""Accuracy against the number of genes: each panel beside `auto` with no limit."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from invarix.evaluation.performance import RATE_COLUMNS, Performance, paired_difference

POOLED = "(all)"
_COMPARISON = ("difference", "difference_low", "difference_high", "p_value", "worse")
PANEL_COLUMNS = (
    *("genes", "model", "features", *RATE_COLUMNS, *_COMPARISON),
    *("worse_elsewhere", "smallest", "model_file", "gene_list"),
)
_OF_CALLS = tuple(column for column in RATE_COLUMNS if not column.startswith("brier"))
ELSEWHERE_COLUMNS = (
    *("genes", "model", "validated_on", "samples"),
    *(*_OF_CALLS, *_COMPARISON, "model_file"),
)

Row = dict[str, Any]


class Tested(NamedTuple):
    """What one model did in cross-validation, and on each other cohort by name."""

    within: Performance
    elsewhere: Mapping[str, Performance]


def compared(panel: Performance, full: Performance) -> Row:
    """The panel's rates, and its balanced accuracy less that of all genes."""
    difference = paired_difference(panel, full)
    cells = (*difference, _word(difference.high < 0))
    return {
        "samples": len(panel.codes),
        **panel.rates(),
        **dict(zip(_COMPARISON, cells, strict=True)),
    }


def elsewhere_rows(panel: Tested, full: Tested) -> Iterator[Row]:
    """A row for each cohort and, as small ones show little, a last one for all together."""
    for name, performance in panel.elsewhere.items():
        yield {"validated_on": name, **compared(performance, full.elsewhere[name])}
    if len(panel.elsewhere) > 1:
        pooled = (_pooled(list(tested.elsewhere.values())) for tested in (panel, full))
        row = compared(*pooled)
        yield {"validated_on": POOLED} | {k: v for k, v in row.items() if not k.startswith("auc")}


def panel_tables(panels: Sequence[tuple[Row, Tested]], full: Tested) -> tuple[list[Row], list[Row]]:
    """The rows of both tables, from each panel's own cells and results, smallest first."""
    within, elsewhere = [], []
    for cells, tested in panels:
        rows = [cells | row for row in elsewhere_rows(tested, full)]
        elsewhere += rows
        within.append(cells | compared(tested.within, full.within))
        within[-1]["worse_elsewhere"] = rows[-1]["worse"] if rows else None
    sound = [row for row in within if "yes" not in (row["worse"], row["worse_elsewhere"])]
    for row in within:
        row["smallest"] = _word(bool(sound) and row is sound[0])
    return within, elsewhere


def _pooled(parts: Sequence[Performance]) -> Performance:
    starts = np.cumsum([0, *(len(part.codes) for part in parts)])
    return Performance(
        np.concatenate([part.codes for part in parts]),
        np.concatenate([part.scores for part in parts], axis=1),
        np.concatenate([part.subjects + start for part, start in zip(parts, starts, strict=False)]),
        parts[0].target,
    )


def _word(holds: bool) -> str:
    return "yes" if holds else "no"
