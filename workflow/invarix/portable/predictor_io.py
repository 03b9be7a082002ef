"""Any predictor as a JSON header and named arrays, and back. A new kind is one row of `KINDS`."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.classifiers.network_predictor import NetworkPredictor
from invarix.classifiers.predictors import (
    LinearPredictor,
    PairPredictor,
    PairVotePredictor,
    Predictor,
)
from invarix.classifiers.rank_predictor import RankPredictor
from invarix.classifiers.vote_predictors import ForestPredictor, NeighbourPredictor

# A file only picks from this list: it can never name code to load.
KINDS: dict[str, type[Predictor]] = {
    "linear": LinearPredictor,
    "pair": PairPredictor,
    "pair-vote": PairVotePredictor,
    "rank": RankPredictor,
    "neighbours": NeighbourPredictor,
    "forest": ForestPredictor,
    "network": NetworkPredictor,
}
_NAMES = {kind: name for name, kind in KINDS.items()}


def to_arrays(predictor: Predictor) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and arrays that `write_store` takes."""
    header: dict[str, Any] = {"kind": _NAMES[type(predictor)]}
    arrays = {}
    for field in fields(predictor):
        value = getattr(predictor, field.name)
        if isinstance(value, np.ndarray):
            arrays[field.name] = value
        else:
            header[field.name] = plain(value)
    return header, arrays


def from_arrays(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Predictor:
    values = {**header, **arrays}
    kind = values.pop("kind")
    if kind not in KINDS:
        raise ValueError(f"the predictor's kind is {kind!r}, not one of {', '.join(KINDS)}")
    return KINDS[kind](**values)


def plain(value: Any) -> Any:
    """`value` with NumPy's numbers and arrays turned into JSON's."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
