"""Arrays inside JSON, without loss: short ones as readable numbers, long ones as base64."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LONGEST_READABLE = 65_536  # a dense linear model on any current platform
_TYPES = (
    *("bool", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


def encode_array(array: NDArray[Any]) -> dict[str, Any]:
    if array.dtype.kind == "U":
        return {"type": "text", "shape": list(array.shape), "values": array.ravel().tolist()}
    entry: dict[str, Any] = {"type": array.dtype.name, "shape": list(array.shape)}
    if array.size <= _LONGEST_READABLE and np.isfinite(array).all():
        return entry | {"values": array.ravel().tolist()}
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return entry | {"base64": base64.b64encode(little_endian.tobytes()).decode()}


def decode_array(entry: Mapping[str, Any]) -> NDArray[Any]:
    kind = entry["type"]
    if kind == "text":
        return np.array(entry["values"], str).reshape(entry["shape"])
    if kind not in _TYPES:
        raise ValueError(f"an array has the type {kind!r}")
    if "values" in entry:
        return np.array(entry["values"], kind).reshape(entry["shape"])
    raw = base64.b64decode(entry["base64"], validate=True)
    return np.frombuffer(raw, np.dtype(kind).newbyteorder("<")).astype(kind).reshape(entry["shape"])
