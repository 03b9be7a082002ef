"""The user's expression table, or folder of RNA-Seq files, joined to its sample sheet by id."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from invarix.dataset import Columns, Dataset
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.io.ids import is_total, plain, respelled
from invarix.io.layout import find_layout
from invarix.io.matrix import matrix_of, names_in, read_expression_table
from invarix.io.rnaseq import NORMALISED_MEASURES, find_quantifications, read_folder
from invarix.io.sample_sheet import ROW_NAMES, is_cls, read_sample_sheet
from invarix.io.table import Table
from invarix.preprocess.labels import label_samples
from invarix.sources.fetch import Manifest
from invarix.sources.kinds import bundled_files
from invarix.spec import AUTO, DatasetSpec

_ID_NAMES = ("sample", "sampleid", "samplename", "samples", "id", plain(ROW_NAMES))


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    if spec.quantifications:
        cohort = load_quantifications(Path(spec.quantifications), spec)
    elif spec.bundled:
        table, sheet = bundled_files(spec.bundled)
        cohort = load_table(table, replace(spec, samples=str(sheet)))
    else:
        cohort = load_table(Path(str(spec.expression)), spec)
    return label_samples(cohort, spec)


def load_table(path: Path, spec: DatasetSpec) -> Dataset:
    table = read_expression_table(path, spec.worksheet)
    sheet_path = Path(spec.samples or path)
    names: list[str] = []
    if sheet_path == path and not _has_own_worksheet(table, spec):
        sheet = _fields_within(table, spec)
    elif is_cls(sheet_path):
        sheet = read_sample_sheet(sheet_path)
        sheet[spec.label or "label"] = sheet["label"]  # its one field has no name of its own
    else:
        sheet = _read_sheet(sheet_path, spec)
        hints = max(sheet.values(), key=lambda cells: len(set(cells)))
        names = names_in(table, set(hints))
        sheet = _with_ids(sheet, sheet_path, names, spec.sample_id)
    by_length = spec.normalise == "tpm" and spec.scale == "counts"
    measure = spec.measure or ("tpm" if by_length else None)
    matrix = matrix_of(
        table,
        respelled(sheet["sample"], names) if "sample" in sheet else None,
        measure=measure,
        decimal=spec.decimal,
        feature_id=spec.feature_id,
        sheet=sheet,
    )
    if "sample" not in sheet and len(sheet["label"]) != len(matrix.samples):
        raise InputError(
            f"{sheet_path}: has {len(sheet['label'])} labels, but {path} has "
            f"{len(matrix.samples)} samples. A CLS file needs one label for each, in order."
        )
    return replace(
        matrix,
        sample_table={**sheet, "sample": sheet.get("sample", matrix.samples)},
        scale=spec.scale or "unstated",
        inputs=hashes_of(path, sheet_path),
        reading=reading_of(matrix, measure),
    )


def sample_fields(spec: DatasetSpec, known_ids: Collection[str]) -> Columns:
    """The dataset's sample sheet, with the column that names the data's samples as "sample"."""
    path = Path(str(spec.samples))
    if is_cls(path):
        raise InputError(
            f"{path}: a CLS file labels by position, and files in a folder have none. "
            "Give a sample sheet with the columns sample and label."
        )
    return _with_ids(_read_sheet(path, spec), path, known_ids, spec.sample_id)


def reading_of(matrix: Dataset, measure: str | None) -> dict[str, Any]:
    """What a model must know of how its training data were read."""
    facts = {"measure": measure, "averaged": matrix.reading.get("averaged")}
    return {key: fact for key, fact in facts.items() if fact}


def hashes_of(*paths: Path) -> dict[str, str]:
    """SHA-256 by file name, with the folder's name too where names repeat."""
    unique = list(dict.fromkeys(paths))
    names = Counter(path.name for path in unique)
    return {
        path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}": sha256_of(path)
        for path in unique
    }


def _fields_named(spec: DatasetSpec) -> list[str]:
    named = [spec.label or "label", spec.group, spec.batch, spec.sample_id, *spec.where]
    return [name for name in (*named, spec.subset and "subset") if name and name != AUTO]


def _has_own_worksheet(table: Table, spec: DatasetSpec) -> bool:
    """Whether the sample sheet is another worksheet of the workbook that holds `table`."""
    if spec.samples_worksheet or table.worksheet is None:
        return bool(spec.samples_worksheet)
    label = plain(_fields_named(spec)[0])
    return bool(spec.samples) and label not in map(plain, find_layout(table).header)


def _read_sheet(path: Path, spec: DatasetSpec) -> Columns:
    return read_sample_sheet(path, spec.samples_worksheet, _fields_named(spec))


