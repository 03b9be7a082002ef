"""The cohorts of the benchmark across laboratories, and the trials that they form."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import NDArray

from benchmarks.harness import SHARED_DATA
from invarix.arrays import Floats, Indices

FOLDER = SHARED_DATA / "transfer"
PROTOCOLS = ("one", "many")
WITHOUT_SIGNAL = "melanoma_icb_response"  # nothing transfers there, so it stays out of the mean
MOST_MISSING = 0.2
on_disk = Memory(
    os.environ.get("INVARIX_BENCHMARK_CACHE", Path(tempfile.gettempdir()) / "invarix-benchmarks"),
    verbose=0,
).cache


@dataclass(frozen=True)
class Cohort:
    genes: NDArray[np.str_]  # sorted symbols
    values: Floats  # samples x genes, on a log scale
    labels: NDArray[np.str_]


@on_disk
def _prepared(task: str, name: str, scale: str) -> tuple[NDArray, Floats, NDArray]:
    stem = FOLDER / task / name
    sheet = pd.read_csv(f"{stem}.samples.tsv", sep="\t", dtype=str)
    table = pd.read_csv(f"{stem}.tsv.gz", sep="\t", index_col=0, dtype={0: str})[sheet["sample"]]
    if scale == "counts":
        table = table / table.sum() * 1e6
    if scale != "log2":
        table = np.log2(table.clip(lower=0) + 1)
    table = table[table.isna().mean(axis=1) < MOST_MISSING]
    table = table.where(table.notna(), table.mean(axis=1), axis=0)
    if (symbols := Path(f"{stem}.symbols.tsv")).exists():
        symbol_of = pd.read_csv(symbols, sep="\t", dtype=str).drop_duplicates("id").set_index("id")
        table.index = table.index.map(symbol_of["symbol"])
    table = table.groupby(level=0).max()
    return table.index.to_numpy(str), table.to_numpy(float).T, sheet["label"].to_numpy(str)


@cache
def index() -> pd.DataFrame:
    return pd.read_csv(FOLDER / "INDEX.tsv", sep="\t").set_index(["task", "cohort"])


@cache
def cohort(task: str, name: str) -> Cohort:
    return Cohort(*_prepared(task, name, index()["scale"][task, name]))


@dataclass(frozen=True)
class Trial:
    """Train on some cohorts of a task and test on another, on the genes that all of them share."""

    task: str
    trained_on: Sequence[str]
    tested_on: str

    def arrays(self) -> tuple[Floats, Indices, Indices, Floats, Indices]:
        """The training values, classes and studies, and the test values and classes."""
        cohorts = [cohort(self.task, name) for name in (*self.trained_on, self.tested_on)]
        genes = reduce(np.intersect1d, (each.genes for each in cohorts))
        *train, test = (c.values.take(np.searchsorted(c.genes, genes), axis=1) for c in cohorts)
        codes = np.unique(np.concatenate([c.labels for c in cohorts]), return_inverse=True)[1]
        studies = np.repeat(np.arange(len(train)), [len(values) for values in train])
        return np.vstack(train), codes[: len(studies)], studies, test, codes[len(studies) :]


def trials(protocol: str) -> Iterator[Trial]:
    """`one`: every ordered pair of a task's cohorts. `many`: each cohort from all the others."""
    for task in index().index.unique("task"):
        names = index().loc[task].index.tolist()
        if protocol == "one":
            yield from (Trial(task, (train,), test) for train, test in permutations(names, 2))
        elif len(names) > 2:
            yield from (Trial(task, tuple(n for n in names if n != test), test) for test in names)
