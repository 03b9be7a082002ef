"""The user's expression table, or folder of RNA-Seq files, joined to its sample sheet by id."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from invarix.dataset import Columns, Dataset, take_rows
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.io.header import find_layout
from invarix.io.ids import ROW_NAMES, Spellings, is_summary, plain
from invarix.io.matrix import Request, matrix_of, names_in, open_expression
from invarix.io.rnaseq import NORMALISED_MEASURES, find_quantifications, read_found
from invarix.io.sample_sheet import is_cls, read_sample_sheet
from invarix.io.table import Table
from invarix.preprocess.facts import without_facts
from invarix.preprocess.fields import column, fold, is_blank, unify
from invarix.preprocess.labels import filter_rows, label_fields, label_samples
from invarix.sources.fetch import Manifest
from invarix.sources.kinds import bundled_files
from invarix.spec import AUTO, DatasetSpec

_ID_NAMES = ("sample", "sampleid", "samplename", "samples", "id", plain(ROW_NAMES))


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    if spec.quantifications:
        return load_quantifications(Path(spec.quantifications), spec)
    if spec.bundled:
        return _load_table(*bundled_files(spec.bundled), spec)
    path = Path(str(spec.expression))
    return _load_table(path, Path(spec.samples or path), spec)


def _load_table(path: Path, sheet_path: Path, spec: DatasetSpec) -> Dataset:
    by_length = spec.normalise == "tpm" and spec.scale == "counts"
    measure = spec.measure or ("tpm" if by_length else None)
    request = Request(measure=measure, decimal=spec.decimal, feature_id=spec.feature_id)
    opened = open_expression(path, spec.worksheet, request)

    def read(wanted: list[str], every: Collection[str]) -> Dataset:
        return matrix_of(opened, path, replace(request, samples=wanted, listed=every))

    if is_cls(sheet_path):
        cohort = _by_position(matrix_of(opened, path, request), sheet_path, spec)
    elif sheet_path != path or _has_own_worksheet(opened, spec):
        sheet = _read_sheet(sheet_path, spec)
        cohort = _joined(sheet, sheet_path, names_in(opened, sheet), read, spec)
    elif isinstance(opened, Dataset):
        own = opened.sample_table
        cohort = _joined(own, path, opened.samples, read, replace(spec, sample_id="sample"))
    else:
        own, ids = _fields_within(opened, spec)
        cohort = _joined(own, opened.name, own[ids], read, replace(spec, sample_id=ids))
    cohort = without_facts(cohort, cohort.fields, path)
    inputs = _hashes_of(path, sheet_path)
    reading = _reading_of(cohort, measure)
    settings = {key: getattr(spec, key) for key in ("decimal", "worksheet", "feature_id")}
    if spec.feature_id and "averaged" in reading:
        reading["repeats_expected"] = True
    if any(settings.values()):
        reading["settings"] = {next(iter(inputs.values())): settings}
    return replace(cohort, scale=spec.scale or "unstated", inputs=inputs, reading=reading)


def _by_position(matrix: Dataset, path: Path, spec: DatasetSpec) -> Dataset:
    labels = read_sample_sheet(path)["label"]
    if len(labels) != len(matrix.samples):
        raise InputError(
            f"{path}: has {len(labels)} labels, but {spec.expression} has "
            f"{len(matrix.samples)} samples. A CLS file needs one label for each, in order."
        )
    # Its one field has no name of its own.
    sheet = {"sample": matrix.samples, "label": labels, spec.label or "label": labels}
    return label_samples(replace(matrix, sample_table=sheet), spec)


def _joined(
    sheet: Columns,
    path: str | Path,
    names: Collection[str],
    read: Callable[[list[str], Collection[str]], Dataset],
    spec: DatasetSpec,
) -> Dataset:
    """The labelled samples. `read` is given those to read, and all that the sheet lists."""
    spellings = Spellings(names)
    sheet = _with_ids(sheet, path, spellings, spec)
    ids, matched = sheet["sample"], spellings.match(sheet["sample"])
    theirs = {sample: matched.get(sample, sample) for sample in ids}
    wanted = [ids[row] for row in filter_rows(sheet, spec)[0]]
    if not wanted:
        return label_fields(sheet, spec)  # which says that no class is left
    matrix = read([theirs[sample] for sample in wanted], set(theirs.values()))
    found = Spellings(matrix.samples).match([theirs[sample] for sample in wanted])
    absent = {sample for sample in wanted if theirs[sample] not in found}
    chosen = label_fields(take_rows(sheet, [i for i, s in enumerate(ids) if s not in absent]), spec)
    matrix = matrix.samples_named(found[theirs[sample]] for sample in chosen.samples)
    notes = [*chosen.notes, *_note_matches(chosen.samples, matrix.samples), *matrix.notes]
    return replace(matrix, sample_table=chosen.sample_table, notes=notes)


def _note_matches(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    pairs = [f"'{a}' to '{b}'" for a, b in zip(theirs, ours, strict=True) if a != b]
    examples = ", ".join(pairs[:3]) + (" and so on" if pairs[3:] else "")
    note = f"Matched {len(pairs)} of the data's sample ids to the sheet's spelling: {examples}."
    return [note] if pairs else []


def sample_fields(spec: DatasetSpec, known_ids: Collection[str]) -> Columns:
    """The dataset's sample sheet, with the column that names the data's samples as "sample"."""
    path = Path(str(spec.samples))
    return _with_ids(_read_sheet(path, spec), path, Spellings(known_ids), spec)


def labels_for(
    samples: Sequence[str], path: Path, label: str
) -> tuple[list[str | None], list[str]]:
    """Each sample's label in a sheet, None where it has none; and notes of how ids were matched."""
    sheet = sample_fields(DatasetSpec("", samples=str(path), label=label), samples)
    labels = dict(
        zip(sheet["sample"], unify(column(sheet, label, "label", str(path))), strict=True)
    )
    matched = Spellings(samples).match(sheet["sample"])
    found = {theirs: labels[ours] for ours, theirs in matched.items() if not is_blank(labels[ours])}
    return list(map(found.get, samples)), _note_matches(list(matched), list(matched.values()))


