"""GEO's series matrix: sample attributes in `!` lines, then a table of probes x samples."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.formats.content import read_bytes
from invarix.formats.geo_samples import GeoTable, as_columns, describe_sample
from invarix.formats.numbers import MISSING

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
    table = pd.read_csv(
        io.BytesIO(content[content.index(b"\n", begin + 1) + 1 : end + 1]),
        sep="\t",
        dtype={"ID_REF": str},
        keep_default_na=False,
        na_values=dict.fromkeys(accessions, sorted(MISSING)),
        encoding_errors="replace",
        low_memory=False,
    )
    return GeoTable(
        platform=samples.get("platform_id", [""])[0],
        samples=samples,
        features=[str(feature) for feature in table.iloc[:, 0]],
        values=numbers_of(table, accessions, path),
        title=next((row[1] for row in lines if row[0] == "!Series_title"), ""),
        pubmed=[row[1] for row in lines if row[0] == "!Series_pubmed_id"],
    )


def numbers_of(table: pd.DataFrame, columns: list[str], place: str | Path) -> Floats:
    """Columns x rows of a GEO table, whose first column names its rows."""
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
