"""What the columns of an expression table hold: ids, annotations or numbers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from invarix.errors import InputError
from invarix.io.numbers import MISSING, is_number
from invarix.io.table import Table

SYMBOL_COLUMNS = ("genesymbol", "symbol", "hugosymbol", "hgncsymbol", "genename", "genesymbols")
LENGTH_COLUMNS = ("effectivelength", "efflength", "length", "genelength")
_ANNOTATION = re.compile(
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|transcript|probe(set)?|feature)ids?|id|name|index"
    r"|unnamed\d+|(gene)?description|(gene|bio|genebio)type|chr(om(osome)?)?|start|end|stop|strand"
    r"|width|gccontent|gweight|" + "|".join(SYMBOL_COLUMNS + LENGTH_COLUMNS)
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
    skipped: Sequence[str] = ()  # the rows of text between the header and the numbers

    @cached_property
    def _preview(self) -> list[list[bytes]]:
        count = len(self.body.rows)
        step = max(1, count // max(5, min(50, 20_000 // len(self.header))))
        return [row.split(self.body.separator) for row in self.body.rows[::step]]

    def holds_text(self, column: int) -> bool:
        """Whether most cells are words. One wrong cell among numbers is an error, not a sign."""
        at_edge = min(column, len(self.header) - column) < _ID_COLUMNS
        numbers = words = 0
        for row in self._preview:
            cell = self.body.text(row[column]) if column < len(row) else ""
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
        cells = self.ids(column)
        counted = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        if not any(cells):
            return True
        following = self.header[column + 1]
        return cells in counted and (names_ids(following) or self.is_annotation(column + 1))

    def require_ids(self, column: int) -> list[str]:
        ids = self.ids(column)
        if not any(ids) or all(re.fullmatch(r"-?\d+([.,]\d+)?", name) for name in ids):
            measured = not self.is_annotation(column) and not names_ids(self.header[column])
            if not any(ids) or (measured and not all(map(str.isdecimal, ids))):
                raise InputError(
                    f"{self.body.name}, column '{self.header[column]}': holds no ids. "
                    "Put the name of each row in the first column."
                )
        return ids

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


def names_ids(name: str) -> bool:
    kinds = "gene|probe|probeset|feature|transcript|sample|patient|clone"
    return bool(re.fullmatch(rf"({kinds})(id|name|symbol)?s?|id|idref|symbol", plain(name)))
