"""The format between stages: named arrays in a .npz file, with a JSON text under `header`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.files import atomic_path


def write_store(
    path: str | Path, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    members: dict[str, Any] = {"header": np.bytes_(json.dumps(header)), **arrays}
    with atomic_path(path) as partial, open(partial, "wb") as stream:
        np.savez(stream, allow_pickle=False, **members)


def read_store(path: str | Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with np.load(path) as stored:
        arrays = dict(stored)
    return json.loads(arrays.pop("header").item()), arrays
