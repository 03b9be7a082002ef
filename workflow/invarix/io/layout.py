"""Where an expression table has its header, its ids and its values."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from invarix.errors import InputError, listed
from invarix.io.ids import plain
from invarix.io.numbers import MISSING, is_number
from invarix.io.table import PREAMBLE_ROWS, Table

SYMBOL_COLUMNS = ("genesymbol", "symbol", "hugosymbol", "hgncsymbol", "genename", "genesymbols")
LENGTH_COLUMNS = ("effectivelength", "efflength", "length", "genelength")
_ANNOTATION = re.compile(
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|transcript|probe(set)?|feature)ids?|id|name|index"
    r"|unnamed\d+|(gene)?description|(gene|bio|genebio)type|chr(om(osome)?)?|start|end|stop|strand"
    r"|width|gccontent|gweight|" + "|".join(SYMBOL_COLUMNS + LENGTH_COLUMNS)
)
_ID_COLUMNS = 10  # ids are looked for in so many leading columns
_ROW_TITLES = ("unit", "units", "class", "label", "group", "condition", "diagnosis", "batch")
_UNIT = re.compile(r"(?i)[(\[].*[)\]]|(log\d*\W*)?([tc]pm|[fr]pkm|counts?|intensity|signal|ratio)")


@dataclass(frozen=True)
class Layout:
    header: list[str]  # a name for every column of the body, empty where there is none
    body: Table
    id_column: int | None = None  # where the format fixes it
    value_columns: Sequence[int] | None = None  # likewise
    measure: str | None = None
    skipped: Sequence[str] = ()  # the rows of text between the header and the numbers

    @cached_property
    def _preview(self) -> list[list[str]]:
        count = len(self.body.rows)
        step = max(1, count // max(5, min(50, 20_000 // len(self.header))))
        return [self.body.cells(row) for row in range(0, count, step)]

    def holds_text(self, column: int) -> bool:
        """Whether most cells are words. One wrong cell among numbers is an error, not a sign."""
        at_edge = min(column, len(self.header) - column) < _ID_COLUMNS
        numbers = words = 0
        for cell in (row[column] for row in self._preview if column < len(row)):
            if is_number(cell) or cell.lstrip("-").lower() == "inf":
                numbers += 1
                if not at_edge:
                    return False
            elif cell not in MISSING:
                words += 1
        return words > numbers and (words > 1 or at_edge)

    def is_annotation(self, column: int) -> bool:
        name = self.header[column]
        return not name or bool(_ANNOTATION.fullmatch(plain(name))) or self.holds_text(column)

    def column_named(self, names: Sequence[str]) -> int | None:
        edges = [*range(len(self.header))]
        found = {plain(self.header[i]): i for i in edges[-_ID_COLUMNS:] + edges[:_ID_COLUMNS]}
        return next((found[name] for name in names if name in found), None)

    @cached_property
    def default_id_column(self) -> int:
        if self.id_column is not None:
            return self.id_column
        width = len(self.header)
        leading = range(min(_ID_COLUMNS, width - 1))
        column = next((i for i in leading if not self._precedes_ids(i)), 0)
        if self.is_annotation(column) or names_ids(self.header[column]):
            return column
        # The first column holds numbers under a name of its own, so the ids may come last.
        return next((i for i in (width - 1, width - 2) if names_ids(self.header[i])), column)

    def _precedes_ids(self, column: int) -> bool:
        """Whether a column is a margin, row numbers or descriptions, with the ids further on."""
        name = plain(self.header[column])
        if name.endswith("description"):
            return self.is_annotation(column + 1)
        if name not in ("", "x", "index", "unnamed0", "no", "row"):
            return False
        if not any(cells := self.body.column(column)):
            return True
        counted = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        ids_follow = names_ids(self.header[column + 1]) or self.is_annotation(column + 1)
        return ids_follow and cells in counted

    def require_ids(self, column: int) -> list[str]:
        ids = self.body.column(column)
        if not any(ids) or all(re.fullmatch(r"-?\d+([.,]\d+)?", name) for name in ids):
            measured = not self.is_annotation(column) and not names_ids(self.header[column])
            if not any(ids) or (measured and not all(map(str.isdecimal, ids))):
                raise InputError(
                    f"{self.body.name}, column '{self.header[column]}': holds no ids. "
                    "Put the name of each row in the first column."
                )
        return ids

    def id_candidates(self) -> list[int]:
        """The columns that may hold ids, the likeliest first."""
        edge = range(min(_ID_COLUMNS, len(self.header)))
        columns = [i for i in edge if self.header[i] and self.is_annotation(i)]
        last = [len(self.header) - 1] if self.holds_text(len(self.header) - 1) else []
        return list(dict.fromkeys([self.default_id_column, *columns, *last]))


def names_ids(name: str) -> bool:
    kinds = "gene|probe|probeset|feature|transcript|sample|patient|clone"
    return bool(re.fullmatch(rf"({kinds})(id|name|symbol)?s?|id|idref|symbol", plain(name)))


def find_layout(table: Table, known: Collection[str] = (), measure: str | None = None) -> Layout:
    """`known` ids, of samples or features, help to tell the header from titles above it."""
    start = table.cells(0)[:2]
    if start[0] in ("#1.2", "#1.3") and len(table.rows) > 3:
        return _gct(table, start[0])
    if start == ["Description", "Accession"] and (layout := _res(table)):
        return layout
    if start[0] == "Hybridization REF" and len(table.rows) > 2:
        return _firehose(table, measure)
    row = _header_row(table, known)
    header, body = table.cells(row), table.below(row).without_remarks()
    skipped = [body.cells(i)[0] for i in range(_rows_of_text(body))]
    body = body.below(len(skipped) - 1)
    if not body.rows:
        raise InputError(f"{table.name}: has no values below its header. Check that it is whole.")
    spread = range(0, len(body.rows), max(1, len(body.rows) // 5))
    width = Counter(len(body.cells(i)) for i in spread).most_common(1)[0][0]
    named = table.filled(row)
    ids_last = named < len(header) == width and _ends_with_ids(body, width, known)
    if header[0] and not ids_last and _lacks_first_name(header[:named], body, width):
        header.insert(0, "")  # R writes no name above the row names
    elif header[0] and width > len(header) and max(map(body.filled, spread)) > named:
        raise InputError(
            f"{table.place(row)}: the header has {len(header)} cells, but the rows below have "
            f"{width}. Name every column, and quote cells that contain the separator."
        )
    return Layout(header + [""] * (width - len(header)), body, skipped=skipped)


def _ends_with_ids(body: Table, width: int, known: Collection[str]) -> bool:
    """Whether the rows start with a measurement, and have their names in the last column."""
    first = body.cells(0)
    if not is_number(first[0]) or is_number(first[-1]) or first[-1] in MISSING:
        return False
    measured = not all(map(str.isdecimal, body.column(0)))
    return measured or any(name in known for name in body.column(width - 1))


def _lacks_first_name(header: list[str], body: Table, width: int) -> bool:
    """Whether the rows have one more cell than the header, for the row names."""
    first = body.cells(0)[:2]
    if width <= len(header) or (names_ids(header[0]) and first[0] != "1" and is_number(first[-1])):
        return False
    filled = map(body.filled, range(len(body.rows)))
    return next((count for count in filled if count > len(header)), 0) == len(header) + 1


def _header_row(table: Table, known: Collection[str]) -> int:
    """The fullest row above the first row of numbers, or the row that names the known ids."""
    count = len(table.rows)
    lower = [table.cells(row) for row in (count // 2, 3 * count // 4, count - 1)]
    typical = sorted(lower, key=_filled)[1]
    width = _filled(typical)
    first_value = int(any(map(is_number, typical[1:])))  # 0 where one sample precedes the ids
    best, best_rank = 0, (0, 0, 0)
    for row in range(min(PREAMBLE_ROWS, count - 1)):
        cells = table.cells(row)
        names = [cell for cell in cells if cell]
        if not names or names[0].startswith("!"):
            continue
        remark = names[0].startswith("#") and len(names) < width
        has_values = any(is_number(name) or name in MISSING for name in names[first_value:])
        matches = sum(name in known for name in set(cells[1:]))
        if has_values and not remark and len(names) >= width - 1 and _mostly_values(cells, typical):
            # Samples may be numbered, and then the header itself looks like a row of values.
            if 2 * matches > len(known) and matches >= best_rank[0]:
                return row
            if best_rank[1] >= max(2, width - 1) or best_rank[0] or best_rank[2]:
                return best
            near = range(row, min(row + 5, count - 1))
            named = (i for i in near if names_ids(table.cells(i)[0]))
            return next(named, best if best_rank[1] >= max(1, width - 1) else row)
        fullness = 0 if remark else min(len(set(names)) + (not cells[0]), width)
        titled = names_ids(cells[0]) or names_ids(cells[-1])
        corner = (2 if titled else int(not cells[0])) if fullness == width else 0
        rank = (matches if matches > 1 else 0, fullness, corner)
        if best_rank[1] == width and rank[0] <= best_rank[0] and _describes_samples(cells):
            continue
        if rank > best_rank or (rank == best_rank and not (corner and width > 2)):
            best, best_rank = row, rank
        if row > best + 20 and best_rank[1] >= width - 1:
            break
    return best


def _describes_samples(cells: list[str]) -> bool:
    """Whether a row gives the samples' units or classes, and so not their names."""
    units = [cell for cell in cells[1:] if cell]
    marked = not cells[0] or all(unit[0] in "([" for unit in units)
    in_units = bool(units) and marked and all(map(_UNIT.fullmatch, units))
    return in_units or plain(cells[0]) in _ROW_TITLES


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _rows_of_text(body: Table) -> int:
    """How many rows, such as classes or units, have words where the table has numbers."""
    last = body.cells(-1) if body.rows else []
    columns = [i for i, cell in enumerate(last[:100]) if i and is_number(cell)]
    for row in range(min(10, len(body.rows))):
        found = body.cells(row)
        cells = [found[i] for i in columns if i < len(found) and found[i] not in MISSING]
        # One or two words are more likely slips in a gene's row, unless the row is no gene's.
        least = 1 if not found[0] or _describes_samples(found) else 3
        if len(cells) < least or any(map(is_number, cells)):
            return row
    return 0


