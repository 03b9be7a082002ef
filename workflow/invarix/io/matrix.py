"""The one reader of expression values, for training and for prediction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from invarix.dataset import Columns, Dataset
from invarix.errors import InputError, listed
from invarix.io.compressed import read_start
from invarix.io.gene_table import human_genes, unversioned
from invarix.io.geo import is_geo, read_geo
from invarix.io.h5ad import HDF5_MAGIC, read_h5ad
from invarix.io.header import find_layout
from invarix.io.ids import Spellings, locate_samples, plain, tidy_features
from invarix.io.layout import (
    LENGTH_COLUMNS,
    SAMPLE_TITLE,
    SYMBOL_COLUMNS,
    Layout,
    names_ids,
)
from invarix.io.measures import IS_EXPRESSION
from invarix.io.numbers import is_number, read_numbers
from invarix.io.rnaseq import (
    find_quantifications,
    is_quantification,
    read_found,
    read_quantification,
    sample_name,
)
from invarix.io.table import Table, read_table

_WIDEST_LONG_TABLE = 50


@dataclass(frozen=True)
class Request:
    """What is known of a file. The ids decide its orientation, or else the names of genes do."""

    samples: Sequence[str] | None = None  # the result has these, in this order
    features: Collection[str] = ()  # a model's; the result still has all the file's
    listed: Collection[str] | None = None  # all of the sheet's samples: see `locate_samples`
    measure: str | None = None
    decimal: str | None = None
    feature_id: str | None = None
    repeats_expected: bool = False  # whether most features may be averaged away


def read_matrix(
    path: str | Path,
    sample_ids: Sequence[str] | None = None,
    feature_ids: Collection[str] = (),
    *,
    level: str = "gene",
    worksheet: str | None = None,
    **settings: Any,
) -> Dataset:
    """Read a table, a GEO or AnnData file, one sample's quantification, or a folder of those.

    `settings` are further fields of a `Request`.
    """
    request = Request(sample_ids, feature_ids, **settings)
    if Path(path).is_dir():
        return read_found(find_quantifications(path, level), path, sample_ids, request.measure)
    return matrix_of(open_expression(path, worksheet, request), path, request)


def open_expression(path: str | Path, worksheet: str | None, request: Request) -> Table | Dataset:
    """A dataset if the file's format says which are its samples, and otherwise its table."""
    start = read_start(path)
    if start.startswith(HDF5_MAGIC):
        return read_h5ad(path, request.measure, request.feature_id)
    if is_geo(start):
        platforms = read_geo(Path(path))
        best = max(platforms, key=lambda one: len(set(one.features).intersection(request.features)))
        if not best.features:
            raise InputError(
                f"{path}: has no table of values, as is usual for RNA-Seq. Give the series' "
                "supplementary counts as `expression`, and this file as `samples`."
            )
        if len(platforms) > 1 and not request.features:
            raise InputError(f"{path}: has several platforms. Use `geo:`, with `platform:`.")
        note = f"{Path(path).name}: read the samples of {best.reading['platform']} only."
        return replace(best.noting(note) if len(platforms) > 1 else best, reading={})
    table = read_table(path, worksheet, _is_numeric)
    if is_quantification(table):
        alone = request.samples and len(request.samples) == 1
        name = request.samples[0] if request.samples and alone else sample_name(path)
        return read_quantification(table, name, request.measure)
    return table


