"""GEO's series matrix: sample attributes in `!` lines, then a table of probes x samples."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.formats.content import as_utf8, read_bytes
from invarix.formats.expression import listed
from invarix.formats.geo_samples import GeoTable, as_columns, describe_sample
from invarix.formats.numbers import read_numbers
from invarix.formats.table import split_text

_BEGIN, _END = b"\n!series_matrix_table_begin", b"\n!series_matrix_table_end"


def read_series_matrix(path: Path) -> GeoTable:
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
    return GeoTable(
        platform=samples.get("platform_id", [""])[0],
        samples=samples,
        features=features,
        values=values,
        title=next((row[1] for row in lines if row[0] == "!Series_title"), ""),
        pubmed=[row[1] for row in lines if row[0] == "!Series_pubmed_id"],
    )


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
