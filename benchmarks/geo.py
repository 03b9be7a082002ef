"""Reading a GEO series matrix, beside pandas, which reads the table and skips the sample fields."""

import gzip
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA, Row, best_time, use_every_core
from invarix.io.geo import read_series_matrix

REAL = "mirror/ftp.ncbi.nlm.nih.gov/geo/series/GSE14nnn/GSE14520/matrix"


def rows() -> Iterator[Row]:
    use_every_core()
    yield _row(SHARED_DATA / REAL / "GSE14520-GPL571_series_matrix.txt.gz", "GSE14520")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "series_matrix.txt.gz")
        _write_series(path, samples=500, probes=22283)
        yield _row(path, "generated")


def _row(path: Path, name: str) -> Row:
    samples, probes = read_series_matrix(path).matrix.shape
    return Row(
        "Read a GEO series matrix",
        f"{name}, {samples} x {probes:,}",
        best_time(partial(read_series_matrix, path)),
        "pandas.read_csv",
        best_time(partial(pd.read_csv, path, sep="\t", comment="!", index_col=0)),
        target=1,
    )


def _write_series(path: Path, samples: int, probes: int) -> None:
    accessions = "".join(f'\t"GSM{number}"' for number in range(samples))
    values = np.random.default_rng(0).normal(8, 2, (probes, samples))
    with gzip.open(path, "wt", compresslevel=1) as stream:
        stream.write(f"!Sample_geo_accession{accessions}\n!series_matrix_table_begin\n")
        stream.write(f'"ID_REF"{accessions}\n')
        table = np.column_stack([np.arange(probes), values])
        np.savetxt(stream, table, '"%d_at"' + "\t%.6f" * samples)
        stream.write("!series_matrix_table_end\n")
