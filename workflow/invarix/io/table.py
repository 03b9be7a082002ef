"""Rows of cells, from text, a workbook or Parquet. The content tells the format, not the name."""

import csv
import io
import re
import unicodedata
import zipfile
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.io.compressed import ZIP_MAGIC, check_size, read_bytes, read_firehose

MAX_ROWS = MAX_COLUMNS = 2_000_000
MAX_CELLS = 500_000_000
PREAMBLE_ROWS = 200  # how far down the header may be
TAB = b"\t"
_SEPARATORS = (TAB, b";", b",", b"|")  # in order of preference
_BLOCK_BYTES = 1 << 18
_FOOTNOTE = re.compile(rb"\s*(![^\t]*|[^\t]*\w \w[^\t]*|[^\w\s\x80-\xff]+)\s*")
_VALUE = re.compile(rb"\t *-?[\d.,]+ *(\t|$)")
_LINES_IN_A_CELL = 50
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_BREAKS = str.maketrans("\t\r\n", "   ")


@dataclass(frozen=True)
class Table:
    """Each row is UTF-8 with tabs, so that millions of numbers never become Python objects."""

    file: str
    rows: list[Any]  # without the empty ones
    lines: Sequence[int]  # where the user finds each row
    point_is_decimal: bool = False  # as it is between commas, and in stored numbers
    worksheet: str | None = None
    _columns: dict[int, list[str]] = field(default_factory=dict, init=False)
    _sets: dict[int, set[str]] = field(default_factory=dict, init=False)
    _bodies: dict[int, Self] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.file if self.worksheet is None else f"{self.file}, worksheet {self.worksheet}"

    def place(self, row: int) -> str:
        return f"{self.name}, {'row' if self.worksheet else 'line'} {self.lines[row]}"

    def cells(self, row: int) -> list[str]:
        return list(map(str.strip, self.rows[row].decode().split("\t")))

    def filled(self, row: int) -> int:
        """The number of cells up to the last that is not empty."""
        return int(self.rows[row].rstrip().count(TAB)) + 1

    def column(self, column: int) -> list[str]:
        if column not in self._columns:
            cells = (
                [row.partition(TAB)[0] for row in self.rows]
                if column == 0
                else [
                    b"".join(row.split(TAB, column + 1)[column : column + 1]) for row in self.rows
                ]
            )
            text = TAB.join(cells).decode()
            self._columns[column] = list(map(str.strip, text.split("\t"))) if cells else []
        return self._columns[column]

    def distinct(self, column: int) -> set[str]:
        if column not in self._sets:
            self._sets[column] = set(self.column(column))
        return self._sets[column]

    def take(self, rows: Sequence[int] | slice) -> Self:
        if isinstance(rows, slice):
            return replace(self, rows=self.rows[rows], lines=self.lines[rows])
        return replace(self, rows=[self.rows[i] for i in rows], lines=[self.lines[i] for i in rows])

    def below(self, row: int) -> Self:
        return self.take(slice(row + 1, None)) if row >= 0 else self

    def body_below(self, header: int) -> Self:
        """Without comments, repeats of the header, footnotes, and a next `[section]`'s table."""
        if header not in self._bodies:
            rows, titles = self.rows, self.rows[header]
            marks = re.finditer(rb"[#\[]", bytes(map(itemgetter(0), rows)))
            lone = {at for mark in marks if self.filled(at := mark.start()) == 1}
            comments = {at for at in lone if at > header and rows[at].startswith(b"#")}
            sections = (at for at in lone - comments if header + 1 < at < len(rows) - 1)
            end = min((at for at in sections if not _VALUE.search(rows[at + 1])), default=len(rows))
            while end > header + 1 and _FOOTNOTE.fullmatch(rows[end - 1]):
                end -= 1
            body = self.take(slice(header + 1, end))
            if comments or titles in body.rows:
                kept = (at for at in range(header + 1, end) if at not in comments)
                body = self.take([at for at in kept if rows[at] != titles])
            self._bodies[header] = body
        return self._bodies[header]


@dataclass(frozen=True)
class StoredTable(Table):
    """Parquet's columns, with numbers kept as numbers. `rows` index them, and -1 is the header."""

    names: Sequence[str] = ()
    stored: Sequence[Any] = ()

    def cells(self, row: int) -> list[str]:
        at = self.rows[row]
        return [_as_shown(c[at]) for c in self.stored] if at >= 0 else list(self.names)

    def filled(self, row: int) -> int:
        return len(self.names)

    def column(self, column: int) -> list[str]:
        if column not in self._columns:
            self._columns[column] = [_as_shown(self.stored[column][at]) for at in self.rows]
        return self._columns[column]

    def body_below(self, header: int) -> Self:
        return self.below(header)


