"""Frozen RMA: one new array, summarised with the training arrays' target and probe effects.

Steps: rank its cells, give each rank the target's value, subtract the probe's effect, and take
each probe set's median. This is the idea of McCall et al. 2010, without their probe weights.

The frozen state goes into model files, so it is a few small numeric arrays:

    chip_type, chip_shape       the chip's name as UTF-8; its columns and rows
    pm_bits, pm_repeats         the cells that are ranked: a bit each, and those listed again
    target_ranks, target_log2   knots of the quantile target
    probe_sets, sizes           names as UTF-8 lines, and each one's number of cells
    cells, probe_effects        those cells, and their log2 effects in units of 1 / 2048

A state without the target and the effects holds only the layout, and gives each array its own RMA.

Numba is imported only to read an array, so writing a model file stays quick.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.io.affymetrix.cel_files import (
    CelFile,
    CelPaths,
    check_distinct_names,
    open_cel_files,
    sample_name,
)
from invarix.io.affymetrix.chips import Chip, same_chip
from invarix.preprocess.rma.polish import blocks_of_equal_size

if TYPE_CHECKING:
    from invarix.preprocess.rma.fit import RmaFit

Frozen: TypeAlias = Mapping[str, NDArray[Any]]

_FITTED = ("target_ranks", "target_log2", "probe_effects")
_EFFECT_UNIT = 1 / 2048  # int16 then spans 16 doublings either way, a scanner's whole range
_LARGEST_EFFECT = np.iinfo(np.int16).max
_TARGET_STEP = 1 / 256  # the most that the log2 target changes between two separated knots


def freeze(fit: "RmaFit") -> dict[str, NDArray[Any]]:
    chip, cells = fit.chip, fit.layout.cells
    uses = np.bincount(cells, minlength=chip.columns * chip.rows)
    target = np.log2(fit.target)
    steps = np.flatnonzero(np.diff(target // _TARGET_STEP))
    knots = np.unique(np.concatenate([[0, len(target) - 1], steps, steps + 1]))
    effects = np.rint(fit.probe_effects / _EFFECT_UNIT)
    return {
        "chip_type": _encoded([chip.name]),
        "chip_shape": np.array([chip.columns, chip.rows], np.int32),
        "pm_bits": np.packbits(uses > 0),
        "pm_repeats": np.repeat(np.arange(len(uses), dtype=np.int32), np.maximum(uses - 1, 0)),
        "target_ranks": knots.astype(np.int32),
        "target_log2": target[knots].astype(np.float32),
        "probe_sets": _encoded(fit.layout.probe_sets),
        "sizes": fit.layout.sizes,
        "cells": cells,
        "probe_effects": effects.clip(-_LARGEST_EFFECT, _LARGEST_EFFECT).astype(np.int16),
    }


def chip_of(frozen: Frozen) -> Chip:
    return Chip(_decoded(frozen["chip_type"])[0], *frozen["chip_shape"].tolist())


def probe_sets_of(frozen: Frozen) -> list[str]:
    return _decoded(frozen["probe_sets"])


def restrict(frozen: Frozen, probe_sets: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Keep only `probe_sets`, in that order. Their values do not change."""
    position = {name: at for at, name in enumerate(probe_sets_of(frozen))}
    chosen = np.array([position[name] for name in probe_sets], np.intp)
    sizes = frozen["sizes"][chosen]
    moves = np.cumsum(frozen["sizes"])[chosen] - np.cumsum(sizes)
    kept = np.arange(sizes.sum()) + np.repeat(moves, sizes)
    per_cell = {name: frozen[name][kept] for name in ("cells", "probe_effects") if name in frozen}
    return {**frozen, "probe_sets": _encoded(probe_sets), "sizes": sizes, **per_cell}


def layout_only(frozen: Frozen) -> dict[str, NDArray[Any]]:
    """The state without all that was fitted to arrays."""
    return {name: values for name, values in frozen.items() if name not in _FITTED}


def summarise(cel: str | Path | CelFile, frozen: Frozen) -> Floats:
    """Log2 expression of one array, for the probe sets that `frozen` holds.

    The median polish ends on a sweep of the arrays, so for a training array the median of its
    normalised probes less their effects is its RMA value.
    """
    from invarix.io.affymetrix.cel import read_cel
    from invarix.preprocess.rma.background import correct_and_rank, log2_by_doubled_rank, rank

    array = read_cel(cel if isinstance(cel, CelFile) else CelFile.on_disk(Path(cel)))
    if array.note:
        logging.getLogger(__name__).warning(array.note)
    trained_on = chip_of(frozen)
    if not same_chip(array.chip, trained_on):
        raise InputError(
            f"{array.where}: is an array of {array.chip}, but the model was trained on "
            f"{trained_on}. Give arrays of {trained_on.name}."
        )

    ranked = np.concatenate(
        [np.flatnonzero(np.unpackbits(frozen["pm_bits"])), frozen["pm_repeats"]]
    )
    ranks = np.zeros(len(array.intensities), np.int32)
    if "probe_effects" not in frozen:
        corrected, ranks[ranked] = correct_and_rank(array, ranked)
        return _medians(log2_by_doubled_rank(corrected)[ranks[frozen["cells"]]], frozen["sizes"])
    ranks[ranked] = rank(array, ranked)
    target = np.interp(np.arange(len(ranked)), frozen["target_ranks"], frozen["target_log2"])
    normalised = log2_by_doubled_rank(np.exp2(target))[ranks[frozen["cells"]]]
    return _medians(normalised - frozen["probe_effects"] * _EFFECT_UNIT, frozen["sizes"])


def _medians(levels: Floats, sizes: NDArray[Any]) -> Floats:
    expression = np.empty(len(sizes))
    for block, positions in blocks_of_equal_size(sizes, len(levels)):
        expression[block] = np.median(levels[positions], axis=1)
    return expression


def summarise_path(paths: CelPaths, frozen: Frozen) -> tuple[list[str], Floats]:
    """Sample names and samples x probe sets of a CEL file, folder or archive, each array alone."""
    from invarix.io.affymetrix.cel import each_array

    with open_cel_files(paths) as files:
        check_distinct_names(files)
        rows = each_array(lambda file: summarise(file, frozen), files)
    return [sample_name(file.name) for file in files], np.array(rows)


def _encoded(names: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer("".join(f"{name}\n" for name in names).encode(), np.uint8)


def _decoded(text: NDArray[np.uint8]) -> list[str]:
    return text.tobytes().decode().split("\n")[:-1]
