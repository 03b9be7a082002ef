"""Fast parsers for a run of cells, each ended by a newline. None means: not for this parser."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from invarix.arrays import Floats

MISSING = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None"}
)
NEWLINE = ord("\n")
_WORD = 8
_BLOCK = 1 << 15  # cells; their words stay in the processor's cache
_MARK = 0x10  # a bit that no digit has
_MARKS = 0x1010101010101010
_DIVISORS = 10.0 ** ((np.arange(65) + 4) // 8)  # by the number of bits from the mark onwards


def parse_run(text: NDArray[np.uint8], decimal: str) -> Floats | None:
    values = _parse_short(text, decimal)
    return _parse_with_arrow(text, decimal) if values is None else values


def _parse_short(text: NDArray[np.uint8], decimal: str) -> Floats | None:
    """Plain numbers of up to eight characters, each converted within one 64-bit word.

    The digits and the power of ten are both exact, so their quotient is correctly rounded.
    """
    if max(map(len, bytes(text[:400]).split(b"\n"))) > _WORD:
        return None
    padded = np.zeros(text.size + _WORD, np.uint8)
    digits = np.subtract(text, ord("0"), out=padded[:-_WORD])
    is_digit, is_end = digits < 10, text == NEWLINE
    is_mark, is_minus = text == ord(decimal), text == ord("-")
    cells, marks, minuses = map(np.count_nonzero, (is_end, is_mark, is_minus))
    if (
        np.count_nonzero(is_digit) + cells + marks + minuses != text.size
        or np.count_nonzero(is_digit[:-1] & is_end[1:]) != cells
        or (minuses and np.count_nonzero(is_end[:-1] & is_minus[1:]) + is_minus[0] != minuses)
    ):
        return None
    if marks or minuses:
        digits *= is_digit.view(np.uint8)
        digits |= is_mark.view(np.uint8) * np.uint8(_MARK)
    words = np.ndarray(text.size, "<u8", padded, strides=1)  # one starts at every byte
    edges = np.concatenate([[0], np.flatnonzero(is_end) + 1])
    values = np.empty(cells)
    marked = 0
    for first in range(0, cells, _BLOCK):
        starts, block = edges[first : first + _BLOCK + 1], values[first : first + _BLOCK]
        spare = (starts[:-1] - starts[1:] + (_WORD + 1)).view(np.uint64)
        if spare.max() >= _WORD:
            return None
        word = words[starts[:-1]]
        word <<= spare << 3  # drops the next cells, and leaves leading zeros
        if marks:
            fraction_bits = _close_up(word)
            marked += int(np.count_nonzero(fraction_bits))
            np.divide(_join_digits(word), _DIVISORS.take(fraction_bits), out=block)
        else:
            block[:] = _join_digits(word)
        if minuses:
            block *= 1 - 2 * is_minus.take(starts[:-1]).view(np.int8)
    return values if marked == marks else None


def _close_up(word: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """Move the fraction's digits over the decimal mark; return the bits from the mark onwards."""
    onwards = word & _MARKS
    word ^= onwards
    np.negative(onwards, out=onwards)
    fraction = word & onwards
    word ^= fraction
    fraction >>= 8
    word |= fraction
    return np.bitwise_count(onwards)


def _join_digits(word: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Eight digits, one to a byte, become four pairs, two fours and one number."""
    for bits, factor, mask in ((8, 10, 0x00FF00FF00FF00FF), (16, 100, 0x0000FFFF0000FFFF)):
        word *= (factor << bits) + 1
        word >>= bits
        word &= mask
    word *= (10_000 << 32) + 1
    word >>= 32
    return word.view(np.int64)


def _parse_with_arrow(text: NDArray[np.uint8], decimal: str) -> Floats | None:
    """As one long column, Arrow is as fast on a table of 20,000 columns as on one of 20."""
    try:
        parsed = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            csv.ReadOptions(column_names=["value"], use_threads=False, block_size=1 << 30),
            csv.ParseOptions(delimiter="\x1e", quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={"value": pa.float64()},
                null_values=sorted(MISSING),
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    parts = [_as_numpy(chunk) for chunk in parsed.column(0).chunks]
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return None if np.isinf(values).any() else values


def _as_numpy(chunk: pa.Array) -> Floats:
    """Read Arrow's buffers directly, because its own conversion imports pandas."""
    validity, data = chunk.buffers()
    values = np.frombuffer(data, np.float64, len(chunk))
    if not chunk.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(chunk), bitorder="little")
    return np.where(present, values, np.nan)
