"""A compiled pass over rows of plain numbers, for tables large enough to repay loading Numba."""

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel

_NEWLINE, _MINUS, _ZERO, _N, _A = b"\n-0NA"
_POWERS = np.array([float(10**power) for power in range(19)])  # all exact
_EXACT_BELOW = 2**53


@kernel
def _is_digit(byte: int) -> bool:
    return bool(np.uint8(byte - _ZERO) < 10)


@kernel
def scan_rows(
    text: NDArray[np.uint8], separator: int, decimal: int, places: Indices, values: Floats
) -> bool:
    """Write cell c of each row to `values[row, places[c]]`, passing over cells placed at -1.

    Digits and powers of ten are exact, so their quotient is correctly rounded. Anything else, and a
    row of another length, gives False: that is for the general parsers.
    """
    at = np.uint64(0)  # unsigned, which spares each read a check for counting from the end
    one = np.uint64(1)
    for row in range(len(values)):
        for cell, place in enumerate(places):
            if place < 0:
                while text[at] != separator and text[at] != _NEWLINE:
                    at += one
            else:
                is_negative = text[at] == _MINUS
                at += np.uint64(is_negative)
                start, number, power = at, 0, 0
                while _is_digit(text[at]):
                    number, at = 10 * number + text[at] - _ZERO, at + one
                digits = np.int64(at - start)
                if text[at] == decimal and digits:
                    at += one
                    while _is_digit(text[at]):
                        number, at, power = 10 * number + text[at] - _ZERO, at + one, power + 1
                if digits:
                    if digits + power > 18 or number >= _EXACT_BELOW:
                        return False
                    value = number / _POWERS[power]
                    values[row, place] = -value if is_negative else value
                elif is_negative:
                    return False
                else:  # missing, if the cell ends here or after NA
                    at += np.uint64(2 * (text[at] == _N and text[at + one] == _A))
                    values[row, place] = np.nan
            if text[at] != (separator if cell < len(places) - 1 else _NEWLINE):
                return False
            at += one
    return True
