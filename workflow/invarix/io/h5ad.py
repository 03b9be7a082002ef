"""AnnData, in an .h5ad file or in memory: `X` holds the values, and `obs` is the sample sheet."""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from invarix.dataset import Columns, Dataset
from invarix.errors import InputError, listed
from invarix.io.compressed import read_bytes
from invarix.io.ids import plain
from invarix.io.layout import SYMBOL_COLUMNS, names_ids
from invarix.io.table import check_shape

HDF5_MAGIC = b"\x89HDF"


def read_h5ad(path: str | Path, layer: str | None = None, feature_id: str | None = None) -> Dataset:
    import anndata
    import h5py

    content = io.BytesIO(read_bytes(path))
    try:
        with h5py.File(content) as file, warnings.catch_warnings(action="ignore"):
            layers = list(file.get("layers", ()))
            if layer not in layers and ("X" not in file or (layer and layers)):
                raise InputError(
                    f"{path}: has no values in {layer or 'X'}. "
                    f"Set `measure` to one of its layers: {listed(layers) or 'it has none'}."
                )
            # Only what is used is read, and the values only once their number is known.
            obs, var = (anndata.io.read_elem(file[part]) for part in ("obs", "var"))
            check_shape(path, len(obs), len(var))
            values = anndata.io.read_elem(file["layers"][layer] if layer in layers else file["X"])
            data = anndata.AnnData(values, obs, var)
    except InputError:
        raise
    except Exception as error:  # h5py and anndata raise errors of many kinds
        raise InputError(
            f"{path}: is no readable .h5ad file ({error}). Save it again with AnnData's write_h5ad."
        ) from None
    dataset = from_anndata(data, str(path), feature_id)
    return replace(dataset, reading={"measure": layer}) if layer in layers else dataset


def from_anndata(data: Any, where: str = "AnnData", feature_id: str | None = None) -> Dataset:
    sparse = hasattr(data.X, "toarray")
    values = np.asarray(data.X.toarray() if sparse else data.X, float)
    if np.isinf(values).any():
        raise InputError(
            f"{where}: holds infinite values. Give those before any logarithm of zero."
        )
    obs, var = _as_text(data.obs), _as_text(data.var)
    if feature_id is not None and feature_id not in var:
        raise InputError(
            f"{where}: `var` has no column '{feature_id}'. "
            f"Set `feature_id` to one of {listed(list(var))}, or remove it."
        )
    titles = {plain(name): cells for name, cells in var.items()}
    symbols = next((titles[t] for t in (*SYMBOL_COLUMNS, "featurename") if t in titles), None)
    features = var[feature_id] if feature_id else _ids(data.var_names, var)
    samples = _ids(data.obs_names, obs)
    if obs.get("sample", samples) != samples:
        obs["sample (obs)"] = obs["sample"]
    return Dataset.of(values, features, obs | {"sample": samples}, symbols=symbols)


def _as_text(frame: Any) -> Columns:
    texts = frame.astype(object).mask(frame.isna(), "")
    return {str(name): list(map(str, cells)) for name, cells in texts.items()}


def _ids(index: Any, fields: Columns) -> list[str]:
    """The index, unless that is AnnData's default of row numbers and a column holds the ids."""
    names = list(map(str, index))
    if not all(name.isdecimal() and len(name) < 7 for name in names):
        return names
    titled = (cells for name, cells in fields.items() if names_ids(name))
    return next((cells for cells in titled if 2 * len(set(cells)) > len(names)), names)
