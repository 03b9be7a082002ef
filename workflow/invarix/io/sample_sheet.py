"""Read a sample sheet or a CLS file as columns of text."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import product, zip_longest
from pathlib import Path

from invarix.dataset import stack_rows
from invarix.errors import InputError, listed
from invarix.io.compressed import read_bytes, read_start
from invarix.io.geo import is_geo, packed_fields, read_geo
from invarix.io.h5ad import HDF5_MAGIC, read_h5ad
from invarix.io.ids import ROW_NAMES, plain
from invarix.io.table import PREAMBLE_ROWS, Table, as_utf8, read_table


def read_sample_sheet(
    path: str | Path, worksheet: str | None = None, expected: Collection[str] = ()
) -> dict[str, list[str]]:
    """Every column, with cells as typed. `expected` column names help to find the header.

    A CLS file gives the one column `label`, in the order of the matrix's samples.
    """
    if is_cls(path):
        return {"label": _cls_labels(path)}
    if is_geo(start := read_start(path)):
        return stack_rows([platform.sample_table for platform in read_geo(Path(path))])
    if start.startswith(HDF5_MAGIC):
        return read_h5ad(path).sample_table
    names = {plain(name) for name in expected}

    def suits(table: Table) -> bool:
        header = table.cells(_header_row(table, names))
        return bool(names.intersection(map(plain, header))) if names else len(header) > 1

    table = read_table(path, worksheet, suits, "samples_worksheet", fill_merged=True)
    return _sheet_of(_upright(table, names), expected)


def _upright(table: Table, expected: set[str]) -> Table:
    """Turn a sheet that has a column for each sample: its row of classes repeats itself."""
    named = [row for row, name in enumerate(table.column(0)) if row and plain(name) in expected]
    values = [cell for cell in table.cells(named[0])[1:] if cell] if named else []
    if not values or 2 * len(set(values)) > len(values):
        return table
    turned = zip_longest(*map(table.cells, range(len(table.rows))), fillvalue="")
    rows = ["\t".join(cells).encode() for cells in turned if any(cells)]
    return Table(table.file, rows, [table.lines[0]] * len(rows), worksheet=table.worksheet)


def is_cls(path: str | Path) -> bool:
    return ".cls" in [suffix.lower() for suffix in Path(path).suffixes[-2:]]


def _sheet_of(table: Table, expected: Collection[str]) -> dict[str, list[str]]:
    start = _header_row(table, {plain(name) for name in expected})
    header, named = table.cells(start), table.filled(start)
    body = table.body_below(start)
    if not (rows := [body.cells(row) for row in range(len(body.rows))]):
        raise InputError(f"{table.name}: has no samples below its header. Add a row for each.")
    longer = [row for row in range(len(rows)) if body.filled(row) > named]
    if header[0] and longer and all(len(cells) == len(header) + 1 for cells in rows):
        header.insert(0, "")  # R writes no name above the row names
    elif ragged := [row for row in longer if body.filled(row) > len(header)]:
        raise InputError(
            f"{body.place(ragged[0])}: has {body.filled(ragged[0])} cells, but the header has "
            f"{named}. Name every column, and quote cells that contain the separator."
        )
    header[0] = header[0].removeprefix("#").strip() or ROW_NAMES
    sheet: dict[str, list[str]] = {}
    used, seen = set(map(plain, expected or ["label"])), Counter[str]()
    for column, name in enumerate(header):
        cells = [cells[column] if column < len(cells) else "" for cells in rows]
        seen[name] += 1
        if name and (name != ROW_NAMES or any(cells)) and sheet.setdefault(name, cells) != cells:
            if plain(name) in used:
                raise InputError(
                    f"{table.place(start)}: two columns are named '{name}'. Rename one."
                )
            sheet[f"{name} ({seen[name]})"] = cells
    return _unpacked(sheet)


def _unpacked(sheet: dict[str, list[str]]) -> dict[str, list[str]]:
    """A column of cells such as `diagnosis: ill; sex: F` also gives a field for each key."""
    for name, cells in list(sheet.items()):
        if all(re.search(r"[;,|].*[:=]", cell) for cell in cells if cell):
            rows = [dict(packed_fields(cell)) if cell else {} for cell in cells]
            for key in dict.fromkeys(key for row in rows for key in row):
                if not key or key not in sheet:  # a value without a key is the column's own
                    sheet[key or name] = [row.get(key, "") for row in rows]
    return sheet


def _header_row(table: Table, expected: set[str]) -> int:
    """The first row with an expected name in it, or else the first that is as full as most."""
    top = [table.cells(row) for row in range(min(PREAMBLE_ROWS, len(table.rows)))]
    filled = [sum(map(bool, cells)) for cells in top]
    usual = Counter(filled).most_common(1)[0][0]
    if filled[0] == 1 and usual == 2 == len(top[1]) and _names_row_names(top, expected):
        return 0
    # Lines that start with # are the header only if no other line could be.
    for marked, names in product((False, True), (expected, {"sample", "sampleid"})):
        found = [i for i, cells in enumerate(top) if names.intersection(map(plain, cells))]
        found = [i for i in found if filled[i] >= min(usual, 2)]
        found = [i for i in found if marked or not top[i][0].startswith("#")]
        if 0 < len(found) < 3 or found[:1] == [0]:  # in many rows, the word is a value
            return max(found[:2], key=filled.__getitem__) if found[0] else 0
    full = [i for i in range(len(top)) if filled[i] >= max(usual - 1, min(usual, 2))]
    remarks = ("# ", "#") if sum(top[i][0].startswith("#") for i in full) > 1 else "# "
    return next((i for i in full if not top[i][0].startswith(remarks)), 0)


def _names_row_names(top: list[list[str]], expected: set[str]) -> bool:
    """Whether a lone first cell is R's header of one column, and no title."""
    above_second_column = len(top[0]) == 2 and not top[0][0]
    return above_second_column or plain(top[0][0]) in {*expected, "label"}


def _cls_labels(path: str | Path) -> list[str]:
    lines = [line for line in as_utf8(path, read_bytes(path)).decode().splitlines() if line.strip()]
    sizes = re.match(r"\s*(\d+)\s+(\d+)", lines[0]) if len(lines) > 1 else None
    if sizes is None:
        raise InputError(
            f"{path}, line 1: a CLS file of classes starts with the numbers of samples and of "
            "classes, as in '38 2 1'. Mend the line, or give a sample sheet."
        )
    named = lines[1].lstrip().startswith("#")
    labels = " ".join(lines[1 + named :]).split()
    used = list(dict.fromkeys(labels))
    names = lines[1].strip().removeprefix("#").split() if named else used
    if (len(labels), len(names)) != (int(sizes[1]), int(sizes[2])) or len(used) > len(names):
        raise InputError(
            f"{path}, line 1: declares {sizes[1]} samples in {sizes[2]} classes, but there are "
            f"{len(labels)} labels ({listed(used)}) and {len(names)} class names. Make them agree."
        )
    if set(used) <= set(names):
        return labels
    if all(map(str.isdecimal, used)):
        # Numbers count the class names, from 0 or from 1.
        first = 0 if max(map(int, used)) < len(names) else min(map(int, used))
        if max(map(int, used)) - first < len(names):
            return [names[int(label) - first] for label in labels]
        used.sort(key=int)
    return [names[used.index(label)] for label in labels]
