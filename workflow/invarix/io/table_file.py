"""Open a file of any table format. Its content tells the format, not its name."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from invarix.errors import InputError
from invarix.io.compressed import ZIP_MAGIC, as_utf8, check_size, read_bytes
from invarix.io.table import Table, check_shape, split_text

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_BREAKS = str.maketrans("\t\r\n", "   ")


def read_table(
    path: str | Path,
    worksheet: str | None = None,
    suits: Callable[[Table], bool] = lambda table: True,
    key: str = "worksheet",
) -> Table:
    """The file's table. Of a workbook: `worksheet` (config key `key`), or the one that `suits`."""
    content = read_bytes(path)
    if content.startswith((ZIP_MAGIC, _XLS_MAGIC)):
        tables = _worksheets(path, content, worksheet, key)
        suitable = list(tables) if len(tables) == 1 else [t for t in tables if suits(tables[t])]
        if len(suitable) != 1 and tables:
            raise InputError(
                f"{path}: it is not clear which worksheet to read ({', '.join(tables)}). "
                f"Name one with `{key}`."
            )
        table = tables[suitable[0]] if tables else None
    elif content.startswith(b"PAR1"):
        table = _parquet(path, content)
    else:
        table = split_text(str(path), as_utf8(path, content))
    if table is None or not table.rows:
        raise InputError(f"{path}: is empty. Check that it was saved or copied in full.")
    return table


def _worksheets(path: str | Path, content: bytes, wanted: str | None, key: str) -> dict[str, Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(ZIP_MAGIC):
            _check_extents(path, content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in workbook.sheet_names:
            raise InputError(
                f"{path}: has no worksheet '{wanted}'. "
                f"Set `{key}` to one of {', '.join(workbook.sheet_names)}."
            )
        tables = {}
        for name in workbook.sheet_names if wanted is None else [wanted]:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            grid = sheet.to_python(skip_empty_area=False)
            rows = ["\t".join(map(_as_shown, row)).encode() for row in grid]
            table = Table(str(path), rows, range(1, len(rows) + 1), b"\t", True, name)
            if filled := [i for i, row in enumerate(rows) if row.strip()]:
                tables[name] = table.take(filled)
        return tables
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is no readable workbook ({error}). Save it again.") from None


def _check_extents(path: str | Path, content: bytes) -> None:
    """A stray cell in the far corner would make the reader allocate all that lies between."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as stream:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
                if corner:
                    letters = enumerate(reversed(corner[1]))
                    columns = sum((letter - 64) * 26**place for place, letter in letters)
                    check_shape(str(path), int(corner[2]), columns)


def _as_shown(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).translate(_BREAKS)


def _parquet(path: str | Path, content: bytes) -> Table:
    import pyarrow as pa
    from pyarrow import csv, parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_shape(str(path), about.num_rows, about.num_columns)
        sizes = (about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_size(path, sum(sizes), len(content))
        columns = file.read()
        # pandas stores its index, which holds the ids, after the other columns.
        index = (columns.schema.pandas_metadata or {}).get("index_columns", [])
        names = columns.column_names
        order = sorted(range(len(names)), key=lambda i: names[i] not in index)
        shown = [re.sub(r"^__index_level_\d+__$", "", names[i]) for i in order]
        text = io.BytesIO()
        options = csv.WriteOptions(delimiter="\t")
        csv.write_csv(columns.select(order).rename_columns(shown), text, options)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: is no readable Parquet ({error}). Save it again.") from None
    return replace(split_text(str(path), text.getvalue(), b"\t"), typed=True)
