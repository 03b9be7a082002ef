"""Read samples to classify, from any kind of file that training reads."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.io.affymetrix.cel_files import holds_cel_files
from invarix.io.geo import read_family, read_gds
from invarix.io.matrix import read_matrix
from invarix.io.table import is_firehose
from invarix.models.portable import PortableModel, probes_of
from invarix.preprocess.genes import positions_of

_SOFT = re.compile(r"\.soft(\.gz)?$", re.IGNORECASE)


def read_samples(
    path: Path, model: PortableModel, options: Mapping[str, Any] | None = None
) -> Dataset:
    """`options` are those of `read_matrix`, and go before the ones that training used."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if not is_firehose(path) and holds_cel_files(path):
        return _read_arrays(path, model)
    if _SOFT.search(path.name):
        return _read_soft(path, model)
    stored: dict[str, Any] = {
        key: model.reading[key] for key in ("measure", "level") if key in model.reading
    }
    settings = {**stored, **(options or {})}
    matrix = read_matrix(path, feature_ids=_known_ids(model), **settings)
    if not set(_known_ids(model)).isdisjoint(matrix.features):
        return matrix
    # Genes in place of probes, or ids of another release or case, may have been taken for samples.
    across, down = (
        (positions_of(model.needed, ids) >= 0).sum() for ids in (matrix.samples, matrix.features)
    )
    if across > down:
        return read_matrix(path, feature_ids=matrix.samples, **settings)
    return matrix


def _known_ids(model: PortableModel) -> list[str]:
    return probes_of(model.reading) or model.needed or model.reading.get("landmarks", [])


def _read_arrays(path: Path, model: PortableModel) -> Dataset:
    if not model.frozen:
        raise InputError(
            f"{path}: holds CEL files, but the model was not trained on CEL files and cannot "
            "summarise them. Give a table prepared as the training data were, or train with `cel:`."
        )
    from invarix.preprocess.rma.frozen import probe_sets_of, summarise_path

    samples, values = summarise_path(path, model.frozen)
    return Dataset.of(values, probe_sets_of(model.frozen), samples, "log2")


def _read_soft(path: Path, model: PortableModel) -> Dataset:
    """Of a series on several platforms, the one that has most of the model's features."""
    tables = [read_gds(path)] if path.name.upper().startswith("GDS") else read_family(path)
    known = set(_known_ids(model))
    table = max(tables, key=lambda table: len(known.intersection(table.features)))
    note = f"{path.name}: read the samples of {table.reading['platform']} only."
    return table.noting(note) if len(tables) > 1 else table