def _reading_of(matrix: Dataset, measure: str | None) -> dict[str, Any]:
    """What a model must know of how its training data were read."""
    facts = {"measure": measure, "averaged": matrix.reading.get("averaged")}
    return {key: fact for key, fact in facts.items() if fact}


def _hashes_of(*paths: Path) -> dict[str, str]:
    """SHA-256 by file name, with the folder's name too where names repeat."""
    unique = list(dict.fromkeys(paths))
    names = Counter(path.name for path in unique)
    return {
        path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}": sha256_of(path)
        for path in unique
    }


def _fields_named(spec: DatasetSpec) -> list[str]:
    named = [spec.label or "label", spec.group, spec.batch, spec.sample_id, *spec.where]
    named += spec.covariates
    return [name for name in (*named, spec.subset and "subset") if name and name != AUTO]


def _has_own_worksheet(opened: Table | Dataset, spec: DatasetSpec) -> bool:
    """Whether the sample sheet is another worksheet of the workbook that holds the values."""
    if isinstance(opened, Dataset) or spec.samples_worksheet or opened.worksheet is None:
        return bool(spec.samples_worksheet)
    label = plain(_fields_named(spec)[0])
    return bool(spec.samples) and label not in map(plain, find_layout(opened).header)


def _read_sheet(path: Path, spec: DatasetSpec) -> Columns:
    if is_cls(path):
        raise InputError(
            f"{path}: a CLS file labels by position, and these samples have none. "
            "Give a sample sheet with the columns sample and label."
        )
    return read_sample_sheet(path, spec.samples_worksheet, _fields_named(spec))


def _fields_within(table: Table, spec: DatasetSpec) -> tuple[Columns, str]:
    """The fields that stand beside the genes, with samples in rows; and the name of the ids."""
    named = {plain(name) for name in _fields_named(spec)}
    layout = find_layout(table)
    titles = [plain(name) for name in layout.header]
    if named.isdisjoint(titles):
        raise InputError(
            f"{table.name}: has no column {listed(_fields_named(spec))}. "
            "Give a sample sheet as `samples`, or name a column of this table as `label`."
        )
    ids = next((titles.index(name) for name in _ID_NAMES[:3] if name in titles), None)
    if spec.sample_id:
        ids = layout.column_called(spec.sample_id, "sample_id")
    elif ids is None or (titles[ids] in named and ids != layout.default_id_column):
        ids = layout.default_id_column
    if titles[ids] == plain(spec.label or "label"):
        raise InputError(f"{table.name}: has no sample ids. Put them in the first column.")
    sheet = {(name := layout.header[ids] or ROW_NAMES): layout.require_ids(ids)}
    for at, title in enumerate(layout.header):
        if title and (titles[at] in named or layout.holds_text(at)):
            sheet.setdefault(title, layout.body.column(at))
    return sheet, name


def _with_ids(sheet: Columns, path: str | Path, data: Spellings, spec: DatasetSpec) -> Columns:
    """The sheet with a row for each sample, and its ids as "sample"."""
    name = _id_column(sheet, path, data, spec.sample_id)
    while (
        len(sheet[name]) > 1
        and is_summary(next(iter(sheet.values()))[-1])
        and sheet[name][-1] not in data.present
    ):
        sheet = {field: cells[:-1] for field, cells in sheet.items()}
    ids = sheet[name]
    if "" in ids:
        row = [cells[ids.index("")] for cells in sheet.values() if cells[ids.index("")]]
        raise InputError(
            f"{path}, column '{name}': the row with {listed(row, 3)} has no sample id. "
            "Fill it in, or take the row out."
        )
    sheet = {**sheet, "sample": ids}
    return (
        sheet
        if len(set(ids)) == len(ids)
        else _one_row_each(sheet, f"{path}, column '{name}'", spec)
    )


