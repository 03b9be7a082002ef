"""One Affymetrix array from a CEL file, in the text, XDA or Calvin format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from invarix.compiled import in_threads
from invarix.errors import InputError
from invarix.io.affymetrix.cel_files import CelFile
from invarix.io.affymetrix.cel_text import read_text_cells
from invarix.io.affymetrix.chips import Chip
from invarix.io.affymetrix.packed import Cursor, unpacked

Result = TypeVar("Result")
_XDA_MAGIC = b"\x40\0\0\0\x04\0\0\0"
_CALVIN_MAGIC = b"\x3b\x01"
_XDA_CELL = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
_CALVIN_FLOAT = 6


@dataclass(frozen=True)
class Cel:
    where: str
    chip: Chip
    intensities: NDArray[np.floating[Any]]  # the cell at (x, y) is number x + columns * y
    note: str = ""  # on damage that left every intensity legible


def read_cel(file: CelFile) -> Cel:
    """The format is told by the content. Masked and outlier cells stay in, as in R."""
    content = unpacked(file.read(), file.where)
    if content.startswith(_XDA_MAGIC):
        return _read_xda(content, file.where)
    if content.startswith(_CALVIN_MAGIC):
        return _read_calvin(content, file.where)
    if b"[CEL]" in content[:16]:
        header, columns, rows, intensities, damaged = read_text_cells(content, file.where)
        chip = Chip(_chip_type(header, file.where), columns, rows)
        note = f"{file.name} is damaged in {damaged}, but X, Y and MEAN were legible and are used."
        return Cel(file.where, chip, intensities, note if damaged else "")
    raise InputError(
        f"{file.where}: not a CEL file in the text, XDA or Calvin format (it begins with "
        f"{content[:16]!r}). Fetch it again, or leave it out."
    )


def first_readable(files: list[CelFile]) -> Cel:
    faults = []
    for file in files:
        try:
            return read_cel(file)
        except InputError as fault:
            faults.append(fault)
    raise bad_arrays(faults)


def each_array(function: Callable[[CelFile], Result], files: list[CelFile]) -> list[Result]:
    """`function` of every file, in threads. It goes on after a bad file, and names them all."""

    def attempt(file: CelFile) -> Result | InputError:
        try:
            return function(file)
        except InputError as fault:
            return fault

    results = in_threads(attempt, files)
    if faults := [result for result in results if isinstance(result, InputError)]:
        raise bad_arrays(faults)
    return cast(list[Result], results)


def bad_arrays(faults: list[InputError]) -> InputError:
    """One error for all bad arrays, so that mending them does not take a run for each."""
    if len(faults) == 1:
        return faults[0]
    return InputError("\n".join([f"{len(faults)} arrays cannot be used:", *map(str, faults)]))


def _chip_type(header: bytes, where: str) -> str:
    found = re.search(rb"[\s=\x14]([^\s=\x14]+)\.1sq", header)
    if not found:
        raise InputError(
            f"{where}: its header names no chip type (a word ending in .1sq). "
            "Use the file as the scanner's software wrote it."
        )
    return found[1].decode("latin-1")


def _checked(where: str, chip: Chip, intensities: NDArray[np.floating[Any]]) -> Cel:
    if min(chip.columns, chip.rows) < 1 or len(intensities) != chip.columns * chip.rows:
        raise InputError(
            f"{where}: has {len(intensities)} cells, but its header says {chip}. "
            "The file is damaged; fetch it again."
        )
    return Cel(where, chip, intensities)


def _read_xda(content: bytes, where: str) -> Cel:
    cursor = Cursor(content, "<", where, len(_XDA_MAGIC))
    rows, columns, cells = cursor.fields("iii")
    header = cursor.string()
    cursor.string()  # algorithm
    cursor.string()  # its parameters
    cursor.take(16)  # margin, and the counts of outliers, masked cells and sub-grids
    records = np.frombuffer(cursor.take(cells * _XDA_CELL.itemsize), _XDA_CELL)
    return _checked(where, Chip(_chip_type(header, where), columns, rows), records["mean"])


def _read_calvin(content: bytes, where: str) -> Cel:
    cursor = Cursor(content, ">", where, len(_CALVIN_MAGIC))
    _, first_group = cursor.fields("iI")
    kind = cursor.string()
    cursor.string()  # file id
    cursor.string(2)  # date
    cursor.string(2)  # locale
    header = _calvin_parameters(cursor)
    name, columns, rows = (
        header.get(f"affymetrix-{key}", b"") for key in ("array-type", "cel-cols", "cel-rows")
    )
    if kind != b"affymetrix-calvin-intensity" or not (name and columns and rows):
        raise InputError(
            f"{where}: a Calvin file of the kind {kind[:60].decode('latin-1')!r}, without a "
            "one-channel array's chip type and size. Give the expression array's CEL file."
        )
    chip = Chip(_calvin_text(name), int.from_bytes(columns[:4]), int.from_bytes(rows[:4]))
    return _checked(where, chip, _calvin_intensities(Cursor(content, ">", where, first_group)))


def _calvin_text(value: bytes) -> str:
    return value.decode("utf-16-be", "replace").partition("\0")[0]


def _calvin_parameters(cursor: Cursor) -> dict[str, bytes]:
    parameters = {}
    for _ in range(cursor.integer()):
        name, value, _type = cursor.string(2), cursor.string(), cursor.string(2)
        parameters[_calvin_text(name)] = value
    return parameters


def _calvin_intensities(cursor: Cursor) -> NDArray[np.float32]:
    """The first data set of the group at the cursor, which the format reserves for them."""
    _, cursor.position = cursor.fields("II")
    first_value, _ = cursor.fields("II")
    name = _calvin_text(cursor.string(2))
    _calvin_parameters(cursor)
    column_count = cursor.integer()
    cursor.string(2)  # the column's name
    value_type, _, cells = cursor.fields("biI")
    if (name, column_count, value_type) != ("Intensity", 1, _CALVIN_FLOAT):
        raise InputError(
            f"{cursor.where}: its first data set, {name[:60]!r}, is not a column of intensities. "
            "Give the CEL file as the scanner's software wrote it."
        )
    cursor.position = first_value
    return np.frombuffer(cursor.take(4 * cells), ">f4")
