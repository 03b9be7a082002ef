"""Put a training and a test cohort on their shared features, and check that they are apart."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.evaluation.transfer import align
from invarix.io.affymetrix.cel_files import CelFile, open_cel_files
from invarix.preprocess.genes import merge_probes
from invarix.preprocess.rma.frozen import Frozen, probe_sets_of, summarise, summarise_unaided
from invarix.sources.manifest import paths


def run(
    train: str,
    test: str,
    manifests: list[str],
    aligned_train: str,
    aligned_test: str,
    cel: str | None,
) -> None:
    training, testing = Dataset.load(train), Dataset.load(test)
    notes = []
    if testing.frozen:  # its own RMA was fitted to all its arrays, so those values are not used
        arrays = cel or paths(json.loads(Path(manifests[0]).read_bytes()), "cel")
        if _same_chip(training, testing):
            _check_other_arrays(training, testing)
            testing = _summarised_as(training, testing, arrays)
            how = "by the training cohort's frozen RMA"
        else:
            testing = _summarised_unaided(testing, arrays)
            how = "without quantile normalisation: the training cohort has no arrays of this chip"
        notes.append(f"Each test array was summarised alone, {how}.")
    training, testing, matched_by = align(training, testing)
    training.save(aligned_train)
    reading = {"matched_by": matched_by}
    replace(testing, notes=[*notes, *testing.notes], reading=reading).save(aligned_test)


def _same_chip(training: Dataset, testing: Dataset) -> bool:
    from invarix.io.affymetrix.chip_match import same_chip
    from invarix.preprocess.rma.frozen import chip_of

    return bool(training.frozen) and same_chip(chip_of(training.frozen), chip_of(testing.frozen))


def _check_other_arrays(training: Dataset, testing: Dataset) -> None:
    seen = set(training.inputs.values())
    shared = [
        name for name, sha in testing.inputs.items() if sha in seen and ".cel" in name.lower()
    ]
    if shared:
        raise InputError(
            f"'{training.name}' cannot be validated on '{testing.name}': they overlap in the "
            f"arrays {listed(shared)}. Take these samples out of one of the two."
        )


def _summarised_as(training: Dataset, testing: Dataset, arrays: Any) -> Dataset:
    values, features = _each_array(summarise, training, testing.samples, arrays)
    return replace(testing, matrix=values, feature_table={"feature": features})


def _summarised_unaided(testing: Dataset, arrays: Any) -> Dataset:
    values, features = _each_array(summarise_unaided, testing, testing.samples, arrays)
    position = {name: at for at, name in enumerate(features)}
    return replace(testing, matrix=values[:, [position[name] for name in testing.features]])


def _each_array(
    summary: Callable[[CelFile, Frozen], Floats], like: Dataset, samples: list[str], arrays: Any
) -> tuple[Floats, list[str]]:
    """The samples' values and their features, with probes merged as in the cohort `like`."""
    from invarix.compiled import in_threads
    from invarix.sources.raw_arrays import files_of

    with open_cel_files(arrays) as found:
        files = files_of(samples, found)
        values = np.array(in_threads(lambda file: summary(file, like.frozen), files))
    features = probe_sets_of(like.frozen)
    if merge := like.reading.get("merge_probes"):
        return merge_probes(values, features, **merge)
    return values, features
