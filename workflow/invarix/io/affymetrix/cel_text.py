"""The cells of a text CEL file. Every line is checked, because damage hides inside valid gzips."""

import re

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.compiled import kernel
from invarix.errors import InputError

_HEADER_BYTES = 1 << 16
_SHORTEST_LINE, _LONGEST_LINE = 10, 1000
_CELLS_START = re.compile(rb"\[INTENSITY\]\s+NumberCells=(\d{1,10})\s+CellHeader=[^\n]*\n")
MAX_DAMAGED_LINES = 10  # more suggest damage that also turned digits into other digits
_LEGIBLE = re.compile(
    # Stray bytes may stand around X: a misread X or Y would name some cell twice.
    rb"\D{0,4}(\d{1,5})\D{1,4}(\d{1,5})"
    # Nothing checks MEAN. So it has its point, and only the tab before it may be a stray byte.
    rb"(?:[ \t]+|[^\s\d.] *)(\d{1,9}\.\d{1,9})"
    # What follows is the rest of STDV and NPIXELS. A lone whole number means that a field is gone.
    rb"(?:[ \t](?!\s*\d*\s*$).*|[^\s\d.]\d+\.\d+\s+\d+\s*)"
)
_LOST_LINE_END = re.compile(rb"\r[^\s\d](?= *\d)")
_TAB, _NEWLINE, _RETURN, _SPACE, _POINT, _ZERO, _NINE = b"\t\n\r .09"
_LONGEST_NUMBER = 20  # characters, beyond which the digits overflow
_POWERS_OF_TEN = 10.0 ** np.arange(23)  # all exact
_MEND = "The file is damaged. Leave this array out, unless you have a sound copy."


def read_text_cells(content: bytes, where: str) -> tuple[bytes, int, int, Floats, str]:
    """The header, the numbers of columns and rows, each cell's mean, and any damaged lines."""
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
    text = content if content.endswith(b"\n") else content + b"\n"
    damaged = _read_cells(text, len(header), columns, rows, intensities, where)
    return header, columns, rows, intensities, damaged


def _read_cells(
    text: bytes, position: int, columns: int, rows: int, intensities: Floats, where: str
) -> str:
    """Fill `intensities`, and name the damaged lines. Each cell must be found exactly once."""
    line, left = text.count(b"\n", 0, position) + 1, len(intensities)
    legible: list[str] = []
    faults: list[str] = []
    while left > 0:
        parsed, position = _parse_cells(
            np.frombuffer(text, np.uint8), position, left, columns, rows, intensities
        )
        line, left = line + parsed, left - parsed
        if not left:
            break
        end = text.find(b"\n", position)
        bad = text[position:end][:_LONGEST_LINE].rstrip()
        if not bad or bad.startswith(b"["):
            faults.append(f"line {line}: no more cells, though {left} are to come")
            break
        if len(legible) + len(faults) == MAX_DAMAGED_LINES:
            faults.append(f"line {line}: more than {MAX_DAMAGED_LINES} lines are damaged")
            break
        pieces = _LOST_LINE_END.split(bad)
        if all(_salvage(piece, columns, rows, intensities) for piece in pieces):
            legible.append(f"line {line}")
        else:
            shown = ascii(bad[:80].decode("latin-1"))
            faults.append(f"line {line}: {shown} does not show the X, Y and MEAN of a new cell")
        position, line, left = end + 1, line + 1, left - len(pieces)
    if faults:
        others = f" Also damaged: {', '.join(legible)}." if legible else ""
        raise InputError(f"{where}, {'; '.join(faults)}.{others} {_MEND}")
    return ", ".join(legible)


def _salvage(line: bytes, columns: int, rows: int, intensities: Floats) -> bool:
    """Take the intensity from a damaged line, if it shows that of a cell not yet read."""
    if not (found := _LEGIBLE.fullmatch(line)):
        return False
    x, y = int(found[1]), int(found[2])
    if x >= columns or y >= rows or not np.isnan(intensities[x + columns * y]):
        return False
    intensities[x + columns * y] = float(found[3])
    return True


@kernel
def _parse_cells(
    text: NDArray[np.uint8], start: int, count: int, columns: int, rows: int, intensities: Floats
) -> tuple[int, int]:
    """Read `count` lines into `intensities`, which holds NaN, or stop at the first that is bad.

    Returns the number of good lines and where they end. A number is read as its digits over a
    power of ten, both exact, so the quotient is correctly rounded.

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
    for cell in range(count):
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
            and mean_end - mean_start < uint64(_LONGEST_NUMBER)
            and 0 <= x < columns
            and 0 <= y < rows
            and digits >= 0
            and np.isnan(intensities[x + columns * y])
        ):
            return cell, line
        intensities[x + columns * y] = digits / _POWERS_OF_TEN[decimals]
        at += one
    return count, int(np.int64(at))
