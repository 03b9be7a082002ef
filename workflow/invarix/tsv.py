"""The one writer of result tables, and its reader."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, cast

from invarix.files import atomic_path

# A spreadsheet runs these as formulas. Signed numbers and labels such as "+" or "-/-" are inert.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[+-](?![\s+/-]*$|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$))")
_SUSPECT = re.compile(r"\n(?:['=@+-]|[^\S\n])|\r")  # in lines: all that `_cell` may change

_CELLS_AT_ONCE = 1_000_000

Row = Sequence[Any] | Mapping[str, Any]


def write_tsv(path: str | Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write atomically. Floats keep every digit; None and NaN are empty cells."""
    with atomic_path(path) as partial, open(partial, "w", encoding="utf-8", newline="") as stream:
        write_rows(stream, columns, rows)


def write_matrix(path: str | Path, columns: Sequence[str], ids: Sequence[str], values: Any) -> None:
    """A row of `values` after each id, gzipped. The csv module would take ten times as long."""
    import pyarrow as pa
    from isal import igzip
    from pyarrow import compute

    step = max(1, _CELLS_AT_ONCE // len(columns))
    with (
        atomic_path(path) as partial,
        open(partial, "wb") as file,
        igzip.IGzipFile("", "wb", 1, file, mtime=0) as packed,
        io.TextIOWrapper(packed, "utf-8", newline="") as stream,
    ):
        write_rows(stream, columns, [])
        quoting = csv.writer(stream, dialect="excel-tab", lineterminator="\t")
        for start in range(0, len(ids), step):
            block = values[start : start + step]
            cells = pa.array(block.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
            ends = pa.array(range(0, block.size + 1, block.shape[1]), pa.int32())
            lines = compute.binary_join(pa.ListArray.from_arrays(ends, cells), "\t")
            for name, line in zip(ids[start : start + step], lines.to_pylist(), strict=True):
                quoting.writerow([_cell(name)])
                stream.write(f"{line}\n")


def write_rows(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(stream, dialect="excel-tab", lineterminator="\n")
    writer.writerow(map(_cell, columns))
    rows = iter(rows)
    while block := list(islice(rows, max(1, _CELLS_AT_ONCE // len(columns)))):
        if isinstance(block[0], Mapping):
            block = [list(map(cast(Mapping[str, Any], row).get, columns)) for row in block]
        writer.writerows(zip(*map(_cells, zip(*block, strict=True)), strict=True))


def read_tsv(path: str | Path, limit: int | None = None) -> list[dict[str, str]]:
    """The first `limit` rows of a result table, or all, with text as it was before writing."""
    with open(path, encoding="utf-8", newline="") as stream:
        rows = ([unescaped(cell) for cell in row] for row in csv.reader(stream, "excel-tab"))
        columns = next(rows)
        return [dict(zip(columns, row, strict=True)) for row in islice(rows, limit)]


def unescaped(cell: str) -> str:
    """A cell without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cells(column: tuple[Any, ...]) -> Iterable[Any]:
    """Most columns need no change, which is far quicker to see at once than cell by cell."""
    kinds = set(map(type, column))
    if kinds == {str}:
        is_plain = not _SUSPECT.search("\n" + "\n".join(column))
    else:
        is_plain = kinds <= {int, float} and not math.isnan(sum(column))
    return column if is_plain else map(_cell, column)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # The csv module leaves a lone carriage return unquoted, which would start a new row.
        text = value.replace("\r", " ")
        return f"'{text}" if _FORMULA.match(text) else text
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value)
