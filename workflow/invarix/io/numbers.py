"""Cells to numbers. Arrow parses them; what it declines is judged cell by cell."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.io.ids import BLANK
from invarix.io.table import TAB, StoredTable, Table, as_array

_UNDETECTED = {"Undetermined", "UNDETERMINED", "undetermined", "Undet.", "No Ct", "No Cq"}  # qPCR
MISSING = BLANK | _UNDETECTED
_CELLS_OF_EVIDENCE = 20_000  # that are examined for a decimal mark
_CHUNK_BYTES = 2 << 20
_TO_LINES = bytes.maketrans(TAB, b"\n")
_WIDE = 300  # columns, above which Arrow's cost for each outweighs that of its cells
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2019": " ", "'": " "})
_NUMBER = re.compile(r"[-+]?(?:\d[\d., ]*|[.,]\d+)(?:[eE][-+]?\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_TYPOGRAPHY)))


def read_numbers(
    body: Table,
    header: Sequence[str],
    columns: Sequence[int],
    row_ids: Sequence[str],
    decimal: str | None = None,
    notes: list[str] | None = None,
) -> Floats:
    """The given columns, as columns x rows. What the user should know is added to `notes`."""
    if isinstance(body, StoredTable):
        if all(isinstance(body.stored[column], np.ndarray) for column in columns):
            values: Floats = np.array([body.stored[i] for i in columns]).take(body.rows, axis=1)
            if not np.isinf(values).any():
                return values
        rows = ["\t".join(body.cells(row)).encode() for row in range(len(body.rows))]
        body = Table(body.file, rows, body.lines, point_is_decimal=True)
    cells = _Cells(body, header, columns, row_ids, decimal)
    values = cells.read()
    if (words := cells.undetected) and notes is not None:
        notes.append(
            f"{Path(body.file).name}: read {len(words):,} cells of '{words[0]}' as missing."
        )
    return values


@dataclass
class _Cells:
    body: Table
    header: Sequence[str]
    columns: Sequence[int]
    row_ids: Sequence[str]
    declared: str | None
    undetected: list[str] = field(default_factory=list)

    def read(self) -> Floats:
        count, width, decimal = len(self.body.rows), len(self.header), self.decimal
        values = np.empty((len(self.columns), count))
        first = min(self.columns)
        offsets = np.subtract(self.columns, first)
        step = max(1, _CHUNK_BYTES // len(self.body.rows[count // 2]))

        def fill(start: int) -> None:
            rows, found = range(start, min(start + step, count)), None
            chunk = self.body.rows[start : rows.stop]
            if width <= _WIDE:
                found = _parse(chunk, width, self.columns, decimal)
            elif all(row.count(TAB) == width - 1 for row in chunk):
                # As one long column, which costs Arrow no more for being wide.
                tails = [row.split(TAB, first)[-1].translate(_TO_LINES) for row in chunk]
                if (found := _parse(tails, 1, [0], decimal)) is not None:
                    found = found.reshape(len(rows), -1).take(offsets, axis=1)
            if found is None:
                found = _parse([b"\n".join(self._wanted(row)) for row in rows], 1, [0], decimal)
            if found is None:
                found = np.array([self._number(*cell) for row in rows for cell in self._row(row)])
            values[:, start : rows.stop] = found.reshape(len(rows), -1).T

        with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
            list((pool.map if count > step else map)(fill, range(0, count, step)))
        return values

    @cached_property
    def _pick(self) -> Callable[[list[bytes]], Sequence[bytes]]:
        first = self.columns[0]
        return itemgetter(*self.columns if len(self.columns) > 1 else [slice(first, first + 1)])

    def _wanted(self, row: int) -> Sequence[bytes]:
        """Only empty cells at a row's end may be too few or too many."""
        cells, width = self.body.rows[row].split(TAB), len(self.header)
        if any(self.header[len(cells) :]) or b"".join(cells[width:]).strip():
            raise InputError(
                f"{self.body.place(row)}: '{self.row_ids[row]}' has {len(cells)} cells where "
                f"{width} are expected. Check that the file is complete, fill gaps with NA, and "
                "put quotes around cells that contain the separator."
            )
        return self._pick(cells)

    def _row(self, row: int) -> Iterator[tuple[str, int, int]]:
        for cell, column in zip(self._wanted(row), self.columns, strict=True):
            yield cell.decode().translate(_TYPOGRAPHY).strip(), row, column

    def _marked(self) -> Iterator[tuple[str, int, int]]:
        """The numbers that have a point or a comma, each with its row and column."""
        first = min(self.columns)
        for row, text in enumerate(self.body.rows):
            rest = text.split(TAB, first)[-1]
            if (b"." in rest or b"," in rest) and re.search(b"[.,]", b"".join(self._wanted(row))):
                yield from (
                    c for c in self._row(row) if re.search("[.,]", c[0]) and is_number(c[0])
                )

    @cached_property
    def decimal(self) -> str:
        """The mark that the first unambiguous number shows."""
        if self.declared:
            return self.declared
        undecided: dict[str, tuple[str, int, int]] = {}
        for cell, row, column in islice(self._marked(), _CELLS_OF_EVIDENCE):
            marks = re.findall("[.,]", cell)
            if not _AMBIGUOUS.fullmatch(cell):
                return marks[-1] if marks.count(marks[-1]) == 1 else _OTHER_MARK[marks[-1]]
            if marks == ["."] and self.body.point_is_decimal:
                return "."
            undecided.setdefault(marks[0], (cell, row, column))
        if "," in undecided:
            raise self._ambiguity(*undecided[","])
        # Counts grouped by points have small whole numbers among them; three decimals have none.
        if undecided and len(self.body.rows) * len(self.columns) > 4:
            cells = (cell for row in range(len(self.body.rows)) for cell in self._row(row))
            if any(c.strip("0").isdigit() for c, _, _ in islice(cells, _CELLS_OF_EVIDENCE)):
                raise self._ambiguity(*undecided["."])
        return "."

    @cached_property
    def _groups_thousands(self) -> bool:
        """Whether some number, such as 1,234.5, shows that this file separates thousands."""
        grouped = re.compile(rf"[{_OTHER_MARK[self.decimal]}]\d{{3}}[.,]")
        return bool(self.declared) or any(grouped.search(cell) for cell, _, _ in self._marked())

    def _number(self, cell: str, row: int, column: int) -> float:
        if cell in _UNDETECTED:
            self.undetected.append(cell)
        if cell in MISSING or cell.lower() == "nan":
            return math.nan
        plain, mark, thousands = cell, self.decimal, _OTHER_MARK[self.decimal]
        if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands} ]\d{{3}})+([{mark}]\d*)?", cell):
            if _AMBIGUOUS.fullmatch(cell) and not self._groups_thousands:
                raise self._ambiguity(cell, row, column)
            plain = cell.replace(thousands, "").replace(" ", "")
        well_formed = re.fullmatch(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?", plain)
        if well_formed and math.isfinite(number := float(plain.replace(",", "."))):
            return number
        mend = "Correct it, or write NA if it is missing."
        if is_number(cell) and thousands in cell:
            mend = f"The decimal mark of this file is '{mark}': use it in every cell."
        elif cell.lower().lstrip("+-") in ("inf", "infinity"):
            mend = "If it is the logarithm of zero, give the values before the logarithm."
        raise InputError(f"{self._place(row, column)}: '{cell[:60]}' is not a number. {mend}")

    def _ambiguity(self, cell: str, row: int, column: int) -> InputError:
        mark = cell[-4]
        return InputError(
            f"{self._place(row, column)}: '{cell}' may mean {cell.replace(mark, '')} or "
            f'{cell[:-4]} and a fraction. Set `decimal: "{_OTHER_MARK[mark]}"` for the first '
            f'or `decimal: "{mark}"` for the second, or save it without thousands separators.'
        )

    def _place(self, row: int, column: int) -> str:
        return f"{self.body.place(row)} ('{self.row_ids[row]}'), column '{self.header[column]}'"


def _parse(rows: list[bytes], width: int, columns: Sequence[int], decimal: str) -> Floats | None:
    names = list(map(str, range(width)))
    wanted = [names[column] for column in columns]
    try:
        parsed = csv.read_csv(
            pa.BufferReader(b"\n".join([*rows, b""]).replace(b"\r", b" ")),  # or it ends a row
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 30),
            csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.float64()),
                null_values=sorted(BLANK),
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    values = as_array(parsed)
    return None if np.isinf(values).any() else values
