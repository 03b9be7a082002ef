"""Read samples to classify, from any kind of file that training reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.io.affymetrix.cel_files import holds_cel_files
from invarix.io.matrix import read_matrix
from invarix.io.table import is_firehose
from invarix.preprocess.facts import without_facts


def read_samples(
    path: Path,
    known: Sequence[str],
    reading: Mapping[str, Any],
    frozen: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Dataset:
    """`known` are the names of a model's genes, `reading` and `frozen` what its training recorded.

    `options` are those of `read_matrix`, and go before the ones that training used.
    """
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if not is_firehose(path) and holds_cel_files(path):
        return _read_arrays(path, frozen)
    settings = {
        key: reading[key] for key in ("measure", "level", "repeats_expected") if key in reading
    }
    if "settings" in reading and path.is_file():  # these hold for the training file alone
        settings |= reading["settings"].get(sha256_of(path), {})
    settings |= options or {}
    return without_facts(read_matrix(path, None, known, **settings), {}, path, known)


def _read_arrays(path: Path, frozen: Mapping[str, Any] | None) -> Dataset:
    if not frozen:
        raise InputError(
            f"{path}: holds CEL files, but the model was not trained on CEL files and cannot "
            "summarise them. Give a table prepared as the training data were, or train with `cel:`."
        )
    from invarix.preprocess.rma.frozen import probe_sets_of, summarise_path

    samples, values = summarise_path(path, frozen)
    return Dataset.of(values, probe_sets_of(frozen), samples, "log2")