def _one_row_each(sheet: Columns, place: str, spec: DatasetSpec) -> Columns:
    """Join a sample's rows, as of its lanes or files, if they agree in every field that is used."""
    kept = set(filter_rows(sheet, spec)[0])
    rows: dict[str, list[int]] = {}
    for row, sample in enumerate(sheet["sample"]):
        rows.setdefault(sample, []).append(row)
    rows = {sample: [r for r in own if r in kept] or own[:1] for sample, own in rows.items()}
    used = [spec.label or (None if spec.class_words else "label"), spec.group, spec.batch]
    for field in (name for name in used if name and name != AUTO):
        cells = column(
            sheet, field, "label" if field == used[0] else "group` or `batch", spec.place
        )
        for sample, own in rows.items():
            if len(values := _distinct(cells, own)) > 1:
                raise InputError(
                    f"{place}: the sample id '{sample}' appears more than once, with {field} "
                    f"{listed(values)}. Correct it, or choose among its rows with `where`."
                )
    chosen_by = [column(sheet, field, "where", spec.place) for field in spec.where]
    return {
        field: [
            cells[own[0]] if cells in chosen_by else "; ".join(_distinct(cells, own))
            for own in rows.values()
        ]
        for field, cells in sheet.items()
    }


def _distinct(cells: list[str], rows: list[int]) -> list[str]:
    values = {fold(cells[row]): cells[row] for row in reversed(rows) if not is_blank(cells[row])}
    return list(reversed(values.values())) or [cells[rows[0]]]


def _id_column(sheet: Columns, path: str | Path, data: Spellings, named: str | None) -> str:
    if named is not None:
        if found := [name for name in sheet if plain(name) == plain(named)]:
            return named if named in sheet else found[0]
        raise InputError(
            f"{path}: has no column '{named}'. Set `sample_id` to one of {listed(list(sheet), 20)}."
        )
    by_name = [name for title in _ID_NAMES for name in sheet if plain(name) == title]
    if all(map(str.isdecimal, sheet.get(ROW_NAMES, ""))):  # perhaps R's row numbers
        by_name = [name for name in by_name if name != ROW_NAMES]
    exact = {name: len(data.present.keys() & cells) for name, cells in sheet.items()}
    if by_name and exact[by_name[0]] >= (
        1 if plain(by_name[0]) == "sample" else len(sheet[by_name[0]])
    ):
        return by_name[0]
    # A column with fewer different cells than another has matches cannot be the best.
    cells_of = {name: set(cells) for name, cells in sheet.items()}
    least = max(exact.values())
    matched = {n: data.match(cells) if len(cells) >= least else {} for n, cells in cells_of.items()}
    most = max((len(matched[name]), exact[name]) for name in sheet)
    if not any(most) and not by_name:
        near = ((name, data.alike(cells[0])) for name, cells in sheet.items())
        hints = (f"The data has {listed(s, 3)} for '{sheet[n][0]}'. " for n, s in near if s)
        raise InputError(
            f"{path}: none of the columns {listed(list(sheet))} names the samples of the data. "
            f"{next(hints, '')}Add a column named sample, with the ids as the data has them."
        )
    best = [name for name in (*by_name, *sheet) if (len(matched[name]), exact[name]) == most]
    readings = {tuple(map(matched[name].get, sheet[name])) for name in best}
    if best[0] not in by_name and len(readings) > 1:
        raise InputError(
            f"{path}: the columns {listed(best)} all match the data's samples. "
            "Name the one that holds the ids with `sample_id`."
        )
    return best[0]


def load_quantifications(folder: Path, spec: DatasetSpec) -> Dataset:
    files, sheet_path = find_quantifications(folder, spec.level), Path(str(spec.samples))
    measure = spec.column_to_read
    used: list[Path] = []

    def read(wanted: list[str], every: Collection[str]) -> Dataset:
        matrix = read_found(files, folder, wanted, measure, every)
        used.extend(files[sample] for sample in matrix.samples)
        return matrix

    cohort = _joined(_read_sheet(sheet_path, spec), sheet_path, files, read, spec)
    held = cohort.reading["measure"]
    if spec.scale == "log2":
        raise InputError(
            f"{folder}: `scale: log2` is declared, but the files hold {held}, "
            "which is no logarithm. Remove `scale`."
        )
    raw = cohort.scale == "counts" and held not in NORMALISED_MEASURES
    if raw and spec.normalise == "tpm":
        raise InputError(f"{folder}: `normalise: tpm` reads the files' own TPM. Remove `measure`.")
    inputs = {path.relative_to(folder).as_posix(): sha256_of(path) for path in used}
    return replace(
        cohort,
        scale=(spec.scale or "linear") if measure == "tpm" else cohort.scale,
        inputs=inputs | _hashes_of(sheet_path),
        normalise="upper-quartile" if raw else "none",
        # Normalised counts are named, so that raw counts are never taken for them in prediction.
        reading={"level": spec.level} | _reading_of(cohort, measure if raw else held),
    )
