"""The cells of a text CEL file. Every line is checked, because damage hides inside valid gzips."""

import re
from itertools import islice

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.compiled import kernel
from invarix.errors import InputError

_HEADER_BYTES = 1 << 16
_SHORTEST_LINE = 10
_CELLS_START = re.compile(rb"\[INTENSITY\]\s+NumberCells=(\d{1,10})\s+CellHeader=[^\n]*\n")
_CELL_LINE = re.compile(rb"\s*\d+\s+\d+(\s+[\d.]+){2}\s+\d+\s*")
_DAMAGE_SEARCH_BYTES = 16 << 20
_TAB, _NEWLINE, _RETURN, _SPACE, _POINT, _ZERO, _NINE = b"\t\n\r .09"
_POWERS_OF_TEN = 10.0 ** np.arange(23)  # all exact
_MEND = "The file is damaged; fetch it again, or leave this array out."


def read_text_cells(content: bytes, where: str) -> tuple[bytes, int, int, Floats]:
    """The header, the numbers of columns and rows, and each cell's mean intensity."""
    start = _CELLS_START.search(content, 0, _HEADER_BYTES)
    header = content[: start.end()] if start else b""
    shape = [re.search(rb"\n%s=(\d{1,5})\s" % key, header) for key in (b"Cols", b"Rows")]
    if not (start and shape[0] and shape[1]):
        raise InputError(f"{where}: its header lacks Cols, Rows or [INTENSITY]. {_MEND}")
    columns, rows, cells = int(shape[0][1]), int(shape[1][1]), int(start[1])
    if cells != columns * rows or not 0 < cells <= len(content) // _SHORTEST_LINE:
        raise InputError(
            f"{where}: its header promises {cells} cells in {columns} x {rows}, which does not "
            f"fit a file of {len(content)} bytes. {_MEND}"
        )

    intensities = np.full(cells, np.nan)
    lines = content if content.endswith(b"\n") else content + b"\n"
    parsed, position = _parse_cells(
        np.frombuffer(lines, np.uint8), len(header), columns, rows, intensities
    )
    if parsed < cells:
        line = header.count(b"\n") + parsed + 1
        text = lines[position : position + 80].partition(b"\n")[0].rstrip(b"\r")
        found = ascii(text.decode("latin-1")) if text else "no more cells"
        raise InputError(
            f"{where}, line {line}: expected the X, Y, MEAN, STDV and NPIXELS of a new cell "
            f"(number {parsed + 1} of {cells}), but found {found}. "
            f"{_later_damage(lines, position, line)}{_MEND}"
        )
    return header, columns, rows, intensities


def _later_damage(text: bytes, position: int, line: int) -> str:
    """A sentence on the next few bad lines, which tells a slip from a ruined file."""
    cells = text[position : position + _DAMAGE_SEARCH_BYTES].partition(b"\n[")[0]
    later = enumerate(cells.rstrip().split(b"\n")[1:-1], line + 1)
    bad = (f"line {number}" for number, cell in later if not _CELL_LINE.fullmatch(cell))
    return f"Also damaged: {found}. " if (found := ", ".join(islice(bad, 5))) else ""


@kernel
def _parse_cells(
    text: NDArray[np.uint8], start: int, columns: int, rows: int, intensities: Floats
) -> tuple[int, int]:
    """Fill `intensities`, which holds NaN. Returns the count of good lines and where they end.

    `text` ends in a newline, which stops every inner loop. Positions are unsigned, which spares
    each look-up the test for a negative index.
    """
    one = uint64(1)

    def past_blanks(at):  # type: ignore[no-untyped-def]
        while text[at] == _SPACE or text[at] == _TAB:
            at += one
        return at

    def past_digits(at, value):  # type: ignore[no-untyped-def]
        while _ZERO <= text[at] <= _NINE:
            value = value * 10 + (text[at] - _ZERO)
            at += one
        return at, value

    at = uint64(start)
    for cell in range(len(intensities)):
        line = int(np.int64(at))
        if line >= len(text):
            return cell, line
        x_start = past_blanks(at)
        x_end, x = past_digits(x_start, 0)
        y_start = past_blanks(x_end)
        y_end, y = past_digits(y_start, 0)
        mean_start = past_blanks(y_end)
        at, digits = past_digits(mean_start, 0)
        decimals = uint64(0)
        if text[at] == _POINT:
            point = at + one
            at, digits = past_digits(point, digits)
            decimals = at - point
        mean_end = at
        deviation_start = past_blanks(mean_end)
        at, _ = past_digits(deviation_start, 0)
        if text[at] == _POINT:
            at, _ = past_digits(at + one, 0)
        pixels_start = past_blanks(at)
        pixels_end, _ = past_digits(pixels_start, 0)
        at = pixels_end
        while text[at] == _RETURN or text[at] == _SPACE or text[at] == _TAB:
            at += one
        # A stray byte stops all later fields, so it shows as an empty last one.
        if not (
            text[at] == _NEWLINE
            and pixels_end > pixels_start
            and y_end < mean_start
            and (decimals > 0 or text[mean_start] != _POINT)
            and mean_end < deviation_start
            and mean_end - mean_start < uint64(20)
            and 0 <= x < columns
            and 0 <= y < rows
            and digits >= 0
            and np.isnan(intensities[x + columns * y])
        ):
            return cell, line
        intensities[x + columns * y] = digits / _POWERS_OF_TEN[decimals]
        at += one
    return len(intensities), int(np.int64(at))