def read_table(
    path: str | Path,
    worksheet: str | None = None,
    suits: Callable[[Table], bool] = lambda table: True,
    key: str = "worksheet",
    fill_merged: bool = False,
) -> Table:
    """The file's table. Of a workbook: `worksheet` (config key `key`), or the one that `suits`."""
    content = read_firehose(path) if is_firehose(path) else read_bytes(path)
    if content.startswith((ZIP_MAGIC, _XLS_MAGIC)):
        tables = _worksheets(path, content, worksheet, key, fill_merged)
    elif content.startswith(b"PAR1"):
        tables = [_parquet(path, content)]
    else:
        tables = [split_text(str(path), as_utf8(path, content))]
    if not (tables := [table for table in tables if table.rows]):
        raise InputError(f"{path}: is empty. Check that it was saved or copied in full.")
    suitable = tables if len(tables) == 1 else list(filter(suits, tables))
    if len(suitable) != 1:
        names = ", ".join(str(table.worksheet) for table in tables)
        raise InputError(
            f"{path}: it is not clear which worksheet to read ({names}). Name one with `{key}`."
        )
    return suitable[0]


def is_firehose(path: str | Path) -> bool:
    return Path(path).match("gdac.broadinstitute.org_*.tar.gz")


def check_shape(path: str | Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{path}: is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Keep only the samples and features that you need."
        )


def as_utf8(path: str | Path, content: bytes) -> bytes:
    """Text in UTF-8, from any of the encodings that spreadsheets save."""
    content = content.removeprefix(BOM_UTF8)
    if not content.isascii():
        from bs4 import UnicodeDammit

        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        # One spelling for each accented letter, so that ids from two programs match.
        content = unicodedata.normalize("NFC", text).encode() if text else b"\0"
    if b"\0" in content:
        raise InputError(f"{path}: is not a table. Save it as CSV (UTF-8), TSV, xlsx or Parquet.")
    return content


