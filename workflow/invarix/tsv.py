"""The one writer of result tables, and its reader."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from invarix.files import atomic_path

# A spreadsheet runs these as formulas. Signed numbers and labels such as "+" or "-/-" are inert.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[+-](?![\s+/-]*$|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$))")

Row = Sequence[Any] | Mapping[str, Any]


def write_tsv(path: str | Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write atomically. Floats keep every digit; None and NaN are empty cells."""
    with atomic_path(path) as partial, open(partial, "w", encoding="utf-8", newline="") as stream:
        write_rows(stream, columns, rows)


def write_rows(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(stream, dialect="excel-tab", lineterminator="\n")
    writer.writerow(map(_cell, columns))
    for row in rows:
        values = (row.get(column) for column in columns) if isinstance(row, Mapping) else row
        writer.writerow(map(_cell, values))


def read_tsv(path: str | Path, limit: int | None = None) -> list[dict[str, str]]:
    """The first `limit` rows of a result table, or all, with text as it was before writing."""
    with open(path, encoding="utf-8", newline="") as stream:
        rows = ([unescaped(cell) for cell in row] for row in csv.reader(stream, "excel-tab"))
        columns = next(rows)
        return [dict(zip(columns, row, strict=True)) for row in islice(rows, limit)]


def unescaped(cell: str) -> str:
    """A cell without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # The csv module leaves a lone carriage return unquoted, which would start a new row.
        text = value.replace("\r", " ")
        return f"'{text}" if _FORMULA.match(text) else text
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value)
