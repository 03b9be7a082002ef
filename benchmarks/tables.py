"""Reading a text matrix, beside `pandas.read_csv` with its defaults."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Row, best_time, generated_counts, time_process, use_every_core
from invarix.arrays import Floats
from invarix.io.matrix import read_matrix

SHAPES = ((30, 2_000), (100, 55_000), (1_000, 20_000), (10_000, 2_000), (100, 450_000))
OURS = "import sys; from invarix.io.matrix import *; read_matrix(sys.argv[1], sys.argv[2:])"
PEER = "import sys, pandas; pandas.read_csv(sys.argv[1])"


def write_matrix(path: Path, values: Floats, rows: list[str], columns: list[str]) -> None:
    table = pa.table({"id": rows, **dict(zip(columns, values.T, strict=True))})
    options = csv.WriteOptions(quoting_style="none", batch_size=len(rows))
    csv.write_csv(table, path, options)


def rows() -> Iterator[Row]:
    use_every_core()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matrix.csv")
        for count, genes in SHAPES:
            counts, _ = generated_counts(count, genes)
            samples, features = [f"S{i}" for i in range(count)], [f"G{i}" for i in range(genes)]
            logs = np.log2(counts + 1).round(4)
            cases = [("log2 values, genes in rows", logs.T, features, samples)]
            if count == 1_000:
                cases.append(("log2 values, samples in rows", logs, samples, features))
                cases.append(("counts, genes in rows", counts.T, features, samples))
            for form, *content in cases:
                write_matrix(path, *content)
                yield Row(
                    "Read a text matrix",
                    f"{count:,} x {genes:,} {form}",
                    best_time(partial(read_matrix, path, samples)),
                    "pandas.read_csv",
                    best_time(partial(pd.read_csv, path)),
                    target=1,
                )
                if count == 1_000:
                    seconds, peak_mb = time_process([sys.executable, "-c", OURS, path, *samples])
                    yield Row(
                        "Read a text matrix in a new process",
                        f"{count:,} x {genes:,} {form}",
                        seconds,
                        "pandas.read_csv",
                        time_process([sys.executable, "-c", PEER, path])[0],
                        target=1,
                        peak_mb=peak_mb,
                    )
