"""A test cohort's arrays, each summarised alone. Its own RMA let every array see the others."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from invarix.arrays import Floats
from invarix.compiled import in_threads
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.affymetrix.cel_files import CelFile, CelPaths, open_cel_files
from invarix.io.affymetrix.chips import same_chip
from invarix.preprocess.genes import merge_probes
from invarix.preprocess.rma.frozen import (
    Frozen,
    chip_of,
    probe_sets_of,
    summarise,
    summarise_unaided,
)
from invarix.sources.raw_arrays import files_of


def summarised_singly(test: Dataset, arrays: CelPaths, train: Dataset) -> tuple[Dataset, str]:
    """The test cohort with new values, and a note that says how they were made."""
    if train.frozen and same_chip(chip_of(train.frozen), chip_of(test.frozen)):
        _require_other_arrays(train, test)
        values, features = _each_array(summarise, train, test.samples, arrays)
        test = replace(test, matrix=values, feature_table={"feature": features})
        how = "by the training cohort's frozen RMA"
    else:
        values, features = _each_array(summarise_unaided, test, test.samples, arrays)
        position = {name: at for at, name in enumerate(features)}
        test = replace(test, matrix=values[:, [position[name] for name in test.features]])
        how = "without quantile normalisation: the training cohort has no arrays of this chip"
    return test, f"Each test array was summarised alone, {how}."


def _require_other_arrays(train: Dataset, test: Dataset) -> None:
    seen = set(train.inputs.values())
    shared = [name for name, sha in test.inputs.items() if sha in seen and ".cel" in name.lower()]
    if shared:
        raise InputError(
            f"'{train.name}' cannot be validated on '{test.name}': they overlap in the "
            f"arrays {listed(shared)}. Take these samples out of one of the two."
        )


def _each_array(
    summary: Callable[[CelFile, Frozen], Floats],
    like: Dataset,
    samples: list[str],
    arrays: CelPaths,
) -> tuple[Floats, list[str]]:
    """The samples' values and their features, with probes merged as in the cohort `like`."""
    with open_cel_files(arrays) as found:
        files = files_of(samples, found)
        values = np.array(in_threads(lambda file: summary(file, like.frozen), files))
    features = probe_sets_of(like.frozen)
    if merge := like.reading.get("merge_probes"):
        return merge_probes(values, features, **merge)
    return values, features
