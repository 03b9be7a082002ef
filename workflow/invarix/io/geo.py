"""GEO's files: the series matrix and, through GEOparse, SOFT.

Each gives a dataset for each platform, with the samples' fields. `reading` has the `platform`,
`title` and `pubmed` ids. Without deposited values there are no features.
"""

import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.compressed import read_blocks, read_bytes, read_start
from invarix.io.ids import NO_GENE
from invarix.io.numbers import MISSING, read_numbers
from invarix.io.table import as_utf8, split_text

_BEGIN, _END = b"\n!series_matrix_table_begin", b"\n!series_matrix_table_end"
_SYMBOL_COLUMNS = ("gene symbol", "gene_symbol", "genesymbol", "symbol", "ilmn_gene")
# Addresses and dates of release, which say nothing about a sample.
_CLERICAL = ("contact_", "status", "last_update_date", "relation", "series_id", "geo_accession")
_KEYED = re.compile(r"([^:]{1,60}):(?!//)(.*)")  # a longer text before a colon is a sentence
_NEXT_KEY = re.compile(r"\s*[;,|]\s*(?=[^\W\d][^:;,|]{0,59}: )(?![^()]*\))")
_TIGHTLY_PACKED = re.compile(r"{0}([;,|] ?{0})+".format(r"[^\W\d][\w ]*[:=][^:=;,|]*"))
_GEO_START = re.compile(rb'\W*(Series_\w+"?\t|Sample_\w+"?\t|(DATABASE|SERIES|DATASET) = )')


def is_geo(start: bytes) -> bool:
    """Whether a file that starts so is a series matrix or SOFT, in any encoding."""
    text = start.replace(b"\0", b"")
    return bool(_GEO_START.match(text) and re.search(rb"[!^]", text[:8]))


def read_geo(path: Path) -> list[Dataset]:
    start = read_start(path).replace(b"\0", b"")
    if b"^" not in start[:8]:
        return [read_series_matrix(path)]
    return [read_gds(path)] if b"^DATASET" in start else read_family(path)


def packed_fields(text: str) -> Iterator[tuple[str, str]]:
    """The keys and values of `diagnosis: ill; sex: F`. A value may have no key."""
    if _TIGHTLY_PACKED.fullmatch(text):
        text = re.sub("[:=] ?", ": ", text)
    for part in _NEXT_KEY.split(text):
        keyed = _KEYED.fullmatch(part)
        yield (keyed[1].strip().lower(), keyed[2].strip()) if keyed else ("", part)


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
        for key, value in (
            packed_fields(text) if name.startswith("characteristics") else [("", text)]
        ):
            field = key + name.removeprefix("characteristics") if key else name
            field = f"characteristics {field}" if key and field in reserved else field
            if value not in found.setdefault(field, []):
                found[field].append(value)
    return {name: "; ".join(texts) for name, texts in found.items()}


def as_columns(samples: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: [sample.get(name, "") for sample in samples] for name in names}


def read_series_matrix(path: Path) -> Dataset:
    content = read_bytes(path)
    begin, end = content.find(_BEGIN), content.rfind(_END)
    if begin < 0:  # as after a spreadsheet saved it
        content = re.sub(rb'(?m)^"(![^"]*)"', rb"\1", as_utf8(path, content).replace(b"\r", b"\n"))
        begin, end = content.find(_BEGIN), content.rfind(_END)
    if not 0 <= begin < end:
        raise InputError(
            f"{path} is not a whole series matrix: its table has no start or no end. "
            "Delete it and download it again."
        )
    header = "\n" + as_utf8(path, content[:begin].replace(b"\0", b"")).decode()
    lines = [line.rstrip("\r\n").partition("\t")[::2] for line in header.split("\n!")[1:]]
    accessions = re.findall(r'[^"\s]+', dict(lines).get("Sample_geo_accession", ""))
    if not accessions:
        raise InputError(f"{path} has no !Sample_geo_accession line. Download it again.")
    attributes = [
        (name.removeprefix("Sample_"), _cells(text, len(accessions), f"{path}, line !{name}"))
        for name, text in lines
        if name.startswith("Sample_")
    ]
    samples = as_columns(
        [
            describe_sample(accession, ((name, cells[i]) for name, cells in attributes))
            for i, accession in enumerate(accessions)
        ]
    )
    features, values = _read_table(content, begin, end, accessions, path)
    about = {
        "platform": samples.get("platform_id", [""])[0],
        "title": next((_bare(text) for name, text in lines if name == "Series_title"), ""),
        "pubmed": [_bare(text) for name, text in lines if name == "Series_pubmed_id"],
    }
    return Dataset.of(values, features, samples, reading=about)


def _cells(text: str, count: int, place: str) -> list[str]:
    """GEO escapes no quote, so cells end at tabs, unless that makes the row too long."""
    for cells in (text.split("\t"), re.split(r'(?<=")\t(?=")', text.rstrip("\t"))):
        if len(cells) >= count and not any(map(str.strip, cells[count:])):
            return list(map(_bare, cells[:count]))
    raise InputError(
        f"{place}: has {len(text.split(chr(9)))} cells for {count} samples, so its values cannot "
        "be given to them. Mend the line, or download the file again."
    )


def _bare(cell: str) -> str:
    quoted = re.fullmatch(r'(?s)"(.*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell.strip()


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
    if not series.gsms:
        raise InputError(
            f"{path} holds no samples. The series may not be public yet: look it up at GEO."
        )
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


def read_annotation(path: str | Path) -> dict[str, str]:
    """Probe id to gene symbol; several symbols are joined by `///`."""
    return _symbols(_parse("parse_GPL", path).table)


def _parse(parser: str, path: str | Path) -> Any:
    from GEOparse import GEOparse, set_verbosity

    set_verbosity("ERROR")
    # GEOparse holds the whole file, goes by its name, and ends a line at any carriage return.
    with tempfile.NamedTemporaryFile(suffix=".soft") as copy:
        lone_return = b" " if b"\n" in read_start(path) else b"\n"
        for block in read_blocks(path):
            copy.write(block.replace(b"\r", lone_return))
        copy.flush()
        try:
            with warnings.catch_warnings(action="ignore"):  # of columns of mixed type
                options = {"encoding": "utf-8-sig", "errors": "replace"}
                return getattr(GEOparse, parser)(copy.name, open_kwargs=options)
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
    titles = {str(name).lower(): name for name in table.columns}
    name = next((name for name in titles if name in _SYMBOL_COLUMNS), "gene_assignment")
    if name not in titles:
        return {}
    symbols = {}
    for probe, cell in zip(_ids(table), table[titles[name]].fillna("").astype(str), strict=True):
        # An assignment is `accession // symbol // ...`.
        genes = (part.split("//")[:2][-1].strip() for part in cell.split("///"))
        symbols[probe] = "///".join(gene for gene in dict.fromkeys(genes) if gene not in NO_GENE)
    return symbols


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
