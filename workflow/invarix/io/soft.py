"""GEO's SOFT files, through GEOparse: series families, curated datasets, platform annotation."""

import warnings
from pathlib import Path
from typing import Any

import GEOparse
import numpy as np
import pandas as pd
from GEOparse.GEOparse import parse_GDS, parse_GPL, parse_GSE
from isal import igzip

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.io.compressed import check_size
from invarix.io.number_runs import MISSING
from invarix.io.series_matrix import as_columns, describe_sample

GEOparse.set_verbosity("ERROR")
_SYMBOL_COLUMNS = ("gene symbol", "gene_symbol", "genesymbol", "symbol", "ilmn_gene")


def read_family(path: Path) -> list[Dataset]:
    """One table for each platform of a series."""
    series = _parse(parse_GSE, path)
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
    dataset = _parse(parse_GDS, path)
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
    return _symbols(_parse(parse_GPL, path).table)


def _parse(parser: Any, path: Path) -> Any:
    with igzip.open(path) as stream:  # GEOparse holds the whole file in memory
        while stream.read(1 << 22):
            check_size(path, stream.tell(), path.stat().st_size)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return parser(str(path), open_kwargs={"encoding": "utf-8", "errors": "replace"})
    except Exception as error:  # GEOparse raises whatever its next line happens to
        raise InputError(
            f"{path} is not a readable SOFT file ({error}). Delete it and download it again."
        ) from None


def _ids(table: pd.DataFrame) -> list[str]:
    return [str(feature) for feature in table.iloc[:, 0]]


def _values_of(sample: Any, path: Path) -> pd.Series:
    if sample.table.empty:
        return pd.Series(dtype=float)
    values = _numbers(sample.table, ["VALUE"], f"{path}, sample {sample.name}")[0]
    return pd.Series(values, _ids(sample.table)).groupby(level=0, sort=False).mean()


def _symbols(table: pd.DataFrame) -> dict[str, str]:
    name = next((name for name in table.columns if name.lower() in _SYMBOL_COLUMNS), None)
    if name is None:
        return {}
    symbols = table[name].fillna("").astype(str).str.replace(r"\s*///\s*", "///", regex=True)
    return dict(zip(_ids(table), symbols.str.strip().replace("---", ""), strict=True))


def _numbers(table: pd.DataFrame, columns: list[str], place: str | Path) -> Floats:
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
