"""Read expression values from a table in either orientation, or from a quantifier's files."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.ids import locate_samples, plain, tidy_features, without_sample_fields
from invarix.io.layout import LENGTH_COLUMNS, SYMBOL_COLUMNS, Layout, find_layout
from invarix.io.numbers import is_number, read_numbers
from invarix.io.rnaseq import is_quantification, read_folder, read_quantification, sample_name
from invarix.io.table import Table, read_table


def read_matrix(
    path: str | Path,
    sample_ids: Sequence[str] | None = None,
    feature_ids: Sequence[str] | None = None,
    *,
    measure: str | None = None,
    level: str = "gene",
    decimal: str | None = None,
    worksheet: str | None = None,
) -> Dataset:
    """Read a table, one sample's quantification, or a folder of those.

    The ids that are given decide the orientation; with none, features are rows. With `sample_ids`
    the result has exactly those samples, in that order. It always has all the file's features.
    """
    if Path(path).is_dir():
        return read_folder(path, sample_ids, measure, level)
    table = read_expression_table(path, worksheet)
    if is_quantification(table):
        name = sample_ids[0] if sample_ids and len(sample_ids) == 1 else sample_name(path)
        locate_samples(sample_ids or [], [name], str(path))
        return tidy_features(read_quantification(table, name, measure), path)
    return matrix_of(table, sample_ids, feature_ids, measure=measure, decimal=decimal)


def read_expression_table(path: str | Path, worksheet: str | None = None) -> Table:
    def is_numeric(table: Table) -> bool:
        cells = [cell for cell in table.cells(len(table.rows) // 2)[1:] if cell]
        return 3 * sum(map(is_number, cells)) > 2 * len(cells)

    return read_table(path, worksheet, is_numeric)


def names_in(table: Table, hints: Collection[str] = ()) -> list[str]:
    """Every name in the header or in a column of ids: the samples are among them."""
    layout = find_layout(table, hints)
    down = (name for column in layout.id_candidates() for name in layout.body.column(column))
    return [name for name in (*layout.header, *map(_without_bam, layout.header), *down) if name]


def matrix_of(
    table: Table,
    sample_ids: Sequence[str] | None = None,
    feature_ids: Sequence[str] | None = None,
    *,
    measure: str | None = None,
    decimal: str | None = None,
    feature_id: str | None = None,
    sheet: Mapping[str, list[str]] | None = None,
) -> Dataset:
    """`feature_id` names the column of ids. The fields of `sheet` are never taken for features."""
    known = set(sample_ids or feature_ids or ())
    layout = find_layout(table, known, measure)
    if sample_ids:
        header = [name if name in known else _without_bam(name) for name in layout.header]
        layout = replace(layout, header=header)
    across = len(known.intersection(layout.header))
    id_column, down = layout.default_id_column, 0
    if known and (across < len(known) or not known.isdisjoint(layout.body.column(id_column))):
        found = {i: len(known.intersection(layout.body.column(i))) for i in layout.id_candidates()}
        id_column, down = max(found.items(), key=lambda item: item[1])
    if across == down > 1 and layout.value_columns is None:
        id_column, across, down = _break_tie(layout, id_column, len(known), bool(sample_ids))
    samples_in_rows = down > across if sample_ids else across > down
    if feature_ids and not sample_ids and down and layout.header[id_column] in known:
        raise InputError(
            f"{table.name}: starts with the feature '{layout.header[id_column]}' and has no "
            "header. Add a first row that names the samples."
        )
    if samples_in_rows and layout.value_columns is None:
        id_column = id_column if sample_ids else layout.default_id_column
        matrix = _samples_in_rows(layout, id_column, sample_ids, known, decimal)
    else:
        if feature_id is not None:
            id_column = _column_called(layout, feature_id)
        elif sample_ids:
            id_column, last = layout.default_id_column, len(layout.header) - 1
            if layout.header[id_column] in known and layout.holds_text(last):
                id_column = id_column if layout.holds_text(id_column) else last
        matrix = _samples_in_columns(layout, id_column, sample_ids, decimal)
        if measure == "tpm" and layout.measure is None:
            matrix = _per_length(matrix, layout, decimal)
    if layout.skipped:
        note = f"{Path(table.file).name}: left out the rows of text {listed(layout.skipped)}."
        matrix = matrix.noting(note)
    matrix = tidy_features(without_sample_fields(matrix, sheet or {}, table.file), table.file)
    if empty := [matrix.samples[i] for i in np.flatnonzero(np.isnan(matrix.matrix).all(axis=1))]:
        raise InputError(
            f"{table.name}: sample {listed(empty)} has no values. "
            "Fill them in, or take the sample out."
        )
    return matrix


def _break_tie(layout: Layout, id_column: int, count: int, samples: bool) -> tuple[int, int, int]:
    """Numbered ids may match both ways; the side that has no others is then theirs."""
    fits_across, fits_down = len(layout.header) - 1 == count, len(layout.body.rows) == count
    if fits_across == fits_down:
        raise InputError(
            f"{layout.body.name}: the {'sample' if samples else 'feature'} ids match both the "
            "header and a column, so the orientation is unknown. Give samples ids of their own."
        )
    return id_column, int(fits_across), int(fits_down)


def _samples_in_columns(
    layout: Layout, id_column: int, sample_ids: Sequence[str] | None, decimal: str | None
) -> Dataset:
    header, body = layout.header, layout.body
    wanted = set(sample_ids or ())
    columns = layout.value_columns or [
        i
        for i, name in enumerate(header)
        if i != id_column and (name in wanted or not layout.is_annotation(i))
    ]
    found, notes = locate_samples(sample_ids, [header[i] for i in columns], body.name)
    columns = [columns[i] for i in found]
    features = layout.require_ids(id_column)
    values = read_numbers(body, header, columns, features, decimal)
    symbol_column = layout.column_named(SYMBOL_COLUMNS)
    symbols = None if symbol_column is None else layout.body.column(symbol_column)
    samples = [header[i] for i in columns]
    reading = {"measure": layout.measure} if layout.measure else {}
    return Dataset.of(values, features, samples, symbols=symbols, notes=notes, reading=reading)


def _samples_in_rows(
    layout: Layout,
    id_column: int,
    sample_ids: Sequence[str] | None,
    known: Collection[str],
    decimal: str | None,
) -> Dataset:
    header, names = layout.header, layout.require_ids(id_column)
    rows, notes = locate_samples(sample_ids, names, layout.body.name)
    others = {
        i for i, name in enumerate(header) if name not in known and layout.is_annotation(i)
    } | {id_column}
    columns = [i for i in range(len(header)) if i not in others]
    if not columns:
        raise InputError(f"{layout.body.name}: has no columns of numbers. Check the path.")
    if skipped := [header[i] for i in sorted(others - {id_column}) if header[i]]:
        notes.append(f"{Path(layout.body.name).name}: left out {listed(skipped)}: no features.")
    samples = [names[i] for i in rows]
    values = read_numbers(layout.body.take(rows), header, columns, samples, decimal).T.copy()
    return Dataset.of(values, [header[i] for i in columns], samples, notes=notes)


def _per_length(matrix: Dataset, layout: Layout, decimal: str | None) -> Dataset:
    """Counts per thousand bases, which become TPM when each sample is scaled to a million."""
    if np.allclose(np.nansum(matrix.matrix, axis=1), 1e6, rtol=1e-3):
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


def _column_called(layout: Layout, name: str) -> int:
    for column, title in enumerate(layout.header):
        if plain(title) == plain(name):
            return column
    raise InputError(
        f"{layout.body.name}: has no column '{name}'. "
        f"Set `feature_id` to one of {listed(layout.header)}."
    )


def _without_bam(name: str) -> str:
    """featureCounts names each column after the path of an alignment file."""
    if not name.endswith(".bam"):
        return name
    return re.sub(r"([._]?Aligned.*|\.sorted)?\.bam$", "", Path(name).name) or name