def _is_numeric(table: Table) -> bool:
    cells = [cell for cell in table.cells(len(table.rows) // 2)[1:] if cell]
    return 3 * sum(map(is_number, cells)) > 2 * len(cells)


def names_in(opened: Table | Dataset, sheet: Columns) -> list[str]:
    """The names among which the sheet's samples are: the header's, or also those of the rows."""
    if isinstance(opened, Dataset):
        return opened.samples
    hints = max(map(set, sheet.values()), key=len)
    layout = find_layout(opened, hints)
    body, columns = layout.body, layout.id_candidates
    down = (name for column in columns for name in body.column(column) if name)
    # A sample may be called C3, like a gene; and an age may be a row's number or an Entrez id.
    words = [set(filterfalse(str.isdecimal, cells)) - {""} for cells in sheet.values()]
    exact = max(len(body.distinct(column) & own) for column in columns for own in words)
    if exact >= min(len(hints), len(body.rows)):
        return [*filter(None, layout.header), *down]
    across = Spellings(list(filter(None, layout.sample_names(hints))))
    enough = max(exact, min(len(hints), len(across.present)) // 2)
    offered = map(set, sheet.values()) if len(body.rows) >= len(across.present) else words
    if any(len(across.match(ids)) > enough for ids in offered):
        return list(across.present)
    return [*across.present, *down]


def matrix_of(opened: Table | Dataset, path: str | Path, request: Request) -> Dataset:
    """In prediction, a sample that has no values stays, so that it can be reported."""
    if isinstance(opened, Table):
        matrix = _oriented(find_layout(opened, set(request.samples or request.features)), request)
    else:
        matrix = _with_samples(opened, str(path), request)
    if request.measure == "tpm" and "measure" not in matrix.reading:
        _refuse_counts(matrix, path, request)
    matrix = tidy_features(matrix, path, request.repeats_expected or bool(request.feature_id))
    empty = [matrix.samples[i] for i in np.flatnonzero(np.isnan(matrix.matrix).all(axis=1))]
    if empty and (not request.features or len(empty) == len(matrix.samples)):
        raise InputError(
            f"{path}: sample {listed(empty)} has no values. Fill them in, or take the sample out."
        )
    return matrix


def _with_samples(matrix: Dataset, where: str, request: Request) -> Dataset:
    rows, notes = locate_samples(request.samples, matrix.samples, where, request.listed)
    return matrix.take_samples(rows).noting(*notes)


def _oriented(layout: Layout, request: Request) -> Dataset:
    by_samples, name = bool(request.samples), layout.body.name
    known = set(request.samples or request.features)
    across = len(known.intersection(layout.header))
    id_column, down = layout.column_of(known, by_samples) if known else (0, 0)
    corner = layout.header[id_column]
    measured = any(is_number(cell) and not cell.isdecimal() for cell in layout.header[-2:])
    if (
        down
        and not by_samples
        and (corner in known or (measured and corner and not names_ids(corner)))
    ):
        raise InputError(
            f"{name}: starts with the feature '{corner}' and has no header. "
            "Add a first row that names the samples."
        )
    if (
        across == down
        and id_column != layout.default_id_column
        and layout.is_row_numbers(id_column)
    ):
        down = 0
    if across == down > 1 and layout.value_columns is None:
        # Numbered ids may match both ways; the side that has no others is then theirs.
        across, down = len(layout.header) - 1 == len(known), len(layout.body.rows) == len(known)
        if across == down:
            raise InputError(
                f"{name}: the {'sample' if by_samples else 'feature'} ids match both the header "
                "and a column, so the orientation is unknown. Give samples ids of their own."
            )
    if not (by_samples or across or down):
        across = _header_names_genes(layout, known)
    if down > across and (other := _crossing_column(layout, id_column, request)) is not None:
        matrix = _pivoted(
            layout, *((id_column, other) if by_samples else (other, id_column)), request
        )
    elif (down > across if by_samples else across > down) and layout.value_columns is None:
        matrix = _samples_in_rows(layout, id_column if by_samples else None, known, request)
    else:
        layout = layout.of_one_measure(request.measure, request.samples or ())
        matrix = _samples_in_columns(
            layout, id_column if down and not by_samples else None, request
        )
    return matrix.noting(*(f"{Path(layout.body.file).name}: {note}" for note in layout.notes))


def _header_names_genes(layout: Layout, known: Collection[str]) -> bool:
    """Where no id is a known one as it stands: it may be of another release or in another case."""
    header, rows = layout.header, layout.body.column(layout.default_id_column)
    if known:
        loosely = {unversioned(name).casefold() for name in known}
        across, down = (
            sum(unversioned(name).casefold() in loosely for name in side) for side in (header, rows)
        )
        return across > down
    is_wide = len(header) > len(rows) + 1
    return is_wide and 2 * sum(map(bool, human_genes().genes_of(header))) >= len(header)


def _samples_in_columns(layout: Layout, id_column: int | None, request: Request) -> Dataset:
    header, body, wanted = layout.header, layout.body, set(request.samples or ())
    symbol_column = layout.column_named(SYMBOL_COLUMNS)
    if request.feature_id is not None:
        id_column = layout.column_called(request.feature_id, "feature_id")
    elif id_column is None:
        id_column = layout.default_id_column if request.features else layout.feature_column()
    elif id_column == symbol_column and not request.repeats_expected:
        repeats = len(set(body.column(id_column))) < len(body.rows)
        id_column = layout.default_id_column if repeats else id_column  # probes stay apart
    if header[id_column] in wanted and not layout.holds_text(id_column):
        raise InputError(
            f"{body.name}: has no column of gene ids; it starts with the values of "
            f"'{header[id_column]}'. Save it with its row names, or add the ids as a first column."
        )
    columns, failed = layout.sample_columns(id_column, wanted)
    found, notes = locate_samples(
        request.samples, [header[i] for i in columns], body.name, request.listed
    )
    if layout.id_column is None:
        notes += _left_out(layout, {*columns, id_column, symbol_column}, "not samples")
    columns, features = [columns[i] for i in found], layout.require_ids(id_column)
    if layout.is_row_numbers(id_column) and not request.features:
        notes.append(
            f"{Path(body.file).name}: the ids are plain numbers. New samples need the same."
        )
    failed = failed if request.features and len(failed) < len(columns) else []
    read = [column for column in columns if column not in failed]
    values = read_numbers(body, header, read, features, request.decimal, notes)
    if failed:
        values = np.insert(values, np.searchsorted(read, failed), np.nan, axis=0)
    matrix = Dataset.of(
        values,
        features,
        [header[i] for i in columns],
        symbols=None if symbol_column is None else body.column(symbol_column),
        notes=notes,
        reading={"measure": layout.measure} if layout.measure else {},
    )
    by_length = request.measure == "tpm" and layout.measure is None
    return _per_length(matrix, layout, request.decimal) if by_length else matrix


def _samples_in_rows(
    layout: Layout, id_column: int | None, known: Collection[str], request: Request
) -> Dataset:
    id_column = layout.default_id_column if id_column is None else id_column
    header, names = layout.header, layout.require_ids(id_column)
    rows, notes = locate_samples(request.samples, names, layout.body.name, request.listed)

    def is_feature(column: int) -> bool:
        if header[column] in known or not layout.is_annotation(column):
            return True
        symbol = header[column].upper()  # a gene may be named like an annotation, as GC is
        return bool(symbol) and not layout.holds_text(column) and symbol in human_genes()

    columns = [i for i in range(len(header)) if i != id_column and is_feature(i)]
    if not columns:
        raise InputError(f"{layout.body.name}: has no columns of numbers. Check the path.")
    notes += _left_out(layout, {*columns, id_column}, "no features")
    samples, first = [names[i] for i in rows], layout.body.column(columns[0])

    def has_values(row: int) -> bool:
        cells = [first[row]] if is_number(first[row]) else layout.body.cells(row)[columns[0] :]
        return any(map(is_number, cells))

    read = [at for at, row in enumerate(rows) if not request.features or has_values(row)]
    values = np.full((len(rows), len(columns)), np.nan)
    if read:
        body, ids = layout.body.take([rows[at] for at in read]), [samples[at] for at in read]
        values[read] = read_numbers(body, header, columns, ids, request.decimal, notes).T
    features = [header[i] for i in columns]
    return Dataset.of(values, features, samples, notes=notes, reading={"samples_in_rows": True})


def _left_out(layout: Layout, used: Collection[int | None], reason: str) -> list[str]:
    """A note of the other columns. An empty one without a title is none."""
    taken = {name for i, name in enumerate(layout.header) if name and i in used}
    others = (i for i, name in enumerate(layout.header) if i not in used and name not in taken)
    titles = (layout.header[i] or layout.untitled(i) for i in others)
    names, file = list(dict.fromkeys(filter(None, titles))), Path(layout.body.file).name
    return [f"{file}: left out the columns {listed(names, 40)}: {reason}."] if names else []


def _crossing_column(layout: Layout, id_column: int, request: Request) -> int | None:
    """In a long table, which has a row for each value, the other column of ids."""
    if len(layout.header) > _WIDEST_LONG_TABLE or layout.value_columns is not None:
        return None
    if request.samples and request.feature_id:
        return layout.column_called(request.feature_id, "feature_id")
    ids, claims = layout.body.column(id_column), {}
    # Of several numeric columns each could be a gene, measured at a few times in each subject.
    one_value = any(IS_EXPRESSION(plain(name)) for name in layout.header)
    least = 1 if one_value else len(layout.header) - len(layout.id_candidates)
    for column in set(layout.id_candidates) - {id_column}:
        title, cells = plain(layout.header[column]), layout.body.column(column)
        of_samples = bool(SAMPLE_TITLE.fullmatch(title))
        titled = names_ids(title) and not of_samples if request.samples else of_samples
        count = len(set(cells))
        # Most samples have most genes, which is not so for a gene's symbol or a sample's class.
        crosses = 2 * len(set(zip(ids, cells, strict=True))) > count * len(set(ids))
        if crosses and count > (least if not titled else 0 if request.features else 1):
            claims[column] = (titled, count, -column)
    return max(claims, key=claims.__getitem__, default=None)


def _pivoted(layout: Layout, sample_column: int, feature_column: int, request: Request) -> Dataset:
    header, body = layout.header, layout.body
    numeric, void = layout.sample_columns(feature_column, ())
    numeric = [i for i in numeric if i != sample_column and i not in void]
    asked = [i for i in numeric if plain(header[i]) == plain(request.measure or "")]
    named = [i for i in numeric if IS_EXPRESSION(plain(header[i]))]
    columns = asked or [i for i in named if "mean" not in plain(header[i])] or named or numeric
    if len(columns) != 1:
        raise InputError(
            f"{body.name}: is in long format, with a row for each sample and gene, but has no one "
            f"column of values. Set `measure` to one of {listed([header[i] for i in numeric])}."
        )
    notes = [
        f"{Path(body.file).name}: is in long format. Read the samples from "
        f"'{header[sample_column]}', the genes from '{header[feature_column]}' and the values "
        f"from '{header[columns[0]]}'."
    ]
    of_sample, of_feature = body.column(sample_column), body.column(feature_column)
    values = read_numbers(body, header, columns, of_feature, request.decimal, notes)[0]
    samples = {name: at for at, name in enumerate(dict.fromkeys(of_sample))}
    features = {name: at for at, name in enumerate(dict.fromkeys(of_feature))}
    cell = np.array([samples[name] for name in of_sample]) * len(features)
    cell += [features[name] for name in of_feature]
    size, known = len(samples) * len(features), ~np.isnan(values)
    counts = np.bincount(cell[known], minlength=size).reshape(len(samples), -1)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell[known], values[known], size).reshape(counts.shape) / counts
    reading: dict[str, Any] = {"measure": request.measure} if asked else {}
    if repeated := [name for name, most in zip(features, counts.max(0), strict=True) if most > 1]:
        reading["averaged"] = repeated
        notes.append(f"Averaged each sample's repeated values of {listed(repeated)}.")
    matrix = Dataset.of(means, list(features), list(samples), notes=notes, reading=reading)
    matrix = matrix.take_samples([at for name, at in samples.items() if name])  # not empty wells
    return _with_samples(matrix, body.name, request)


def _totals_a_million(matrix: Dataset) -> bool:
    return bool(np.allclose(np.nansum(matrix.matrix, axis=1), 1e6, rtol=1e-3))


def _refuse_counts(matrix: Dataset, path: str | Path, request: Request) -> None:
    """Where TPM is wanted of a file that has no lengths. A model may get that of a few genes."""
    if not _totals_a_million(matrix) and not (request.features and (matrix.matrix % 1 > 0).any()):
        raise InputError(
            f"{path}: TPM needs each feature's length. Give a table with genes in rows and a "
            "column named Length, or give TPM values, which total a million in each sample."
        )


def _per_length(matrix: Dataset, layout: Layout, decimal: str | None) -> Dataset:
    """Counts per thousand bases, which become TPM when each sample is scaled to a million."""
    if _totals_a_million(matrix):
        return replace(matrix, reading={"measure": "tpm"})
    column = layout.column_named(LENGTH_COLUMNS)
    if column is None:
        raise InputError(
            f"{layout.body.name}: TPM needs each feature's length. Add a column named Length, "
            "or give TPM values, which total a million in each sample."
        )
    lengths = read_numbers(layout.body, layout.header, [column], matrix.features, decimal)[0]
    if not (lengths > 0).all():
        row = int(np.argmin(lengths > 0))
        raise InputError(f"{layout.body.place(row)}: the length is not above zero. Correct it.")
    return replace(matrix, matrix=matrix.matrix * (1000 / lengths), reading={"measure": "tpm"})
