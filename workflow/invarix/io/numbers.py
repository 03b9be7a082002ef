"""Cells to numbers. The clean bulk is parsed in long runs; the rest is judged cell by cell."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices, Mask
from invarix.errors import InputError
from invarix.io.number_runs import MISSING, NEWLINE, parse_run
from invarix.io.table import MASK, Table

_CELLS_OF_EVIDENCE = 20_000  # that are examined for a decimal mark
_CHUNK_BYTES = 1 << 20
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2019": " ", "'": " "})
_NUMBER = re.compile(r"[-+]?(?:\d[\d., ]*|[.,]\d+)(?:[eE][-+]?\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(cell.translate(_TYPOGRAPHY)))


def read_numbers(
    body: Table,
    header: Sequence[str],
    columns: Sequence[int],
    row_ids: Sequence[str],
    decimal: str | None = None,
    transposed: bool = False,
) -> Floats:
    """The given columns of every row, as rows x columns, or the reverse if `transposed`."""
    reader = _Reader(body, header, columns, row_ids, decimal)
    shape = (len(body.rows), len(columns))
    values = np.empty(shape[::-1] if transposed else shape)
    by_row = values.T if transposed else values
    step = max(1, _CHUNK_BYTES // (len(body.rows[len(body.rows) // 2]) + 1))

    # Freeing one large block makes glibc keep each chunk's scratch memory for the next chunk,
    # where it would hand it back and fault it in again. The block is never touched.
    np.empty(24 * _CHUNK_BYTES, np.uint8)

    def fill(start: int) -> None:
        by_row[start : start + step] = reader.read(range(start, min(start + step, shape[0])))

    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        list(pool.map(fill, range(0, shape[0], step)))
    return values


class _Reader:
    def __init__(
        self,
        body: Table,
        header: Sequence[str],
        columns: Sequence[int],
        row_ids: Sequence[str],
        decimal: str | None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f'{body.name}: `decimal` must be "." or ",", not "{decimal}".')
        self.body, self.header, self.columns, self.row_ids = body, header, columns, row_ids
        self.first, self.last = min(columns), max(columns)
        # A row that lacks a cell of some other sample has its values in the wrong columns.
        self.needed = max(self.last, *(i for i, name in enumerate(header) if name)) + 1
        self.offsets = np.array(columns) - self.first
        self.in_order = np.array_equal(self.offsets, np.arange(len(columns)))
        self.pick: Callable[[list[bytes]], Sequence[bytes]] = (
            itemgetter(*columns) if len(columns) > 1 else lambda cells: [cells[self.first]]
        )
        self.declared = decimal is not None
        self.decimal = decimal or self._decimal_mark()

    def read(self, rows: range) -> Floats:
        values = self._read_span(rows)
        if values is None:
            text = b"\n".join(b"\n".join(self._cells(row)) for row in rows) + b"\n"
            unmasked = text.replace(MASK, self.body.separator)
            values = self._parse(np.frombuffer(unmasked, np.uint8), len(rows), len(self.columns))
        if values is None:
            values = np.array([self._read_slowly(row) for row in rows])
        return values

    def _read_span(self, rows: range) -> Floats | None:
        """Parse all from the first to the last wanted column, without splitting it into cells."""
        if self.first == self.last:
            return None
        separator, after = self.body.separator, len(self.header) - 1 - self.last
        spans = [
            row.split(separator, self.first)[-1] for row in self.body.rows[rows[0] : rows.stop]
        ]
        if after:
            spans = [span.rsplit(separator, after)[0] for span in spans]
        text = np.frombuffer(b"\n".join([*spans, b""]), np.uint8)
        starts = np.cumsum([0, *(len(span) + 1 for span in spans)])
        is_separator = text == separator[0]
        counts = _count_between(is_separator, starts)
        if (counts != self.last - self.first).any():
            return None
        one_column = text - is_separator.view(np.uint8) * np.uint8((separator[0] - NEWLINE) % 256)
        values = self._parse(one_column, len(rows), self.last - self.first + 1)
        return values if values is None or self.in_order else values[:, self.offsets]

    def _parse(self, one_column: NDArray[np.uint8], rows: int, width: int) -> Floats | None:
        values = parse_run(one_column, self.decimal)
        return None if values is None or values.size != rows * width else values.reshape(rows, -1)

    def _cells(self, row: int) -> Sequence[bytes]:
        cells = self.body.rows[row].split(self.body.separator)
        if len(cells) < self.needed or b"".join(cells[len(self.header) :]).strip():
            mend = (
                "Fill the gaps with NA, or check that the file is complete."
                if len(cells) < self.needed
                else "Put quotes around cells that contain the separator."
            )
            raise InputError(
                f"{self.body.place(row)}: '{self.row_ids[row]}' has {len(cells)} cells where "
                f"{len(self.header)} are expected. {mend}"
            )
        return self.pick(cells)

    def _read_slowly(self, row: int) -> list[float]:
        cells = (self.body.text(cell).translate(_TYPOGRAPHY) for cell in self._cells(row))
        return [self._number(cell, row, at) for cell, at in zip(cells, self.columns, strict=True)]

    def _number(self, cell: str, row: int, column: int) -> float:
        if cell in MISSING or cell.lower() == "nan":
            return math.nan
        plain, thousands = cell, _OTHER_MARK[self.decimal]
        if re.fullmatch(
            rf"[-+]?[1-9]\d{{0,2}}([{thousands} ]\d{{3}})+([{self.decimal}]\d*)?", cell
        ):
            if _AMBIGUOUS.fullmatch(cell) and not (self.declared or self._groups_thousands):
                raise self._ambiguity(cell, row, column)
            plain = cell.replace(thousands, "").replace(" ", "")
        if _NUMBER.fullmatch(plain) and thousands not in plain:
            try:
                if math.isfinite(number := float(plain.replace(",", "."))):
                    return number
            except ValueError:
                pass
        mend = "Correct it, or write NA if it is missing."
        if is_number(cell) and thousands in cell:
            mend = f"The decimal mark of this file is '{self.decimal}': use it in every cell."
        elif cell.lower().lstrip("+-") in ("inf", "infinity"):
            mend = "If it is the logarithm of zero, give the values before the logarithm."
        raise InputError(f"{self._place(row, column)}: '{cell[:60]}' is not a number. {mend}")

    def _marked_cells(self) -> Iterator[tuple[str, int, int]]:
        """The numbers that have a point or a comma, each with its row and column."""
        separator = self.body.separator
        marks = [b".", MASK if separator == b"," else b","]
        for row, text in enumerate(self.body.rows):
            span = text.split(separator, self.first)[-1]
            if any(mark in span and mark in b"".join(self._cells(row)) for mark in marks):
                for raw, column in zip(self._cells(row), self.columns, strict=True):
                    cell = self.body.text(raw).translate(_TYPOGRAPHY)
                    if ("." in cell or "," in cell) and is_number(cell):
                        yield cell, row, column

    def _decimal_mark(self) -> str:
        """The mark that the first unambiguous number shows."""
        undecided: dict[str, tuple[str, int, int]] = {}
        for cell, row, column in islice(self._marked_cells(), _CELLS_OF_EVIDENCE):
            mark = cell[max(cell.rfind("."), cell.rfind(","))]
            if not _AMBIGUOUS.fullmatch(cell):
                return mark if cell.count(mark) == 1 else _OTHER_MARK[mark]
            if mark == "." and (self.body.typed or self.body.separator == b","):
                return "."
            undecided.setdefault(mark, (cell, row, column))
        if "," in undecided:
            raise self._ambiguity(*undecided[","])
        # Counts grouped by points have small whole numbers among them; three decimals have none.
        rows = range(len(self.body.rows) if undecided else 0)
        cells = islice((cell for row in rows for cell in self._cells(row)), _CELLS_OF_EVIDENCE)
        if len(rows) * len(self.columns) > 4 and any(c.strip(b" 0").isdigit() for c in cells):
            raise self._ambiguity(*undecided["."])
        return "."

    @cached_property
    def _groups_thousands(self) -> bool:
        """Whether some number, such as 1,234.5, shows that this file separates thousands."""
        mark = _OTHER_MARK[self.decimal]
        cells = (cell for cell, _, _ in self._marked_cells() if mark in cell)
        return any(self.decimal in cell or cell.count(mark) > 1 for cell in cells)

    def _ambiguity(self, cell: str, row: int, column: int) -> InputError:
        mark = cell[-4]
        return InputError(
            f"{self._place(row, column)}: '{cell}' may mean {cell.replace(mark, '')} or "
            f'{cell[:-4]} and a fraction. Set `decimal: "{_OTHER_MARK[mark]}"` for the first '
            f'or `decimal: "{mark}"` for the second, or save it without thousands separators.'
        )

    def _place(self, row: int, column: int) -> str:
        return f"{self.body.place(row)} ('{self.row_ids[row]}'), column '{self.header[column]}'"


def _count_between(mask: Mask, starts: Indices) -> NDArray[np.integer]:
    if len(mask) < 1000 * len(starts):
        return np.add.reduceat(mask, starts[:-1], dtype=np.int32)
    return np.array([np.count_nonzero(mask[start:end]) for start, end in pairwise(starts.tolist())])
