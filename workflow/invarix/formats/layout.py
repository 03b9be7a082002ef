"""Where the header, the ids and the numbers are in an expression table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from invarix.errors import InputError
from invarix.formats.expression import listed
from invarix.formats.numbers import MISSING, is_number
from invarix.formats.table import PREAMBLE_ROWS, Table

SYMBOL_COLUMNS = ("genesymbol", "symbol", "hugosymbol", "hgncsymbol", "genename", "genesymbols")
LENGTH_COLUMNS = ("effectivelength", "efflength", "length", "genelength")
_ANNOTATION = re.compile(
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|transcript|probe(set)?|feature)ids?|id|name|index"
    r"|unnamed\d+|(gene)?description|(gene|bio|genebio)type|chr(om(osome)?)?|start|end|stop|strand"
    r"|width|gc(content)?|gweight|" + "|".join(SYMBOL_COLUMNS + LENGTH_COLUMNS)
)
_ID_COLUMNS = 10  # ids are looked for in so many leading columns


def plain(name: str) -> str:
    """A column name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Layout:
    header: list[str]  # a name for every column of the body, empty where there is none
    body: Table
    id_column: int | None = None  # where the format fixes it
    value_columns: Sequence[int] | None = None  # likewise
    measure: str | None = None

    @cached_property
    def _preview(self) -> list[list[bytes]]:
        count = len(self.body.rows)
        step = max(1, count // max(5, min(50, 20_000 // len(self.header))))
        return [row.split(self.body.separator) for row in self.body.rows[::step]]

    def holds_text(self, column: int) -> bool:
        """Whether most cells are words. One wrong cell among numbers is an error, not a sign."""
        balance = 0
        for row in self._preview:
            cell = self.body.text(row[column]) if column < len(row) else ""
            if cell not in MISSING:
                balance += 1 if is_number(cell) or cell.lstrip("-").lower() == "inf" else -1
            if balance > 1:
                break
        return balance < 0 and (len(self._preview) > 1 or column < _ID_COLUMNS)

    def is_annotation(self, column: int) -> bool:
        name = self.header[column]
        # Gene symbols such as GC and ID are written in capitals, and far from the edge.
        if name.isupper() and column >= _ID_COLUMNS:
            return self.holds_text(column)
        return not name or bool(_ANNOTATION.fullmatch(plain(name))) or self.holds_text(column)

    def column_named(self, names: Sequence[str]) -> int | None:
        edges = [*range(len(self.header))]
        found = {plain(self.header[i]): i for i in edges[-_ID_COLUMNS:] + edges[:_ID_COLUMNS]}
        return next((found[name] for name in names if name in found), None)

    @cached_property
    def default_id_column(self) -> int:
        if self.id_column is not None:
            return self.id_column
        for column in range(min(_ID_COLUMNS, len(self.header) - 1)):
            cells = self.ids(column)
            counted = (map(str, range(start, start + len(cells))) for start in (0, 1))
            row_numbers = any(cells == list(numbers) for numbers in counted)
            unnamed = re.fullmatch(r"|x|index|unnamed0|no|row", plain(self.header[column]))
            if any(cells) and not (row_numbers and unnamed and self.is_annotation(column + 1)):
                return column
        return 0

    @cached_property
    def _ids(self) -> dict[int, list[str]]:
        return {}

    def ids(self, column: int) -> list[str]:
        if column not in self._ids:
            self._ids[column] = self.body.column(column)
        return self._ids[column]

    def id_candidates(self) -> list[int]:
        """The columns that may hold ids, the likeliest first."""
        edge = range(min(_ID_COLUMNS, len(self.header)))
        columns = [i for i in edge if self.header[i] and self.is_annotation(i)]
        last = [len(self.header) - 1] if self.holds_text(len(self.header) - 1) else []
        return list(dict.fromkeys([self.default_id_column, *columns, *last]))

    def best_id_column(self, known: Collection[str]) -> tuple[int, int]:
        """The column that holds most of the known ids, and how many."""
        best = (self.default_id_column, 0)
        for column in self.id_candidates():
            found = sum(name in known for name in set(self.ids(column)))
            best = (column, found) if found > best[1] else best
            if found == len(known):
                break
        return best


def find_layout(table: Table, known: Collection[str] = (), measure: str | None = None) -> Layout:
    """`known` ids, of samples or features, help to tell the header from titles above it."""
    start = table.cells(0, 2)
    if start[0] in ("#1.2", "#1.3") and len(table.rows) > 3:
        return _gct(table, start[0])
    if start == ["Description", "Accession"] and (layout := _res(table)):
        return layout
    if start[0] == "Hybridization REF" and len(table.rows) > 2:
        return _firehose(table, measure)
    row = _header_row(table, known)
    header, body = table.cells(row), _without_remarks(table.below(row))
    if not body.rows:
        raise InputError(f"{table.name}: has no values below its header. Check that it is whole.")
    spread = body.rows[:: max(1, len(body.rows) // 5)]
    filled = max(row.rstrip(body.separator + b" ").count(body.separator) for row in spread) + 1
    named = max(i for i, name in enumerate(header) if name) + 1
    widths = Counter(row.count(body.separator) + 1 for row in spread)
    width = widths.most_common(1)[0][0]
    if header[0] and filled == named + 1 and not _names_ids(header[0]):
        header.insert(0, "")  # R writes no name above the row names
    elif header[0] and filled > named and width > len(header):
        raise InputError(
            f"{table.place(row)}: the header has {len(header)} cells, but the rows below have "
            f"{width}. Name every column, and quote cells that contain the separator."
        )
    return Layout(header + [""] * (width - len(header)), body)


def _names_ids(name: str) -> bool:
    return plain(name) in ("gene", "geneid", "probe", "feature", "id", "idref", "sampleid")


def _header_row(table: Table, known: Collection[str]) -> int:
    """The fullest row above the first row of numbers, or the row that names the known ids."""
    middle = table.cells(len(table.rows) // 2)
    width = max(sum(map(bool, cells)) for cells in (middle, table.cells(-1)))
    best, best_rank = 0, (0, 0)
    for row in range(min(PREAMBLE_ROWS, len(table.rows) - 1)):
        cells = table.cells(row)
        names = [cell for cell in cells if cell]
        if names[0].startswith("!"):
            continue
        remark = names[0].startswith("#") and len(names) < width
        has_numbers = any(map(is_number, names[1:])) and len(names) >= max(2, width - 1)
        matches = sum(name in known for name in set(cells[1:]))
        if has_numbers and not remark and _mostly_values(table, cells, middle):
            # Samples may be numbered, and then the header is the first row of numbers.
            numbered = 2 * matches > len(known) or best_rank[1] < max(1, width - 1)
            titled = best_rank[1] == 1 and width == 2 and _names_ids(names[0])
            return row if (numbered and best_rank[0] <= matches) or titled else best
        rank = (matches if matches > 1 else 0, 0 if remark else len(set(names)))
        if rank >= best_rank:
            best, best_rank = row, rank
        if row > best + 20 and best_rank[1] >= width - 1:
            break
    return best


def _mostly_values(table: Table, cells: list[str], typical: list[str]) -> bool:
    """Whether a row has numbers where a typical row has them."""
    pairs = zip(cells[:0:-1][:50], typical[:0:-1], strict=False)
    found = [is_number(cell) or cell in MISSING for cell, usual in pairs if is_number(usual)]
    return 2 * sum(found) >= len(found)


def _without_remarks(body: Table) -> Table:
    """Drop comment lines, and the notes that people write below a table."""
    separator = body.separator

    def is_remark(row: bytes) -> bool:
        return separator not in row.strip(separator + b" ")

    end = len(body.rows)
    while end and is_remark(body.rows[end - 1]) and re.search(rb"\w \w|^!", body.rows[end - 1]):
        end -= 1
    rows = body.rows
    return body.take([i for i in range(end) if rows[i][0] != 35 or not is_remark(rows[i])])


def _gct(table: Table, version: str) -> Layout:
    sizes = [int(cell) for cell in table.cells(1) if cell.isdecimal()]
    if len(sizes) != (2 if version == "#1.2" else 4):
        raise InputError(f"{table.place(1)}: a GCT file gives its size here. Export it again.")
    features, samples, annotations, sample_fields = [*sizes, 1, 0][:4]
    header, body = table.cells(2), table.below(2 + sample_fields)
    columns = [i for i in range(1 + annotations, len(header)) if header[i]]
    _check_declared_size(table, 1, (features, samples), (len(body.rows), len(columns)))
    return Layout(header, body, 0, columns)


def _res(table: Table) -> Layout | None:
    """Each sample has a value and a call; the line above the body gives the number of rows."""
    for row in range(1, min(3, len(table.rows) - 1)):
        if (count := table.rows[row].strip(table.separator + b" ")).isdigit():
            header, body = table.cells(0), table.below(row)
            columns = [i for i in range(2, len(header), 2) if header[i]]
            _check_declared_size(
                table, row, (int(count), len(columns)), (len(body.rows), len(columns))
            )
            if len({header[i] for i in columns}) == 1 < len(columns):
                for number, column in enumerate(columns, 1):
                    header[column] += f"_{number}"
            return Layout([*header, ""][: 2 + 2 * len(columns)], body, 1, columns)
    return None


def _check_declared_size(
    table: Table, row: int, declared: tuple[int, int], found: tuple[int, int]
) -> None:
    if declared != found or not all(found):
        raise InputError(
            f"{table.place(row)}: declares {declared[0]} features and {declared[1]} samples, but "
            f"there are {found[0]} and {found[1]}. Check that the file is whole, or mend this line."
        )


def _firehose(table: Table, measure: str | None) -> Layout:
    """Samples in the first row, and in the second the measure that each column holds."""
    header, measures = table.cells(0), table.cells(1)
    if any(map(is_number, measures[1:4])):
        return Layout(header, table.below(0), 0)
    offered = list(dict.fromkeys(filter(None, measures[1:])))
    aliases = {None: offered[:1], "tpm": ["scaled_estimate"]}
    chosen = aliases.get(measure, [measure or ""])
    if not set(chosen) & set(offered):
        raise InputError(
            f"{table.place(1)}: has no measure '{measure}'. "
            f"Set `measure` to one of {listed(offered)}."
        )
    columns = [i for i, name in enumerate(measures) if i and name == chosen[0]]
    return Layout(header, table.below(1), 0, columns, chosen[0])