def split_text(name: str, text: bytes, separator: bytes | None = None) -> Table:
    text = text if b"\n" in text else text.replace(b"\r", b"\n")
    separator = separator or _separator_of(list(islice(io.BytesIO(text), 2 * PREAMBLE_ROWS)))
    quotes = text.count(b'"') if b'"' in text else 0
    needless = rb'"(?<![^\n%s]")[^"\n%s]*"(?![^\r\n%s])' % ((separator,) * 3)  # around a plain cell
    plain = separator != b" " and (not quotes or quotes == 2 * len(re.findall(needless, text)))
    to_tabs = bytes.maketrans(TAB + separator, b" \t")
    stream, rows = io.BytesIO(text), []
    while block := stream.read(_BLOCK_BYTES) + stream.readline():
        if plain and (quotes or separator != TAB):
            block = (block.replace(b'"', b"") if quotes else block).translate(to_tabs)
        lines = block.removesuffix(b"\n").split(b"\n")
        rows += [line.rstrip(b"\r") for line in lines] if b"\r" in block else lines
        check_shape(name, len(rows), 1)
    if separator == b" ":
        rows = [b" ".join(row.split()) for row in rows]
    if not plain:
        rows = [_unquoted(_whole_row(rows, i, separator), separator) for i in range(len(rows))]
    table = Table(name, rows, range(1, len(rows) + 1), separator == b",")
    if not all(rows) or any(map(bytes.isspace, rows)):
        table = table.take([i for i, row in enumerate(rows) if row.strip()])
    widths = (row.count(TAB) for row in table.rows[:: max(1, len(table.rows) // 5)])
    check_shape(name, len(table.rows), max(widths, default=0))
    return table


def _separator_of(lines: list[bytes]) -> bytes:
    """The separator that gives most lines the same number of cells."""
    top = [line.rstrip(b"\r\n") for line in lines if line.strip()]
    top = [line for line in top if not line.startswith((b"#", b"!"))] or top
    sample = top[:8] if sum(map(len, top[:8])) > 100_000 else top[:40]
    sample = [re.sub(rb'"[^"\t]*"', b"x", line).strip(b" ") for line in sample]

    def agreeing_lines(separator: bytes) -> int:
        counts = Counter(line.count(separator) for line in sample)
        usual = max(counts, key=lambda count: (counts[count] if count else 0, count), default=0)
        return counts[usual] + (counts[usual - 1] == 1) if usual else 0  # R's header is one short

    best = max(_SEPARATORS, key=agreeing_lines)
    usual = (s for s in (TAB, best, b" ") if 2 * sum(s in line for line in sample) >= len(sample))
    return next(usual, best)


def _unquoted(row: bytes, separator: bytes) -> bytes:
    # Quotes are mostly among the first cells, so the long run of numbers after them is left alone.
    end = (row + separator).index(separator, row.rfind(b'"') + 1)
    text, mark = row[:end].decode().replace("\r", " ").rstrip(" "), separator.decode()
    try:
        tight = text.replace(f'" {mark}', f'"{mark}')
        cells = next(csv.reader([tight], delimiter=mark, skipinitialspace=True, strict=True))
    except csv.Error:  # a stray quote is plain text
        cells = [re.sub(r'^"(.*)"$', r"\1", cell) for cell in text.split(mark)]
    if '="' in text:  # which keeps a spreadsheet from turning SEPT2 into a date
        cells = [re.sub(r'^="(.*)"$', r"\1", cell) for cell in cells]
    start = "\t".join([cell.replace("\t", " ") for cell in cells]).encode()
    return start + row[end:].replace(TAB, b" " if mark != "\t" else TAB).replace(separator, TAB)


def _whole_row(lines: list[bytes], first: int, separator: bytes) -> bytes:
    """Join the lines of a cell with line breaks, unless they are whole rows with stray quotes."""
    line = lines[first]
    if line.count(b'"') % 2 and re.search(rb'(^|[%s]) *"([^"]|"")*$' % separator, line):
        near = range(first + 1, min(first + _LINES_IN_A_CELL, len(lines)))
        last = next((i for i in near if lines[i].count(b'"') % 2), first)
        if len({part.count(separator) for part in lines[max(0, first - 1) : last + 1]}) > 1:
            line = b" ".join(lines[first : last + 1])
            lines[first : last + 1] = [line] + [b""] * (last - first)
    return line


def _worksheets(
    path: str | Path, content: bytes, wanted: str | None, key: str, fill_merged: bool
) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(ZIP_MAGIC):
            _check_extents(path, zipfile.ZipFile(io.BytesIO(content)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in workbook.sheet_names:
            raise InputError(
                f"{path}: has no worksheet '{wanted}'. "
                f"Set `{key}` to one of {', '.join(workbook.sheet_names)}."
            )
        tables = []
        for name in workbook.sheet_names if wanted is None else [wanted]:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=fill_merged)
            grid = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in (sheet.merged_cell_ranges or ()) if fill_merged else ():
                for row in grid[top + 1 : bottom + 1]:  # a class, written once beside its samples
                    row[left : left + 1] = grid[top][left : left + 1]
            rows = ["\t".join(map(_as_shown, row)).encode() for row in grid]
            table = Table(str(path), rows, range(1, len(rows) + 1), True, name)
            tables.append(table.take([i for i, row in enumerate(rows) if row.strip()]))
        return tables
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is no readable workbook ({error}). Save it again.") from None


def _check_extents(path: str | Path, archive: zipfile.ZipFile) -> None:
    """A stray cell in the far corner would make the reader allocate all that lies between."""
    for member in archive.namelist():
        start = archive.open(member).read(4096) if member.startswith("xl/worksheets/") else b""
        if corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', start):
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
            check_shape(path, int(corner[2]), columns)


def _as_shown(cell: object) -> str:
    if isinstance(cell, str):
        return (cell if cell.isprintable() else cell.translate(_BREAKS)).strip()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace("nan", "")
    return "" if cell is None else str(cell).upper().removesuffix(" 00:00:00")


def as_array(numbers: pa.Table) -> Floats:
    """By way of a tensor, since Arrow's `to_numpy` imports pandas."""
    (batch,) = numbers.combine_chunks().to_batches()
    values: Floats = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    return values.astype(float, copy=False)


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _parquet(path: str | Path, content: bytes) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_shape(path, about.num_rows, about.num_columns)
        sizes = (about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_size(path, sum(sizes), len(content))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: is no readable Parquet ({error}). Save it again.") from None
    names, kinds = table.column_names, table.schema.types
    numeric = [i for i, t in enumerate(kinds) if len(table) and _is_numeric(t)]
    numbers = dict(zip(numeric, as_array(table.select(numeric)).T, strict=True)) if numeric else {}
    # pandas stores its index, which holds the ids, after the other columns.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(names)), key=lambda i: names[i] not in index)
    return StoredTable(
        str(path),
        list(range(-1, len(table))),
        range(1, len(table) + 2),
        point_is_decimal=True,
        names=[re.sub(r"^__index_level_\d+__$", "", names[i]).strip() for i in order],
        stored=[numbers[i] if i in numbers else table.column(i).to_pylist() for i in order],
    )
