"""Each fold's run of trees in one file, and the forests that several such files make.

Any predictor as a JSON header and named arrays, and back. A new kind is one row of `KINDS`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.models.predictors import (
    LinearPredictor,
    PairPredictor,
    PairVotePredictor,
    Predictor,
    RankPredictor,
)
from invarix.models.reference_predictors import (
    ForestPredictor,
    NeighbourPredictor,
    NetworkPredictor,
)
from invarix.store import read_store, write_store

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


def write_forests(path: str, forests: Sequence[Predictor]) -> None:
    arrays = [to_arrays(forest)[1] for forest in forests]
    lengths = {name: [len(fold[name]) for fold in arrays] for name in arrays[0]}
    stacked = {name: np.concatenate([fold[name] for fold in arrays]) for name in lengths}
    write_store(path, lengths, stacked)


def joined_forests(paths: Sequence[str]) -> Iterator[ForestPredictor]:
    """One forest per fold, of the trees in all the files."""
    return map(ForestPredictor.joined, zip(*map(_read_forests, paths), strict=True))


def _read_forests(path: str) -> Iterator[ForestPredictor]:
    lengths, stacked = read_store(path)
    by_fold = (np.split(stacked[name], np.cumsum(sizes)[:-1]) for name, sizes in lengths.items())
    for arrays in zip(*by_fold, strict=True):
        yield ForestPredictor(**dict(zip(lengths, arrays, strict=True)), details={})
