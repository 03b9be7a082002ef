"""What the columns of an expression table hold: ids, annotations or samples."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property
from typing import Self

from invarix.errors import InputError, listed
from invarix.io.ids import NO_GENE, ROW_NAMES, plain
from invarix.io.measures import Measures
from invarix.io.numbers import MISSING, is_number
from invarix.io.table import MAX_ROWS, Table

# Titles, as `plain` gives them.
SYMBOL_COLUMNS = ("genesymbol", "symbol", "hugosymbol", "hgncsymbol", "genename", "genesymbols")
LENGTH_COLUMNS = ("effectivelength", "efflength", "length", "genelength")
CLASS_TITLES = ("unit", "units", "class", "label", "group", "condition", "diagnosis", "batch")
SAMPLE_TITLE = re.compile(r"(sample|patient|subject|specimen)(id|name|identifier)?s?")
_ID_TITLE = re.compile(
    r"(?!.*(type|class|description|title|status|length|well|plate|spot|row|strand|chr))"
    r"(.*(gene|probe|feature|transcript|reporter|symbol|ensembl|entrez|accession|marker|target"
    r"|assay|detector|mirna|clone|sample|patient).*|.*(ids?|ref|names?|identifier)|tx)"
)
_ROW_NUMBER_TITLE = re.compile(
    r"|x\d?|v?1|index|unnamed\d+|n[or]|rank|(row|spot)(id|names?|number)?|rn"
)
_ANNOTATION = re.compile(
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|transcript|probe(set)?|feature|arrayaddress)ids?|id"
    r"|name|index|unnamed\d+|(gene)?description|(gene|bio|genebio)type|chr(om(osome)?)?|strand"
    r"|(gene|probe)?(start|end|stop)(position)?|width|gc(content)?|gweight|"
    + "|".join(SYMBOL_COLUMNS + LENGTH_COLUMNS)
)
_ANNOTATION_WORD = re.compile(  # which counts only where the samples' names have numbers
    r"(?i)(?<![a-z])(row|gene|log)?(ids?|chr\w*|start|end|length|size|gc|level|exons|copies|means?"
    r"|medians?|vars?|sums?|sds?|cpm|avg|min|max|cv|st\w*dev|above|score|rank)(?![a-z])"
)
_EDGE = 10  # ids are looked for in so many leading columns

_FRACTION = re.compile(r"[01]|0?[.,]\d+|1[.,]0+|\d[\d.,]*[eE]-\d+")
_FAILURE = re.compile("fail.*|err(or)?|invalid|nd|nodata|missing|excluded|qns|value|ref|div0")


class _Ids(IntEnum):
    """How well a column would name the rows, from best to worst."""

    TITLED = auto()  # as ids, and tells most rows apart
    UNTITLED = auto()  # words that tell the rows apart
    REPEATED = auto()  # titled as ids, but most repeat
    ROW_NUMBERS = auto()
    PROSE = auto()
    NONE = auto()


@dataclass(frozen=True)
class Layout:
    header: list[str]  # a name for every column of the body, empty where there is none
    body: Table
    id_column: int | None = None  # where the format fixes it
    value_columns: Sequence[int] | None = None  # likewise
    measures: Sequence[str] = ()  # what each column holds, where a second header row says so
    measure: str | None = None  # that of `value_columns`
    notes: Sequence[str] = ()

    @cached_property
    def _preview(self) -> list[list[str]]:
        count = len(self.body.rows)
        step = max(1, count // max(5, min(50, 20_000 // len(self.header))))
        return [self.body.cells(row) for row in range(0, count, step)]

    def _some_cells(self, column: int) -> list[str]:
        cells = (row[column] for row in self._preview if column < len(row))
        return [cell for cell in cells if cell not in MISSING]

    def holds_text(self, column: int) -> bool:
        """Whether most cells are words. One wrong cell among numbers is an error, not a sign."""
        at_edge = min(column, len(self.header) - column) < _EDGE
        numbers = words = 0
        for cell in self._some_cells(column):
            if is_number(cell) or cell.lstrip("-").lower() == "inf":
                numbers += 1
                if not at_edge:
                    return False
            else:
                words += 1
        return words > numbers and (words > 1 or at_edge)

    def is_annotation(self, column: int) -> bool:
        name = plain(self.header[column])
        return not name or bool(_ANNOTATION.fullmatch(name)) or self.holds_text(column)

    def untitled(self, column: int) -> str:
        """What to call a column that has no title; nothing, if it is empty."""
        name = f"column {column + 1}" if column else ROW_NAMES
        return name if self._some_cells(column) else ""

    def column_named(self, names: Sequence[str]) -> int | None:
        edges = [*range(len(self.header))]
        found = {plain(self.header[i]): i for i in edges[-_EDGE:] + edges[:_EDGE]}
        return next((found[name] for name in names if name in found), None)

    def column_called(self, name: str, setting: str) -> int:
        titles = [self.header[0] or ROW_NAMES, *self.header[1:]]
        for column, title in enumerate(titles):
            if plain(title) == plain(name):
                return column
        raise InputError(
            f"{self.body.name}: has no column '{name}'. Set `{setting}` to one of {listed(titles)}."
        )

    @cached_property
    def id_candidates(self) -> list[int]:
        """The columns at either edge that hold no measurements."""
        if self.id_column is not None:
            return [self.id_column]
        columns = range(len(self.header))
        last = [i for i in columns[-_EDGE:] if SAMPLE_TITLE.fullmatch(plain(self.header[i]))]
        edges = sorted({*columns[:_EDGE], *last, *columns[-2:]})
        titled = {i for i in edges if names_ids(self.header[i])}
        numbered = {0} if _ROW_NUMBER_TITLE.fullmatch(plain(self.header[0])) else set()
        found = [i for i in edges if i in titled | numbered or self.is_annotation(i)]
        # Numbers under a title of their own are ids too, unless the ids come last.
        first = is_number(self.header[0]) or all(map(str.isdecimal, self._some_cells(0)))
        return sorted({*found, 0}) if not found or (first and found[0] == 1) else found

    @cached_property
    def default_id_column(self) -> int:
        fitness = {}
        for column in self.id_candidates:
            fitness[column] = self._fitness(column)
            if fitness[column] == _Ids.TITLED:
                return column
        return min(fitness, key=fitness.__getitem__) if min(fitness.values()) < _Ids.NONE else 0

    def _fitness(self, column: int) -> _Ids:
        title, cells = plain(self.header[column]), self._some_cells(column)
        if not cells or title in CLASS_TITLES:
            return _Ids.NONE
        if title.endswith("description") or sum(c.count(" ") for c in cells) > 1.5 * len(cells):
            return _Ids.PROSE
        ids = self.body.column(column)
        if all(map(str.isdecimal, cells)):
            # Sorting shuffles row numbers, and filtering leaves gaps between them.
            vague = title == "id" or not names_ids(title)
            most = MAX_ROWS if _ROW_NUMBER_TITLE.fullmatch(title) else len(ids) * vague
            if all(len(cell) < 10 and int(cell) <= most for cell in ids if cell.isdecimal()):
                return _Ids.ROW_NUMBERS
        elif not self.holds_text(column) and not names_ids(title):
            return _Ids.NONE
        names = self.body.distinct(column)
        distinct = len(names) - len(names & NO_GENE)
        if _ID_TITLE.fullmatch(title) or _ROW_NUMBER_TITLE.fullmatch(title):
            # Several probes may share a gene, but `Gene Family` must prove to be an id.
            least = 0.5 if not title or names_ids(title) or _ANNOTATION.fullmatch(title) else 0.9
            return _Ids.TITLED if distinct >= least * len(ids) else _Ids.REPEATED
        measured = _ANNOTATION.fullmatch(title) or distinct < 0.9 * len(ids)
        return _Ids.NONE if measured else _Ids.UNTITLED

    def is_row_numbers(self, column: int) -> bool:
        return self._fitness(column) == _Ids.ROW_NUMBERS

    def feature_column(self) -> int:
        """The column of feature ids, unless another has as good a claim."""
        column = self.default_id_column
        ids, titled = self.body.column(column), self._fitness(column) == _Ids.TITLED
        others = [i for i in self.id_candidates if i < column or (i > column and not titled)]
        rivals = [i for i in others if self._fitness(i) == _Ids.UNTITLED]
        if rivals and not (titled and len(self.body.distinct(column)) == len(ids)):
            names = [self.header[i] or ROW_NAMES for i in sorted([column, *rivals])]
            raise InputError(
                f"{self.body.name}: the columns {listed(names)} could each hold the gene ids. "
                "Name the right one with `feature_id`."
            )
        return column

    def column_of(self, known: Collection[str], numbered: bool = True) -> tuple[int, int]:
        """The column with most of the known ids, and how many. Only samples may be `numbered`."""
        others = (i for i in self.id_candidates if numbered or not self.is_row_numbers(i))
        columns = dict.fromkeys([self.default_id_column, *others])
        found = {i: len(self.body.distinct(i).intersection(known)) for i in columns}
        return max(found.items(), key=lambda item: item[1])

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

    def sample_columns(
        self, id_column: int, wanted: Collection[str]
    ) -> tuple[list[int], list[int]]:
        """The columns of samples, and those among them that hold no value at all."""
        if self.value_columns is not None:
            return list(self.value_columns), [i for i in self.value_columns if self._is_void(i)]
        header = self.header
        others = [i for i in range(len(header)) if i != id_column and header[i]]
        filled = [i for i in others if not self.is_annotation(i) and not self._is_void(i)]
        filled = [i for i in filled if i not in self._measures.statistics] or filled
        if id_column < _EDGE and filled and filled[-1] > id_column:  # before the ids: their numbers
            filled = [i for i in filled if i > id_column]
        filled = self._around_numbered(filled)
        forms = {re.sub(r"\d+", "0", header[i]) for i in filled} - {header[i] for i in filled}

        def has_failed(column: int) -> bool:
            """A sample without values is told from an annotation by its name, or by its word."""
            words = set(map(plain, self._some_cells(column)))
            between = bool(filled) and filled[0] < column < filled[-1] and not words
            said = bool(words) and all(map(_FAILURE.fullmatch, words))
            return between or said or re.sub(r"\d+", "0", header[column]) in forms

        rest = set(others) - set(filled) - self._measures.statistics
        failed = [i for i in sorted(rest) if self._is_void(i) and has_failed(i)]
        named = [i for i in others if header[i] in wanted]
        return sorted({*filled, *failed, *named}), failed

    def _around_numbered(self, columns: list[int]) -> list[int]:
        """Among S1, S2 and so on, a name without a number must adjoin them, and be no fact's."""
        numbered = [i for i in columns if re.search(r"\d", self.header[i])]
        if len(numbered) < 2:
            return columns
        plausible = {i for i in columns if not _ANNOTATION_WORD.search(self.header[i])}
        if 2 * len(numbered) < len(plausible):
            return columns
        plausible.update(i for i, name in enumerate(self.header) if not name)
        first, last = numbered[0], numbered[-1]
        while first - 1 in plausible:
            first -= 1
        while last + 1 in plausible:
            last += 1
        return [i for i in columns if first <= i <= last]

    def _is_void(self, column: int) -> bool:
        some = self._some_cells(column)
        return not any(map(is_number, some)) and not any(map(is_number, self.body.column(column)))

    @cached_property
    def _measures(self) -> Measures:
        fractions = set(filter(self._holds_fractions, range(len(self.header))))
        return Measures(self.header, self.measures, fractions)

    def _holds_fractions(self, column: int) -> bool:
        cells = self._some_cells(column)
        return all(map(_FRACTION.fullmatch, cells)) and not all(map(str.isdecimal, cells))

    def sample_names(self, hints: Collection[str]) -> list[str]:
        """The header; without the measures if each sample has several, unless hints have them."""
        several = self.value_columns is None and self._measures.are_several(hints)
        return [stem for stem, _ in self._measures.parts] if several else self.header

    def of_one_measure(self, asked: str | None, wanted: Collection[str] = ()) -> Self:
        """Where a sample has several columns, only that of its expression, under its own name."""
        if self.value_columns is not None or not self._measures.are_several(wanted):
            return self
        measures, offered = self._measures, self._measures.names(statistics=False)
        if not offered and not self.measures:
            return self
        chosen, parts = measures.choose(asked, self.body.name), measures.parts
        passed = [name for name in measures.names() if name != chosen]
        note = f"read each sample's '{chosen}', and left out {listed(passed)}."
        return replace(
            self,
            header=[stem or name for (stem, _), name in zip(parts, self.header, strict=True)],
            value_columns=[i for i, (stem, name) in enumerate(parts) if stem and name == chosen],
            measure=chosen if self.measures or len(offered) > 1 else None,
            notes=[*self.notes, note] if passed and asked is None else self.notes,
        )


def names_ids(name: str) -> bool:
    kinds = "gene|probe|probeset|feature|transcript|sample|patient|clone|target|reporter|assay"
    return bool(re.fullmatch(rf"({kinds})(id|name|symbol)?s?|id|idref|symbol", plain(name)))