def _fields_within(table: Table, spec: DatasetSpec) -> Columns:
    """The sample fields of a table that has samples in rows and its labels beside the genes."""
    named = {plain(name) for name in _fields_named(spec)}
    layout = find_layout(table)
    columns = [i for i, name in enumerate(layout.header) if plain(name) in named]
    if not columns:
        raise InputError(
            f"{table.name}: has no column {listed(_fields_named(spec))}. "
            "Give a sample sheet as `samples`, or name a column of this table as `label`."
        )
    sheet = {layout.header[i]: layout.body.column(i) for i in columns}
    ids = layout.default_id_column
    if spec.sample_id:
        return _with_ids(sheet, table.name, (), spec.sample_id)
    if ids in columns:
        raise InputError(f"{table.name}: has no sample ids. Put them in the first column.")
    name = layout.header[ids] or ROW_NAMES
    return _with_ids({name: layout.require_ids(ids), **sheet}, table.name, (), name)


def _with_ids(
    sheet: Columns, path: str | Path, known: Collection[str], named: str | None
) -> Columns:
    column = _id_column(sheet, path, set(known), named)
    last = next(iter(sheet.values()))[-1]
    if is_total(last) and sheet[column][-1] not in known:
        sheet = {name: cells[:-1] for name, cells in sheet.items()}
    ids = sheet[column]
    if "" in ids:
        row = [cells[ids.index("")] for cells in sheet.values() if cells[ids.index("")]]
        raise InputError(
            f"{path}, column '{column}': the row with {listed(row, 3)} has no sample id. "
            "Fill it in, or take the row out."
        )
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"{path}, column '{column}': the sample id {listed(repeated)} appears more than once. "
            "Keep one row for each sample."
        )
    return {**sheet, "sample": ids}


def _id_column(sheet: Columns, path: str | Path, known: set[str], named: str | None) -> str:
    if named is not None:
        if found := [column for column in sheet if plain(column) == plain(named)]:
            return named if named in sheet else found[0]
        raise InputError(
            f"{path}: has no column '{named}'. Set `sample_id` to one of {listed(list(sheet), 20)}."
        )
    matches = {column: len(known.intersection(cells)) for column, cells in sheet.items()}
    if max(matches.values()) < len(next(iter(sheet.values()))):
        matches = {c: len(known.intersection(respelled(sheet[c], known))) for c in sheet}
    by_name = [column for name in _ID_NAMES for column in sheet if plain(column) == name]
    if by_name and plain(by_name[0]) == "sample" and matches[by_name[0]]:
        return by_name[0]
    most = max(matches.values())
    if not most and not by_name:
        raise InputError(
            f"{path}: none of the columns {listed(list(sheet))} names the samples of the data. "
            "Add a column named sample, with the ids as the data has them."
        )
    best = [column for column in (*by_name, *sheet) if matches[column] == most]
    if most and best[0] not in by_name and any(sheet[c] != sheet[best[0]] for c in best):
        raise InputError(
            f"{path}: the columns {listed(best)} all match the data's samples. "
            "Name the one that holds the ids with `sample_id`."
        )
    return best[0]


def load_quantifications(folder: Path, spec: DatasetSpec) -> Dataset:
    level = spec.level
    files = find_quantifications(folder, level)
    sheet = sample_fields(spec, files)
    measure = spec.measure or ("tpm" if spec.normalise == "tpm" else None)
    matrix = read_folder(folder, sheet["sample"], measure, level)
    if spec.scale == "log2":
        raise InputError(
            f"{folder}: `scale: log2` is declared, but the files hold {matrix.reading['measure']}, "
            "which is no logarithm. Remove `scale`."
        )
    raw = matrix.scale == "counts" and matrix.reading.get("measure") not in NORMALISED_MEASURES
    if raw and spec.normalise == "tpm":
        raise InputError(f"{folder}: `normalise: tpm` reads the files' own TPM. Remove `measure`.")
    used = [files[sample] for sample in matrix.samples]
    inputs = {path.relative_to(folder).as_posix(): sha256_of(path) for path in used}
    # Normalised counts are named, so that raw counts are never taken for them in prediction.
    measure = measure if raw else measure or matrix.reading.get("measure")
    return replace(
        matrix,
        sample_table=sheet,
        scale=(spec.scale or "linear") if measure == "tpm" else matrix.scale,
        inputs=inputs | hashes_of(Path(str(spec.samples))),
        normalise="upper-quartile" if raw else "none",
        reading={"level": level} | reading_of(matrix, measure),
    )
