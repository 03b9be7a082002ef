"""The user's files about genes: `gene_table`, `symbols` and `genes`."""

import re
from pathlib import Path

from invarix.errors import InputError, listed
from invarix.io.gene_table import GeneTable, is_one_symbol, joined, unambiguous
from invarix.io.geo import read_annotation
from invarix.io.ids import NO_GENE
from invarix.io.layout import names_ids
from invarix.io.sample_sheet import read_sample_sheet
from invarix.io.table import read_table

_SYMBOL_COLUMN = re.compile(r"symbol|gene.?name", re.IGNORECASE)


def read_gene_table(path: str | Path) -> GeneTable:
    """A table with the columns of the bundled one. A gene may take several rows."""
    sheet = read_sample_sheet(path, expected=["symbol"])
    columns = {name.lower(): cells for name, cells in sheet.items()}
    others = ("entrez", "ensembl", "aliases")
    if "symbol" not in columns or columns.keys().isdisjoint(others):
        raise InputError(
            f"{path}: `gene_table` needs the column 'symbol' and one or more of {listed(others)}, "
            f"but this has {listed(list(sheet))}. Rename its columns."
        )
    blank = [""] * len(columns["symbol"])
    cells = (columns.get(name, blank) for name in ("symbol", *others))
    known = (["" if cell in NO_GENE else cell for cell in column] for column in cells)
    rows = zip(*known, strict=True)
    return GeneTable(((joined(*row[:3]), row[3]) for row in rows if row[0]), whole=True)


def read_symbols(path: str | Path) -> dict[str, str]:
    """Each id's symbol, from GEO's annotation file or a table whose first column has the ids."""
    if ".annot" in Path(path).suffixes:
        return read_annotation(path)
    table = read_table(path)
    header = table.cells(0)
    named = [at for at, name in enumerate(header) if _SYMBOL_COLUMN.search(name)]
    if len(named) != 1 and len(header) != 2:
        raise InputError(
            f"{path}: `symbols` needs a table with the ids in its first column and their genes in "
            f"one column named 'symbol', but this has {listed(header)}."
        )
    column = named[0] if len(named) == 1 else 1
    ids = table.column(0 if column else 1)
    first = 1 if named or names_ids(ids[0]) else 0  # a heading must not pass for a probe's id
    pairs = zip(ids[first:], table.column(column)[first:], strict=True)
    return unambiguous(pair for pair in pairs if is_one_symbol(pair[1]))


def read_gene_list(path: str | Path) -> list[str]:
    """The first cell of each line, less a heading."""
    names = [name for name in read_table(path).column(0) if name and not name.startswith("#")]
    heading = names and re.fullmatch(r"(gene|feature|probe|symbol|id)s?([ _.].*)?", names[0], re.I)
    return list(dict.fromkeys(names[1:] if heading else names))
