"""A chip's layout from any of its file forms, converted once and cached by content."""

import hashlib
import io
import logging
import re
import tarfile
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np
import platformdirs
from numpy.typing import NDArray

from invarix.errors import InputError
from invarix.io.affymetrix.cel import Cel
from invarix.io.affymetrix.chips import KNOWN_CHIPS, Chip, chip_key
from invarix.io.affymetrix.packed import Cursor, check_size, read_stored, unpacked
from invarix.io.compressed import ZIP_MAGIC, reading
from invarix.store import read_store, write_store

_CONVERSION_VERSION = 2  # raise it when a reader's result changes, so that caches are renewed
_TAR_MAGIC_AT = 257
_LAYOUT_MEMBER = re.compile(r"(^|/)([^./][^/]*\.cdf(\.gz)?|data/[^./][^/]*\.rda)$", re.IGNORECASE)
_BINARY_MAGIC = b"\x43\0\0\0"
_COMPLEMENT = bytes.maketrans(b"ACGTacgt", b"TGCAtgca")
_BINARY_CELL = np.dtype(
    [("atom", "<i4"), ("x", "<u2"), ("y", "<u2"), ("at", "<i4"), ("probe", "S1"), ("target", "S1")]
)
_MEND = "The layout is damaged or cut short; fetch it again."

# What a layout file says: the chip's name if any, its columns and rows, and each probe set's cells,
# which are numbered x + columns * y.
Definition: TypeAlias = tuple[str, int, int, list[tuple[str, NDArray[np.int64]]]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChipLayout:
    """Probe sets sorted by name. `cells` lists the `sizes[0]` cells of the first, and so on."""

    path: Path
    own_name: str  # the chip's name inside the file, if it has one
    member: str  # the file's name inside its archive, if it came in one
    columns: int  # 0 if the file does not say
    rows: int
    probe_sets: list[str]
    sizes: NDArray[np.int32]
    cells: NDArray[np.int32]  # perfect-match cells only


def cache_folder() -> Path:
    return platformdirs.user_cache_path("invarix") / "layouts"


def read_layout(path: str | Path) -> ChipLayout:
    """A text or binary CDF, or an .rda file; gzipped, or the one layout in a zip or tar."""
    path = Path(path)
    stored = read_stored(path)
    cached = cache_folder() / f"{hashlib.sha256(stored).hexdigest()}.v{_CONVERSION_VERSION}"
    with suppress(Exception):  # an entry that is absent, or fails its checksum, is made anew
        header, arrays = read_store(cached)
        return ChipLayout(path, **header, sizes=arrays["sizes"], cells=arrays["cells"])

    logger.info("Converting the chip layout %s; later runs reuse the result.", path.name)
    layout = _convert(path, stored)
    header = {key: value for key, value in vars(layout).items() if key != "path"}
    with suppress(OSError):  # a home folder that is full or read-only only costs time
        write_store(cached, header, {key: header.pop(key) for key in ("sizes", "cells")})
    return layout


def _convert(path: Path, stored: bytes) -> ChipLayout:
    where = str(path)
    with reading(path):
        member, content = _unarchived(stored, where)
    content = unpacked(content, where)
    if content.startswith(_BINARY_MAGIC):
        chip, columns, rows, found = _read_binary_cdf(content, where)
    elif b"[CDF]" in content[:16]:
        chip, columns, rows, found = _read_text_cdf(content, where)
    else:
        chip, columns, rows, found = _read_r_layout(content, where)

    probe_sets = sorted((pair for pair in found if len(pair[1])), key=lambda p: p[0])
    if not probe_sets:
        raise InputError(
            f"{where}: has no perfect-match probes. Give an expression array's layout."
        )
    names = [name for name, _ in probe_sets]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{where}: has {count} probe sets named {name!r}. Give an expression array's layout."
        )
    sizes = np.array([len(cells) for _, cells in probe_sets], np.int32)
    cells = np.concatenate([cells for _, cells in probe_sets])
    if cells.min() < 0 or cells.max() >= (columns * rows or 2**31):
        raise InputError(f"{where}: lists cells outside the chip. It is damaged; fetch it again.")
    return ChipLayout(path, chip, member, columns, rows, names, sizes, cells.astype(np.int32))


def _unarchived(content: bytes, where: str) -> tuple[str, bytes]:
    """The name and bytes of the layout in a zip or tar. Anything else passes through."""
    if content.startswith(ZIP_MAGIC):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            member = _only_layout(zipped.namelist(), where)
            check_size(zipped.getinfo(member).file_size, where)
            content = zipped.read(member)
    elif (content := unpacked(content, where)).startswith(b"ustar", _TAR_MAGIC_AT):
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            member = _only_layout([entry.name for entry in tar if entry.isfile()], where)
            check_size(tar.getmember(member).size, where)
            content = (tar.extractfile(member) or io.BytesIO()).read()
    else:
        member = ""
    return PurePosixPath(member).name, content


def _only_layout(members: list[str], where: str) -> str:
    layouts = [member for member in members if _LAYOUT_MEMBER.search(member)]
    if len(layouts) != 1:
        raise InputError(
            f"{where}: should hold one *.CDF or data/*.rda file, but holds "
            f"{', '.join(layouts[:5]) or 'none'}. Unpack it and name the layout file itself."
        )
    return layouts[0]


def check_layout(layout: ChipLayout, cel: Cel) -> None:
    """Refuse a layout that is not, by its size and by its name, that of the array's chip."""
    chip = cel.chip
    key = chip_key(chip.name)
    names = [name for name in (layout.own_name, layout.member, layout.path.name) if name]
    size = (layout.columns, layout.rows)
    fits = size in ((chip.columns, chip.rows), (0, 0)) and layout.cells.max() < len(cel.intensities)
    named_inside = {known for known in {key, *KNOWN_CHIPS} if _names_chip(layout.own_name, known)}
    if not fits or (named_inside and key not in named_inside):
        described = Chip(names[0], *size) if layout.columns else names[0]
        raise InputError(
            f"{layout.path}: is the layout of {described}, but {cel.where} is an array of "
            f"{chip}. Give the layout of {chip.name}, or none to have it fetched."
        )
    if not any(_names_chip(name, key) for name in names):
        raise InputError(
            f"{layout.path}: is named as the layout of {names[0]}, but {cel.where} is an array of "
            f"{chip.name}, and different chips share this size. Give the layout of {chip.name}; "
            f"if this is it, put {chip.name} in the file's name."
        )


def _names_chip(name: str, key: str) -> bool:
    """True for HG-U133A.cdf and hgu133ahsentrezgcdf, but not for HG-U133A_2 or HT_HG-U133A."""
    stem = re.sub(r"(?<=st)v1$", "", key)  # Brainarray drops it from Gene ST chips
    pattern = rf"(?<!ht)({key}|{stem})(?!v?\d|plus|pm|tag|aofa)"
    return any(re.search(pattern, chip_key(part)) for part in re.split(r"[.,(]", name))


def _is_perfect_match(probe_base: bytes, target_base: bytes) -> bool:
    return probe_base != target_base and probe_base == target_base.translate(_COMPLEMENT)


def _read_text_cdf(content: bytes, where: str) -> Definition:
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
    return name, columns, rows, probe_sets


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


def _read_binary_cdf(content: bytes, where: str) -> Definition:
    cursor = Cursor(content, "<", where, len(_BINARY_MAGIC))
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
    return "", columns, rows, probe_sets


def _read_r_layout(content: bytes, where: str) -> Definition:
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
    return str(name), columns, rows, probe_sets
