"""The small classic cohorts that the catalogue fetches as files with known checksums."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import rdata

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.io.geo import as_columns
from invarix.io.numbers import read_numbers
from invarix.io.table import read_table
from invarix.preprocess.labels import label_samples
from invarix.sources.fetch import Fetcher, Manifest, paths
from invarix.spec import DatasetSpec


def fetch(spec: DatasetSpec, fetcher: Fetcher) -> None:
    for role, file in sorted(spec.published["files"].items()):
        fetcher.get(role, file["url"], f"sha256:{file['sha256']}")


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    read = {"golub": _read_golub, "r-data": _read_r_data}[spec.published["format"]]
    return label_samples(replace(read(spec, manifest), scale=spec.scale or "unstated"), spec)


def _read_golub(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    """The Broad Institute's three text files of Golub et al. 1999."""
    described, samples, values = _golub_samples(paths(manifest, "samples")[0]), [], []
    for subset in ("train", "test"):
        table = read_table(paths(manifest, subset)[0])
        # Values alternate with calls, and a header may end in a stray cell.
        header, body = table.cells(0)[: table.filled(1)], table.below(0)
        columns = [at - 1 for at, name in enumerate(header) if name == "call"]
        values.append(read_numbers(body, header, columns, body.column(1), "."))
        for number in (header[at] for at in columns):
            samples.append({"sample": f"golub_{number:0>2}", "subset": subset, **described[number]})
    cohort = Dataset.of(np.vstack(values), body.column(1), as_columns(samples))
    return cohort.samples_named(sorted(cohort.samples))


def _golub_samples(path: Path) -> dict[str, dict[str, str]]:
    """The fields of each sample, by its number."""
    samples = {}
    for line in path.read_text(encoding="latin-1").splitlines():
        if match := re.match(r"(\d+)\s+(ALL|AML)\s+(BM|PB)\s+([BT]-cell)?", line):
            number, label, tissue, lineage = match.groups(default="")
            samples[number] = {
                "label": label,
                "tissue": tissue,
                "lineage": lineage,
                "hospital": line.split("\t")[-1].strip(),
            }
    return samples


def _read_r_data(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    """A labelled matrix in one of R's .RData files."""
    source = spec.published
    values, labels = _labelled_matrix(
        paths(manifest, "data")[0], source["values"], source.get("labels")
    )
    # The files name neither. Prefixes keep different chips from matching by position.
    samples = [f"{source['sample_prefix']}{row + 1:03}" for row in range(len(values))]
    features = [f"{source['feature_prefix']}{column + 1}" for column in range(values.shape[1])]
    return Dataset.of(values, features, {"sample": samples, "label": labels})


def _labelled_matrix(
    path: Path, values: Sequence[str], labels: Sequence[str] | None
) -> tuple[Floats, list[str]]:
    """Samples x features, and labels. Each is named by its path through R's lists.

    Without `labels`, they are the last column of the values.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unknown encoding")
        objects = rdata.read_rda(path)
    table: Any = reduce(getitem, values, objects)
    if isinstance(table, dict):
        table = np.column_stack(list(table.values()))
    matrix = np.asarray(table, float)
    if labels is None:
        matrix, classes = matrix[:, :-1], matrix[:, -1]
    else:
        classes = np.asarray(reduce(getitem, labels, objects))
    return matrix, [label if isinstance(label, str) else f"{label:g}" for label in classes]
