"""Rows of cells: the one shape that text, workbooks and Parquet are all brought to."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from invarix.errors import InputError

MAX_ROWS = MAX_COLUMNS = 2_000_000
MAX_CELLS = 500_000_000
PREAMBLE_ROWS = 200  # how far down the header may be
MASK = b"\x1f"  # stands for a separator that is part of a cell
_SEPARATORS = (b"\t", b";", b",", b"|")  # in order of preference
_LINES_IN_A_CELL = 50


@dataclass(frozen=True)
class Table:
    """Rows stay as unquoted UTF-8, so that millions of numbers never become Python objects."""

    file: str
    rows: list[bytes]  # without the empty ones
    lines: Sequence[int]  # where the user finds each row
    separator: bytes
    typed: bool = False  # numbers were stored as numbers, and are written here with a point
    worksheet: str | None = None

    @property
    def name(self) -> str:
        return self.file if self.worksheet is None else f"{self.file}, worksheet {self.worksheet}"

    def cells(self, row: int, limit: int = -1) -> list[str]:
        """A row's cells without surrounding space; with `limit`, only the first so many."""
        separator = self.separator.decode()
        cells = self.rows[row].decode().split(separator, limit)[: None if limit < 0 else limit]
        if MASK in self.rows[row]:
            cells = [cell.replace(MASK.decode(), separator) for cell in cells]
        return list(map(str.strip, cells))

    def column(self, column: int) -> list[str]:
        cells = (row.split(self.separator, column + 1)[column : column + 1] for row in self.rows)
        joined = b"\n".join(cell[0] if cell else b"" for cell in cells)
        decoded = joined.replace(MASK, self.separator).decode().split("\n") if self.rows else []
        return list(map(str.strip, decoded))

    def text(self, cell: bytes) -> str:
        return cell.replace(MASK, self.separator).decode().strip()

    def place(self, row: int) -> str:
        return f"{self.name}, {'row' if self.typed else 'line'} {self.lines[row]}"

    def take(self, rows: Sequence[int]) -> Self:
        return replace(self, rows=[self.rows[i] for i in rows], lines=[self.lines[i] for i in rows])

    def below(self, row: int) -> Self:
        return replace(self, rows=self.rows[row + 1 :], lines=self.lines[row + 1 :])


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name}: is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Keep only the samples and features that you need."
        )


def split_text(name: str, text: bytes, separator: bytes | None = None) -> Table:
    if b"\n" not in text:
        text = text.replace(b"\r", b"\n")
    lines = _lines_of(text)
    check_shape(name, len(lines), 1)
    separator = separator or _separator_of(lines)
    if separator == b" ":
        lines, separator = [_spaces_to_tabs(line) for line in lines], b"\t"
    if b'"' in text:
        _unquote(lines, separator)
    blank = separator + b" \t"
    kept = [i for i, line in enumerate(lines) if line.lstrip(blank)]
    table = Table(name, [lines[i] for i in kept], [i + 1 for i in kept], separator)
    widths = (row.count(separator) for row in table.rows[:: max(1, len(kept) // 5)])
    check_shape(name, len(kept), max(widths, default=0))
    return table


def _lines_of(text: bytes) -> list[bytes]:
    if len(text) < 500 * 1000 or text.count(b"\n", 0, 500_000) > 1000:
        lines = text.split(b"\n", MAX_ROWS)
    else:  # `find` is several times as fast as `split` over long lines
        lines, start = [], 0
        while (end := text.find(b"\n", start)) >= 0 and len(lines) < MAX_ROWS:
            lines.append(text[start:end])
            start = end + 1
        lines.append(text[start:])
    return [line.rstrip(b"\r") for line in lines] if b"\r" in text else lines


def _spaces_to_tabs(line: bytes) -> bytes:
    end = line.rfind(b'"') + 1
    quoted = re.findall(rb'(?:"[^"]*")+|\S+', line[:end])
    return b"\t".join(quoted + line[end:].split())


def _separator_of(lines: list[bytes]) -> bytes:
    """The separator that gives most lines the same number of cells."""
    top = [line for line in lines[: 2 * PREAMBLE_ROWS] if line.strip()]
    top = [line for line in top if not line.startswith((b"#", b"!"))] or top
    sample = top[:8] if sum(map(len, top[:8])) > 100_000 else top[:40]
    sample = [re.sub(rb'"[^"\t]*"', b"x", line) for line in sample]
    if 2 * sum(b"\t" in line for line in sample) >= len(sample):
        return b"\t"

    def agreeing_lines(separator: bytes) -> int:
        counts = Counter(line.count(separator) for line in sample)
        usual = max(counts, key=lambda count: (counts[count] if count else 0, count))
        return counts[usual] + (counts[usual - 1] == 1) if usual else 0  # R's header is one short

    best = max(_SEPARATORS, key=agreeing_lines)
    if 2 * sum(best in line for line in sample) >= len(sample):
        return best
    spaced = 2 * sum(b" " in line.strip() for line in sample) > len(sample)
    return b" " if spaced else best


def _unquote(lines: list[bytes], separator: bytes) -> None:
    """Remove CSV quoting in place. A quote that does not enclose a whole cell is plain text."""
    edge = re.escape(separator)
    opening = rb'(?<![^%s]) *"((?:[^"]|"")*+)' % edge
    quoted = re.compile(opening + rb'" *(?![^%s])' % edge)
    unclosed = re.compile(opening + rb"\Z")

    def content(found: re.Match[bytes]) -> bytes:
        return found[1].replace(b'""', b'"').replace(separator, MASK)

    for i, line in enumerate(lines):
        if (last := line.rfind(b'"')) < 0:
            continue
        joint = b'"' + separator + b'"'
        if last == len(line) - 1 and line.startswith(b'"'):
            plain = line[1:-1].replace(joint, separator)
            if b'"' not in plain and plain.count(separator) == line.count(joint):
                lines[i] = plain
                continue
        if line.count(b'"', 0, last + 1) % 2 and unclosed.search(line):
            line = _join_broken_cell(lines, i, separator)
            last = line.rfind(b'"')
        # R quotes only the ids, so the long run of numbers after them is left alone.
        end = line.find(separator, last)
        end = len(line) if end < 0 else end
        lines[i] = quoted.sub(content, line[:end]) + line[end:]


def _join_broken_cell(lines: list[bytes], first: int, separator: bytes) -> bytes:
    """Join the lines of a cell with line breaks, unless they are whole rows with stray quotes."""
    width = lines[first].count(separator)
    for last in range(first + 1, min(first + _LINES_IN_A_CELL, len(lines))):
        if lines[last].count(b'"') % 2:
            parts = lines[first : last + 1]
            neighbour = lines[first - 1] if first else b""
            if all(line.count(separator) == width for line in (neighbour, *parts)):
                break
            lines[first + 1 : last + 1] = [b""] * (last - first)
            return b" ".join(parts)
    return lines[first]
