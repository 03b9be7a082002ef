"""Put a training and a test cohort on their shared features, and check that they are apart."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from invarix.cohorts.genes import merge_probes
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.alignment import align
from invarix.formats.expression import listed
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
    if testing.frozen and _same_chip(training, testing):
        _check_other_arrays(training, testing)
        arrays = cel or paths(json.loads(Path(manifests[0]).read_bytes()), "cel")
        testing = _summarised_as(training, testing, arrays)
        notes.append("Each test array was summarised alone, by the training cohort's frozen RMA.")
    elif testing.frozen:
        notes.append(
            "The training cohort has no arrays of this chip, so the test arrays went through RMA "
            "together, without their labels."
        )
    training, testing, matched_by = align(training, testing)
    training.save(aligned_train)
    reading = {"matched_by": matched_by}
    replace(testing, notes=[*notes, *testing.notes], reading=reading).save(aligned_test)


def _same_chip(training: Dataset, testing: Dataset) -> bool:
    from invarix.formats.cel import Chip
    from invarix.formats.chip_match import same_chip

    def chip(cohort: Dataset) -> Chip:
        name = cohort.frozen["chip_type"].tobytes().decode().strip()
        return Chip(name, *cohort.frozen["chip_shape"].tolist())

    return bool(training.frozen) and same_chip(chip(training), chip(testing))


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
    from invarix.cohorts.arrays import files_of
    from invarix.compiled import in_threads
    from invarix.formats.cel_files import open_cel_files
    from invarix.preprocessing.rma_frozen import probe_sets_of, summarise

    with open_cel_files(arrays) as found:
        files = files_of(testing.samples["sample"], found)
        values = np.array(in_threads(lambda file: summarise(file, training.frozen), files))
    features = probe_sets_of(training.frozen)
    if merge := training.reading.get("merge_probes"):
        values, features = merge_probes(values, features, **merge)
    return replace(testing, matrix=values, features=features, symbols=None)