def _mostly_values(cells: list[str], typical: list[str]) -> bool:
    """Whether a row has numbers where a typical row has them."""
    pairs = zip(cells[:0:-1][:50], typical[:0:-1], strict=False)
    found = [is_number(cell) or cell in MISSING for cell, usual in pairs if is_number(usual)]
    return 2 * sum(found) >= len(found)


def _gct(table: Table, version: str) -> Layout:
    sizes = [int(cell) for cell in table.cells(1) if cell.isdecimal()]
    if len(sizes) != (2 if version == "#1.2" else 4):
        raise InputError(f"{table.place(1)}: a GCT file gives its size here. Export it again.")
    features, samples, annotations, sample_fields = [*sizes, 1, 0][:4]
    header, body = table.cells(2), table.below(2 + sample_fields)
    columns = [i for i in range(1 + annotations, len(header)) if header[i]]
    return _of_size(Layout(header, body, 0, columns), features, samples, table.place(1))


def _res(table: Table) -> Layout | None:
    """Each sample has a value and a call; the line above the body gives the number of rows."""
    for row in range(1, min(3, len(table.rows) - 1)):
        if (count := "".join(table.cells(row))).isdecimal():
            header, body = table.cells(0), table.below(row)
            columns = [i for i in range(2, len(header), 2) if header[i]]
            if len({header[i] for i in columns}) == 1 < len(columns):
                for number, column in enumerate(columns, 1):
                    header[column] += f"_{number}"
            layout = Layout([*header, ""][: 2 + 2 * len(columns)], body, 1, columns)
            return _of_size(layout, int(count), len(columns), table.place(row))
    return None


def _of_size(layout: Layout, features: int, samples: int, place: str) -> Layout:
    found = (len(layout.body.rows), len(layout.value_columns or ()))
    if (features, samples) != found or not all(found):
        raise InputError(
            f"{place}: declares {features} features and {samples} samples, but there are "
            f"{found[0]} and {found[1]}. Check that the file is whole, or mend this line."
        )
    return layout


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
    columns = [i for i, name in enumerate(measures[: len(header)]) if i and name == chosen[0]]
    return Layout(header, table.below(1), 0, columns, chosen[0])
