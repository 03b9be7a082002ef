"""Each fold's run of trees in one file, and the forests that several such files make."""

from collections.abc import Iterator, Sequence

import numpy as np

from invarix.models.model_file import to_arrays
from invarix.models.predictors import Predictor
from invarix.models.reference_predictors import ForestPredictor
from invarix.store import read_store, write_store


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
