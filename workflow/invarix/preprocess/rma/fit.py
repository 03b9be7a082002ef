"""RMA of a set of arrays (Irizarry et al. 2003), with the conventions of R's affy::rma.

Problem: one log2 value for each probe set and array, from the perfect-match cells' intensities.

1. Remove each array's background (background.py).
2. Give all arrays one distribution, the `target`: the mean of the sorted arrays (Bolstad et al.
   2003). A cell's value then depends on its rank alone, so only ranks are kept.
3. Split each probe set's log2 values into array and probe effects (polish.py).
"""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from invarix.arrays import Floats, Indices
from invarix.compiled import in_threads, thread_count
from invarix.errors import InputError, listed
from invarix.io.affymetrix.cel import bad_arrays, each_array, first_readable, read_cel
from invarix.io.affymetrix.cel_files import CelFile, CelPaths, open_cel_files
from invarix.io.affymetrix.chip_layout import ChipLayout, cache_folder, check_layout, read_layout
from invarix.io.affymetrix.chips import Chip, fetch_layout, same_chip
from invarix.preprocess.rma.background import correct_and_rank, log2_by_doubled_rank
from invarix.preprocess.rma.polish import blocks_of_equal_size, median_polish

if TYPE_CHECKING:
    import pandas as pd

_ARRAYS_PER_THREAD = 8  # held at once, until their values have joined the target
_VALUES_PER_BLOCK = 1 << 16  # a block of the median polish stays in the processor's cache


@dataclass(frozen=True)
class RmaFit:
    chip: Chip
    layout: ChipLayout
    expression: Floats  # arrays x probe sets, log2
    target: Floats  # the sorted intensities that every array is given
    probe_effects: Floats  # one for each of the layout's cells
    notes: list[str]  # on arrays that were read in spite of damage


def rma(
    cel_files: CelPaths, layout: str | Path | None = None, mirror: str | None = None
) -> "pd.DataFrame":
    """Log2 expression as probe sets x arrays, with columns named as the files, in the order given.

    `cel_files` lists CEL files, or names a folder, tar or zip of them. `layout` is a CDF file or a
    Bioconductor cdf package; without one, the chip's package is downloaded, from `mirror` if given.
    """
    import pandas as pd

    with open_cel_files(cel_files) as files:
        if layout is None:
            layout = fetch_layout(first_readable(files).chip.name, cache_folder(), mirror)
        fit = fit_rma(files, read_layout(layout))
    for note in fit.notes:
        logging.getLogger(__name__).warning(note)
    return pd.DataFrame(
        fit.expression.T,
        index=pd.Index(fit.layout.probe_sets, name="probeset"),
        columns=[file.name for file in files],
        copy=False,
    )


def fit_rma(files: list[CelFile], layout: ChipLayout) -> RmaFit:
    """Keeps only each cell's rank, 4 bytes, from the reading of an array to the median polish."""
    first = first_readable(files)
    try:
        check_layout(layout, first)
    except InputError:
        _check_one_chip(files)  # if the first array is the odd one, the layout is not at fault
        raise

    ranks = np.empty((len(files), len(layout.cells)), np.int32)
    total = np.zeros(len(layout.cells))
    notes = []
    for corrected, note in _correct_all(files, first.chip, layout.cells, ranks):
        total += corrected  # in the files' order, so the sum does not depend on the threads
        notes += [note] if note else []
    target = total / len(files)
    normalised = log2_by_doubled_rank(target)

    expression = np.empty((len(files), len(layout.probe_sets)))
    effects = np.empty(len(layout.cells))

    def polish(block: tuple[Indices, Indices]) -> None:
        probe_sets, positions = block
        values = normalised.take(ranks.take(positions, axis=1).transpose(1, 0, 2))
        levels, effects[positions] = median_polish(values)
        expression[:, probe_sets] = levels.T

    in_threads(polish, blocks_of_equal_size(layout.sizes, _VALUES_PER_BLOCK // len(files)))
    return RmaFit(first.chip, layout, expression, target, effects, notes)


def _correct_all(
    files: list[CelFile], chip: Chip, cells: NDArray[np.int32], ranks: NDArray[np.int32]
) -> Iterator[tuple[Floats, str]]:
    """Yield each array's sorted corrected intensities and its note, and fill its row of `ranks`."""
    chips: dict[int, Chip] = {}

    def correct(row: int) -> tuple[Floats, str] | InputError | None:
        try:
            cel = read_cel(files[row])
            chips[row] = cel.chip
            if not same_chip(cel.chip, chip):
                return None
            corrected, ranks[row] = correct_and_rank(cel, cells)
        except InputError as fault:
            return fault
        return corrected, cel.note

    rows, faults = range(len(files)), []
    step = _ARRAYS_PER_THREAD * thread_count()
    with tqdm(total=len(files), desc="RMA", unit="array", delay=2, disable=None) as progress:
        for start in rows[::step]:
            for result in in_threads(correct, rows[start : start + step]):
                if isinstance(result, InputError):
                    faults.append(result)
                elif result:
                    yield result
                progress.update()
    _refuse(faults, [(files[row], chips[row]) for row in sorted(chips)])


def _check_one_chip(files: list[CelFile]) -> None:
    chips = each_array(lambda file: read_cel(file).chip, files)
    _refuse([], list(zip(files, chips, strict=True)))


def _refuse(faults: list[InputError], chips: list[tuple[CelFile, Chip]]) -> None:
    """Name all arrays that are damaged or of another chip, if there are any."""
    messages = [str(bad_arrays(faults))] if faults else []
    if not all(same_chip(chip, chips[0][1]) for _, chip in chips):
        groups = [
            f"{chip.name}: {listed([file.name for file, its in chips if its == chip], 10)}"
            for chip, _ in Counter(chip for _, chip in chips).most_common()
        ]
        messages.append(
            f"The arrays are of different chips, which RMA cannot mix. {'; '.join(groups)}. "
            "Keep the arrays of one chip, or make one dataset for each."
        )
    if messages:
        raise InputError("\n".join(messages)) from None
