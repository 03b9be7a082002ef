"""The perfect-match cells of each probe set: from a text or binary CDF file, or from the R
environment in which Bioconductor and Brainarray ship a layout."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from invarix.errors import InputError
from invarix.io.affymetrix.packed import Cursor

BINARY_MAGIC = b"\x43\0\0\0"
_COMPLEMENT = bytes.maketrans(b"ACGTacgt", b"TGCAtgca")
_BINARY_CELL = np.dtype(
    [("atom", "<i4"), ("x", "<u2"), ("y", "<u2"), ("at", "<i4"), ("probe", "S1"), ("target", "S1")]
)
_MEND = "The layout is damaged or cut short; fetch it again."


@dataclass(frozen=True)
class Definition:
    """What a layout file says."""

    name: str  # empty if the file has none
    columns: int
    rows: int
    probe_sets: list[tuple[str, NDArray[np.int64]]]  # cells are numbered x + columns * y


def _is_perfect_match(probe_base: bytes, target_base: bytes) -> bool:
    return probe_base != target_base and probe_base == target_base.translate(_COMPLEMENT)


def read_text_cdf(content: bytes, where: str) -> Definition:
    name, columns, rows, units, units_found = "", 0, 0, -1, 0
    probe_sets = []
    for section in re.finditer(rb"\n\[(\w+)\]([^\n]*(?:\n(?!\[)[^\n]*)*)", content):
        title = section[1].decode()
        lines = (line.partition(b"=") for line in section[2].splitlines())
        entries = {key: value.strip() for key, _, value in lines}
        try:
            if title == "Chip":
                name = entries[b"Name"].decode("latin-1")
                columns, rows = int(entries[b"Cols"]), int(entries[b"Rows"])
                units = int(entries[b"NumberOfUnits"])
            elif "_Block" in title:
                units_found += title.endswith("_Block1")
                cells = _text_block_cells(entries, columns)
                probe_sets.append((entries[b"Name"].decode("latin-1"), cells))
        except (KeyError, IndexError, ValueError, OverflowError):
            line = content.count(b"\n", 0, section.start()) + 2
            raise InputError(
                f"{where}, line {line}: the section [{title}] is incomplete. {_MEND}"
            ) from None
    if units_found != units:
        raise InputError(f"{where}: has {units_found} units, unlike its [Chip] section. {_MEND}")
    return Definition(name, columns, rows, probe_sets)


def _text_block_cells(entries: dict[bytes, bytes], columns: int) -> NDArray[np.int64]:
    header = entries[b"CellHeader"].split()
    x, y, probe, target = (header.index(key) for key in (b"X", b"Y", b"PBASE", b"TBASE"))
    count = int(entries[b"NumCells"])
    cells = (entries[b"Cell%d" % (number + 1)].split(b"\t") for number in range(count))
    return np.array(
        [
            int(cell[x]) + columns * int(cell[y])
            for cell in cells
            if _is_perfect_match(cell[probe], cell[target])
        ],
        np.int64,
    )


def read_binary_cdf(content: bytes, where: str) -> Definition:
    cursor = Cursor(content, "<", where, len(BINARY_MAGIC))
    version, columns, rows, units, control_units = cursor.fields("iHHii")
    if version != 1:
        raise InputError(
            f"{where}: a binary CDF of version {version}, but expression arrays use version 1. "
            "Give the text CDF or the Bioconductor package instead."
        )
    cursor.string()  # resequencing reference
    cursor.take(64 * units + 4 * control_units)  # unit names, which the blocks repeat; offsets
    probe_sets = []
    for unit_start in np.frombuffer(cursor.take(4 * units), "<i4").tolist():
        cursor.position = unit_start
        (blocks,) = cursor.fields("7xi9x")
        for _ in range(blocks):
            count, name = cursor.fields("4xi10x64s")
            cells = np.frombuffer(cursor.take(count * _BINARY_CELL.itemsize), _BINARY_CELL)
            numbers = [
                x + columns * y
                for _, x, y, _, probe, target in cells.tolist()
                if _is_perfect_match(probe, target)
            ]
            probe_sets.append((name.partition(b"\0")[0].decode("latin-1"), np.array(numbers, int)))
    return Definition("", columns, rows, probe_sets)


def read_r_layout(content: bytes, where: str) -> Definition:
    import rdata  # slow to import, and needed only until the layout is cached

    try:
        with warnings.catch_warnings(action="ignore"):
            objects = rdata.conversion.convert(rdata.parser.parse_data(content, extension=".rda"))
        environments = {key: value for key, value in objects.items() if isinstance(value, Mapping)}
        # makecdfenv saves two: NAMEcdf with the probe sets, and NAMEdim with the chip's size.
        sizes = [environments.pop(key) for key in list(environments) if "NCOL" in environments[key]]
        ((name, matrices),) = environments.items()
        columns, rows = (int(sizes[0][key][0]) if sizes else 0 for key in ("NCOL", "NROW"))
        probe_sets = []
        for probe_set, matrix in matrices.items():
            cells = np.asarray(matrix, float)[:, 0]  # PM, from 1; R's NA is NaN or negative
            probe_sets.append((str(probe_set), cells[cells > 0].astype(np.int64) - 1))
    except Exception:  # rdata has no error type of its own, and fails in many ways
        raise InputError(
            f"{where}: not a chip layout, or a damaged one. Give a CDF file, or a Bioconductor "
            "cdf package (its .tar.gz, or the .rda file in its data folder)."
        ) from None
    return Definition(str(name), columns, rows, probe_sets)
