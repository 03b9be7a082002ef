"""GEO's series matrix: sample attributes in `!` lines, then a table of probes x samples.

What GEO's formats have in common: a platform's table, and its samples' fields.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.compressed import as_utf8, read_bytes
from invarix.io.numbers import read_numbers
from invarix.io.table import split_text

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


_BEGIN, _END = b"\n!series_matrix_table_begin", b"\n!series_matrix_table_end"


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
    # Only ids are quoted, and none holds a tab, so the quotes can all go in one pass.
    text = as_utf8(path, content[begin + 1 : end + 1].replace(b'"', b""))
    table = split_text(str(path), text, b"\t")
    lines_above = content.count(b"\n", 0, begin + 1)
    table = replace(table, lines=[line + lines_above for line in table.lines]).below(0)
    header = table.cells(0) if table.rows else []
    position = {name: column for column, name in enumerate(header)}
    if absent := [accession for accession in accessions if accession not in position]:
        raise InputError(f"{path}: the table has no column {listed(absent)}. Download it again.")
    body = table.below(0)
    if not body.rows:
        return [], np.empty((len(accessions), 0))
    features, columns = body.column(0), [position[accession] for accession in accessions]
    return features, read_numbers(body, header, columns, features, ".", transposed=True)
