"""Reading a dataset from Python, without the workflow."""

import os
from pathlib import Path
from typing import Any

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.jobs.config import complete_config
from invarix.preprocess.genes import with_symbols
from invarix.sources.catalogue import catalogue, resolve
from invarix.sources.fetch import fetch
from invarix.sources.gene_files import read_symbols
from invarix.sources.kinds import KINDS, needs_download
from invarix.sources.load import load_dataset
from invarix.sources.new_samples import read_samples

_OF_THE_RUN = ("downloads", "mirror", "gene_table")
_OF_A_FILE_ALONE = {"symbols", "measure", "level", "decimal", "worksheet", "feature_id"}


def read_dataset(
    source: str | Path | None = None, samples: str | Path | None = None, **keys: Any
) -> Dataset:
    """A catalogue name or a table, with any keys of a dataset in the config.

    A table alone is read without labels, as `invarix predict` reads it. `downloads`, `mirror` and
    `gene_table` may be given too.
    """
    keys |= {"samples": samples} if samples else {}
    keys = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in keys.items()}
    if source is None:
        sources = (str(keys[kind.key]) for kind in KINDS if kind.key in keys)
        keys = {"name": next(sources, "dataset")} | keys
    elif source in catalogue():
        keys = {"name": source, "from": source} | keys
    elif keys.keys() <= _OF_A_FILE_ALONE:
        symbols = keys.pop("symbols", None)
        dataset = read_samples(Path(source), [], {}, options=keys)
        return with_symbols(dataset, read_symbols(symbols), symbols) if symbols else dataset
    else:
        keys = {"name": Path(source).name, "expression": str(source)} | keys
    run = {key: keys.pop(key) for key in _OF_THE_RUN if key in keys}
    config = complete_config({"datasets": [keys], **run}, "read_dataset")
    spec = resolve(config["datasets"][0] | {"gene_table": config["gene_table"]})
    if spec.reads:
        raise InputError("`reads` need `invarix run`. Then give its `quantifications` folder here.")
    if not needs_download(spec):
        return load_dataset(spec)
    return load_dataset(spec, fetch(spec, Path(config["downloads"]), config["mirror"]))
