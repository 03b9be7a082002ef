"""A cohort of Affymetrix arrays: the sample sheet's CEL files, through RMA."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.compiled import in_threads
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.io.affymetrix.cel import each_array, first_readable, read_cel
from invarix.io.affymetrix.cel_files import CelFile, CelPaths, open_cel_files, sample_name
from invarix.io.affymetrix.chip_layout import check_layout, read_layout
from invarix.io.affymetrix.chips import fetch_layout, same_chip
from invarix.preprocess.genes import merge_probes, positions_of
from invarix.preprocess.labels import label_fields
from invarix.preprocess.rma.fit import fit_rma
from invarix.preprocess.rma.frozen import chip_of, freeze, layout_only, probe_sets_of, summarise
from invarix.sources.fetch import Fetcher, Manifest, paths
from invarix.sources.own_tables import sample_fields
from invarix.spec import DatasetSpec


def fetch(spec: DatasetSpec, fetcher: Fetcher) -> None:
    fetch_layout_of(_chosen(spec), str(spec.cel), fetcher)


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    return with_rma(_chosen(spec), str(spec.cel), spec.layout or paths(manifest, "layout")[0])


def _chosen(spec: DatasetSpec) -> Dataset:
    with open_cel_files(str(spec.cel)) as files:
        names = [name for file in files for name in (file.name, sample_name(file.name))]
    return label_fields(sample_fields(spec, names), spec)


def fetch_layout_of(chosen: Dataset, cel: CelPaths, fetcher: Fetcher) -> None:
    """Download the layout of the chip that the chosen samples' arrays name."""
    with open_cel_files(cel) as found:
        chip = first_readable(files_of(chosen.samples, found)).chip
    fetcher.add("layout", fetch_layout(chip.name, fetcher.folder, fetcher.mirror))


def check_chip(array: Path, layout: str | None, fetcher: Fetcher) -> None:
    """Stop unless there is a layout for this array, before the others are fetched."""
    try:
        cel = read_cel(CelFile.on_disk(array))
    except InputError:
        return  # it is named later, together with all other bad arrays
    if layout:
        check_layout(read_layout(layout), cel)
    else:
        fetch_layout(cel.chip.name, fetcher.folder, fetcher.mirror)


def with_rma(chosen: Dataset, cel: CelPaths, layout: str | Path) -> Dataset:
    """The chosen samples with their values. No other array enters RMA."""
    with open_cel_files(cel) as found:
        files = files_of(chosen.samples, found)
        fit = fit_rma(files, read_layout(layout))
        hashes = in_threads(lambda file: hashlib.sha256(file.read()).hexdigest(), files)
    inputs = {file.name: digest for file, digest in zip(files, hashes, strict=True)}
    notes = [f"RMA of {len(files)} {fit.chip.name} arrays, with the layout {Path(layout).name}."]
    if unused := [file.name for file in found if file not in files]:
        notes.append(f"Left out the CEL files of no selected sample: {listed(unused)}.")
    return replace(
        chosen.noting(*notes, *fit.notes),
        matrix=fit.expression,
        feature_table={"feature": fit.layout.probe_sets},
        scale="log2",
        inputs={**inputs, Path(layout).name: sha256_of(layout)},
        frozen=freeze(fit),
    )


def files_of(sample_ids: Sequence[str], files: list[CelFile]) -> list[CelFile]:
    """Each sample's file, by the closest of the spellings that an id and a file name share."""
    by_spelling = defaultdict(list)
    for file in files:
        for spelling in enumerate(_spellings(file.name)):
            by_spelling[spelling].append(file)

    owners: dict[CelFile, str] = {}
    missing = []
    for sample in sample_ids:
        candidates = (by_spelling[key] for key in enumerate(_spellings(sample)))
        matches = next(filter(None, candidates), [])
        if not matches:
            missing.append(sample)
        elif len(matches) > 1:
            raise InputError(
                f"The sample {sample} matches several CEL files: "
                f"{', '.join(file.where for file in matches[:5])}. Keep one of them, or give the "
                "files distinct names and use those in the sample sheet."
            )
        elif matches[0] in owners:
            raise InputError(
                f"{matches[0].where}: matches both the samples {owners[matches[0]]} and {sample}. "
                "List each array once in the sample sheet."
            )
        else:
            owners[matches[0]] = sample
    if missing:
        raise InputError(
            f"No CEL file for the samples {listed(missing)}. The files are "
            f"{listed([file.name for file in files])}. Make each sample id its file's name, "
            "with or without .CEL, or remove its row from the sample sheet."
        )
    return list(owners)


def _spellings(name: str) -> list[str]:
    """From the most to the least exact: as typed, without its ending, in any case, GSM number."""
    stem = sample_name(name)
    return [name, stem, stem.casefold(), *re.findall(r"^gsm\d+", stem.casefold())]


def summarised_singly(test: Dataset, arrays: CelPaths, train: Dataset) -> tuple[Dataset, str]:
    """The test cohort with each array summarised alone, by its new `frozen`; and a note."""
    if train.frozen and same_chip(chip_of(train.frozen), chip_of(test.frozen)):
        _require_other_arrays(train, test)
        like, how = train, "by the training cohort's frozen RMA"
    else:
        like = replace(test, frozen=layout_only(test.frozen))
        how = "without quantile normalisation: the training cohort has no arrays of this chip"
    with open_cel_files(arrays) as found:
        files = files_of(test.samples, found)
        values = np.array(each_array(lambda file: summarise(file, like.frozen), files))
    features = probe_sets_of(like.frozen)
    if merge := like.reading.get("merge_probes"):
        values, features = merge_probes(values, features, **merge)
    test = replace(
        test,
        matrix=values.take(positions_of(like.features, features), axis=1),
        feature_table=like.feature_table,
        reading=like.reading,
        frozen=like.frozen,
    )
    return test, f"Each test array was summarised alone, {how}."


def _require_other_arrays(train: Dataset, test: Dataset) -> None:
    seen = set(train.inputs.values())
    shared = [name for name, sha in test.inputs.items() if sha in seen and ".cel" in name.lower()]
    if shared:
        raise InputError(
            f"'{train.name}' cannot be validated on '{test.name}': they overlap in the "
            f"arrays {listed(shared)}. Take these samples out of one of the two."
        )
