"""The binary format between stages: a JSON header and named arrays, as consecutive .npy records."""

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
    text = json.dumps({"header": header, "arrays": list(arrays)})
    with atomic_path(path) as partial, open(partial, "wb") as stream:
        for array in (np.frombuffer(text.encode(), np.uint8), *arrays.values()):
            np.save(stream, array, allow_pickle=False)


def read_store(path: str | Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with open(path, "rb") as stream:
        contents = json.loads(np.load(stream).tobytes())
        return contents["header"], {name: np.load(stream) for name in contents["arrays"]}
