"""GEO's files: the series matrix and, through GEOparse, SOFT.

Each gives a dataset for each platform, with the samples' fields. `reading` has the `platform`,
`title` and `pubmed` ids. Without deposited values there are no features.
"""

import csv
import io
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.compressed import check_size, open_unpacked, read_bytes
from invarix.io.numbers import MISSING, read_numbers
from invarix.io.table import as_utf8, split_text

_BEGIN, _END = b"\n!series_matrix_table_begin", b"\n!series_matrix_table_end"
_SYMBOL_COLUMNS = ("gene symbol", "gene_symbol", "genesymbol", "symbol", "ilmn_gene")
# Addresses and dates of release, which say nothing about a sample.
_CLERICAL = ("contact_", "status", "last_update_date", "relation", "series_id", "geo_accession")
_LONGEST_KEY = 60  # a longer text before a colon is a sentence


def describe_sample(accession: str, entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    """One sample's fields from its (attribute, text) entries.

    Characteristics shift between rows from sample to sample, so each goes by its own `key:`.
    Those without a key are gathered under `characteristics`; repeated keys are joined.
    """
    entries = [(name, " ".join(text.split())) for name, text in entries]
    reserved = {"sample", *(name.removesuffix("_ch1") for name, _ in entries)}
    found: dict[str, list[str]] = {"sample": [accession]}
    for attribute, text in entries:
        if attribute.startswith(_CLERICAL) or not text:
            continue
        name = attribute.removesuffix("_ch1")
        if attribute.startswith("characteristics"):
            key, colon, value = (part.strip() for part in text.partition(":"))
            if colon and 0 < len(key) <= _LONGEST_KEY and not value.startswith("//"):
                channel = name.removeprefix("characteristics")
                name, text = key.lower() + channel, value
                if name in reserved:
                    name = f"characteristics {name}"
        if text not in found.setdefault(name, []):
            found[name].append(text)
    return {name: "; ".join(texts) for name, texts in found.items()}


def as_columns(samples: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: [sample.get(name, "") for sample in samples] for name in names}


def read_series_matrix(path: Path) -> Dataset:
    content = read_bytes(path)
    begin, end = content.find(_BEGIN), content.rfind(_END)
    if not 0 <= begin < end:
        raise InputError(
            f"{path} is not a whole series matrix: its table has no start or no end. "
            "Delete it and download it again."
        )
    header = io.StringIO(content[:begin].decode(errors="replace"), newline="")
    csv.field_size_limit(max(csv.field_size_limit(), begin))  # one cell lists every sample
    lines = [row for row in csv.reader(header, delimiter="\t") if len(row) > 1]
    attributes = [(r[0].removeprefix("!Sample_"), r[1:]) for r in lines if "!Sample_" in r[0]]
    accessions = [cell for cell in dict(attributes).get("geo_accession", []) if cell]
    if not accessions:
        raise InputError(f"{path} has no !Sample_geo_accession line. Download it again.")
    samples = as_columns(
        [
            describe_sample(accession, ((name, "".join(c[i : i + 1])) for name, c in attributes))
            for i, accession in enumerate(accessions)
        ]
    )
    features, values = _read_table(content, begin, end, accessions, path)
    about = {
        "platform": samples.get("platform_id", [""])[0],
        "title": next((row[1] for row in lines if row[0] == "!Series_title"), ""),
        "pubmed": [row[1] for row in lines if row[0] == "!Series_pubmed_id"],
    }
    return Dataset.of(values, features, samples, reading=about)


def _read_table(
    content: bytes, begin: int, end: int, accessions: list[str], path: Path
) -> tuple[list[str], Floats]:
    above = b"\n" * content.count(b"\n", 0, begin)  # which keeps the lines' numbers
    table = split_text(str(path), as_utf8(path, above + content[begin:end]), b"\t").below(0)
    header = table.cells(0) if table.rows else []
    position = {name: column for column, name in enumerate(header)}
    if absent := [accession for accession in accessions if accession not in position]:
        raise InputError(f"{path}: the table has no column {listed(absent)}. Download it again.")
    body = table.below(0)
    if not body.rows:
        return [], np.empty((len(accessions), 0))
    features, columns = body.column(0), [position[accession] for accession in accessions]
    return features, read_numbers(body, header, columns, features, ".")


def read_family(path: Path) -> list[Dataset]:
    """One table for each platform of a series."""
    import pandas as pd

    series = _parse("parse_GSE", path)
    by_platform: dict[str, list[Any]] = {}
    for sample in series.gsms.values():
        by_platform.setdefault(sample.metadata["platform_id"][0], []).append(sample)
    tables = []
    for platform, samples in sorted(by_platform.items()):
        values = pd.concat([_values_of(sample, path) for sample in samples], axis=1)
        described = [
            describe_sample(s.name, ((k, text) for k, ts in s.metadata.items() for text in ts))
            for s in samples
        ]
        annotation = _symbols(series.gpls[platform].table) if platform in series.gpls else {}
        tables.append(
            Dataset.of(
                np.ascontiguousarray(values.to_numpy(float).T),
                list(values.index),
                as_columns(described),
                symbols=[annotation.get(probe, "") for probe in values.index]
                if annotation
                else None,
                reading=_about(series, platform) | {"annotation": annotation},
            )
        )
    return tables


def read_gds(path: Path) -> Dataset:
    dataset = _parse("parse_GDS", path)
    table = dataset.table
    described = {
        name: {"sample": name, "description": str(text).partition(": ")[2]}
        for name, text in dataset.columns["description"].items()
        if name.startswith("GSM")
    }
    for subset in dataset.subsets.values():
        kind, value = subset.metadata["type"][0], subset.metadata["description"][0]
        for name in ",".join(subset.metadata["sample_id"]).split(","):
            described.get(name.strip(), {})[kind] = value
    return Dataset.of(
        _numbers(table, list(described), path),
        _ids(table),
        as_columns(list(described.values())),
        reading=_about(dataset, dataset.metadata["platform"][0]),
    )


def _about(entry: Any, platform: str) -> dict[str, Any]:
    return {
        "platform": platform,
        "title": " ".join(entry.metadata.get("title", [])),
        "pubmed": entry.metadata.get("pubmed_id", []),
        "value_type": " ".join(entry.metadata.get("value_type", [])),
    }


def read_annotation(path: Path) -> dict[str, str]:
    """Probe id to gene symbol; several symbols are joined by `///`."""
    return _symbols(_parse("parse_GPL", path).table)


def _parse(parser: str, path: Path) -> Any:
    from GEOparse import GEOparse, set_verbosity

    set_verbosity("ERROR")
    with open_unpacked(path) as stream:  # GEOparse holds the whole file in memory
        while stream.read(1 << 22):
            check_size(path, stream.tell(), path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore"):  # of columns of mixed type
            options = {"encoding": "utf-8", "errors": "replace"}
            return getattr(GEOparse, parser)(str(path), open_kwargs=options)
    except Exception as error:  # GEOparse raises whatever its next line happens to
        raise InputError(
            f"{path} is not a readable SOFT file ({error}). Delete it and download it again."
        ) from None


def _ids(table: Any) -> list[str]:
    return [str(feature) for feature in table.iloc[:, 0]]


def _values_of(sample: Any, path: Path) -> Any:
    import pandas as pd

    if sample.table.empty:
        return pd.Series(dtype=float)
    values = _numbers(sample.table, ["VALUE"], f"{path}, sample {sample.name}")[0]
    return pd.Series(values, _ids(sample.table)).groupby(level=0, sort=False).mean()


def _symbols(table: Any) -> dict[str, str]:
    name = next((name for name in table.columns if name.lower() in _SYMBOL_COLUMNS), None)
    if name is None:
        return {}
    symbols = table[name].fillna("").astype(str).str.replace(r"\s*///\s*", "///", regex=True)
    return dict(zip(_ids(table), symbols.str.strip().replace("---", ""), strict=True))


def _numbers(table: Any, columns: list[str], place: str | Path) -> Floats:
    """Columns x rows of a GEO table, whose first column names its rows."""
    import pandas as pd

    values = np.empty((len(columns), len(table)))
    for row, name in zip(values, columns, strict=True):
        if name not in table:
            raise InputError(f"{place}: the table has no column {name}. Download the file again.")
        cells = table[name]
        row[:] = pd.to_numeric(cells, errors="coerce")
        doubtful = cells[~np.isfinite(row)].dropna()
        if len(wrong := doubtful[~doubtful.isin(MISSING)]):
            raise InputError(
                f"{place}: column {name}, probe {table.iloc[:, 0][wrong.index[0]]} holds "
                f"'{wrong.iloc[0]}', which is not a finite number. Mend a copy of the table and "
                "give it as `expression:`, or read the raw arrays with `geo_files: cel`."
            )
    return values
