"""Find an expression table's header, below any titles, or where its format puts it."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from invarix.errors import InputError, listed
from invarix.io.ids import plain
from invarix.io.layout import CLASS_TITLES, SAMPLE_TITLE, Layout, names_ids
from invarix.io.numbers import MISSING, is_number
from invarix.io.table import PREAMBLE_ROWS, Table

_UNIT = re.compile(r"(?i)[(\[].*[)\]]|(log\d*\W*)?([tc]pm|[fr]pkm|counts?|intensity|signal|ratio)")


def find_layout(table: Table, known: Collection[str] = ()) -> Layout:
    """`known` ids, of samples or features, help to tell the header from titles above it."""
    layout = _layout_of(table, known)
    if not layout.body.rows:
        raise InputError(f"{table.name}: has no values below its header. Check that it is whole.")
    below = bisect(table.lines, layout.body.lines[-1])
    if below < len(table.rows) and (title := table.cells(below)[0]).startswith("["):
        return replace(layout, notes=[*layout.notes, f"left out all from '{title}' on."])
    return layout


def _layout_of(table: Table, known: Collection[str]) -> Layout:
    start = table.cells(0)[:2]
    if start[0] in ("#1.2", "#1.3") and len(table.rows) > 3:
        return _gct(table, start[0])
    if start == ["Description", "Accession"] and (layout := _res(table)):
        return layout
    row = 0 if start[0] == "Hybridization REF" else _header_row(table, known)
    header, body = table.cells(row), table.body_below(row)
    if layout := _below_attributes(table, header, known):
        return layout
    if body.rows[1:] and (layout := _with_measures(header, body)):
        return layout
    skipped = [body.cells(i)[0] for i in range(_rows_of_text(body))]
    notes = [f"left out the rows of text {listed(skipped)}."] if skipped else []
    if not (body := body.below(len(skipped) - 1)).rows:
        return Layout(header, body)
    spread = range(0, len(body.rows), max(1, len(body.rows) // 5))
    width = Counter(len(body.cells(i)) for i in spread).most_common(1)[0][0]
    named = table.filled(row)
    ids_last = named < len(header) == width and _ends_with_ids(body, header[:named], known)
    if header[0] and not ids_last and _lacks_first_name(header[:named], body, width):
        header.insert(0, "")  # R writes no name above the row names
    elif header[0] and width > len(header) and max(map(body.filled, spread)) > named:
        raise InputError(
            f"{table.place(row)}: the header has {len(header)} cells, but the rows below have "
            f"{width}. Name every column, and quote cells that contain the separator."
        )
    return Layout(header + [""] * (width - len(header)), body, notes=notes)


def _with_measures(header: list[str], body: Table) -> Layout | None:
    """Samples in the first row, and in the second the measure that each of their columns holds."""
    second, typical = body.cells(0), body.cells(-1)
    names = [*header, *[""] * len(second)][: len(second)]
    measures = [""] * len(second)
    for i, (title, cell) in enumerate(zip(second, typical, strict=False)):
        if (is_number(cell) or cell in MISSING) and (i or names[1:2] == names[:1]):
            if is_number(title):
                return None
            # A name over merged cells stands in the first of them only.
            names[i], measures[i] = names[i] or names[i - 1], "" if title in MISSING else title
    pairs = {pair for pair in zip(names, measures, strict=True) if pair[1]}
    if not pairs or (len(pairs) == len(dict(pairs)) and header[0] != "Hybridization REF"):
        return None
    names = [n if m else title or n for n, m, title in zip(names, measures, second, strict=True)]
    return Layout(names, body.below(0), measures=measures)


def _below_attributes(table: Table, header: list[str], known: Collection[str]) -> Layout | None:
    """Rows of facts about the samples, their names among them, above the titles of the ids."""
    typical = table.cells(3 * len(table.rows) // 4)
    text = [i for i, cell in enumerate(typical) if not is_number(cell)][:10]
    gaps = len(text) > 1 and not all(header[i] for i in text if i < len(header))
    if not text or not (gaps or SAMPLE_TITLE.fullmatch(plain(header[0]))):
        return None
    top = table.take(range(min(PREAMBLE_ROWS, len(table.rows) - 1)))
    starts = list(zip(*map(top.column, text), strict=True))
    titling = (i for i, cells in enumerate(starts) if i and _titles_features(cells))
    titling = (i for i in titling if not any(map(is_number, top.cells(i))))
    row = max(titling, key=lambda i: _filled(list(starts[i])), default=0)
    if not row or top.cells(row) == header:
        return None
    rows = [[*top.cells(i), *[""] * len(typical)][: len(typical)] for i in range(row + 1)]

    def claim(i: int) -> tuple[int, bool, bool, bool]:
        names = [name for name, cell in zip(rows[i], typical, strict=True) if is_number(cell)]
        distinct = len(set(names) - {""}) == len(names)
        titled = any(SAMPLE_TITLE.fullmatch(plain(cell)) for cell in starts[i])
        words = not any(map(is_number, names))
        return len(set(names).intersection(known)), distinct, titled or i == row, words

    named = max(range(row + 1), key=claim)
    skipped = [next(filter(None, rows[i])) for i in range(row) if i != named]
    titles = zip(rows[row], rows[named], map(is_number, typical), strict=True)
    header = [(name or title) if numeric else (title or name) for title, name, numeric in titles]
    notes = [f"left out the rows above the header: {listed(skipped, 40)}."] if skipped else []
    return Layout(header, table.body_below(row), notes=notes)


def _titles_features(cells: Collection[str]) -> bool:
    titles = [plain(cell) for cell in cells if not SAMPLE_TITLE.fullmatch(plain(cell))]
    return any(names_ids(title) or title in ("name", "accession") for title in titles)


def _ends_with_ids(body: Table, names: list[str], known: Collection[str]) -> bool:
    """Whether the rows start with a measurement, and have their names in a last column."""
    first = body.cells(0)
    if (
        is_number(first[0])
        and names_ids(names[-1])
        and not is_number(body.column(len(names) - 1)[0])
    ):
        return True
    if not is_number(first[0]) or is_number(first[-1]) or first[-1] in MISSING:
        return False
    measured = not all(map(str.isdecimal, body.column(0)))
    return measured or any(name in known for name in body.column(len(first) - 1))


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
    best, best_rank, named_above = 0, (0, 0, 0), False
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
            return next(named, best if named_above else row)
        fullness = 0 if remark else min(len(set(names)) + (not cells[0]), width)
        # Names may repeat, or leave gaps above the annotations.
        named_above |= not remark and (len(names) >= width - 1 or 2 * fullness > width > 6)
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
    return in_units or plain(cells[0]) in CLASS_TITLES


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
