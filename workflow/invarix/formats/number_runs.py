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
_CELLS_IN_CACHE = 1 << 15


def parse_run(text: NDArray[np.uint8], decimal: str) -> Floats | None:
    counts = _parse_counts(text)
    return _parse_with_arrow(text, decimal) if counts is None else counts


def _parse_counts(text: NDArray[np.uint8]) -> Floats | None:
    """Whole numbers of up to eight digits, each converted within one 64-bit word."""
    if not bytes(text[:200]).replace(b"\n", b"").isdigit():
        return None
    digits = np.zeros(text.size + _WORD, np.uint8)
    np.subtract(text, ord("0"), out=digits[:-_WORD])
    ends = np.flatnonzero(text == NEWLINE)
    if np.count_nonzero(digits > 9) != ends.size:
        return None
    words = np.ndarray(text.size, "<u8", digits, strides=1)  # one starts at every byte
    starts = np.concatenate([[0], ends[:-1] + 1])
    values = np.empty(ends.size)
    for first in range(0, ends.size, _CELLS_IN_CACHE):
        part = slice(first, first + _CELLS_IN_CACHE)
        spare = (starts[part] - ends[part] + _WORD).view(np.uint64)
        if spare.max() >= _WORD:  # an empty cell, or a long one
            return None
        word = words[starts[part]]
        word <<= spare << 3  # drops the next cells, and leaves leading zeros
        for mask, factor, shift in (
            (0x00FF00FF00FF00FF, 10, 8),  # digits to pairs
            (0x0000FFFF0000FFFF, 100, 16),  # pairs to fours
            (0x00000000FFFFFFFF, 10_000, 32),
        ):
            word *= (factor << shift) + 1
            word >>= shift
            word &= mask
        values[part] = word.view(np.int64)
    return values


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
