"""Whether arrays and a layout are of one chip. Equal size does not prove it, so names decide."""

import re

from invarix.errors import InputError
from invarix.io.affymetrix.bioconductor import KNOWN_CHIPS, chip_key
from invarix.io.affymetrix.cel import Cel, Chip
from invarix.io.affymetrix.chip_layout import ChipLayout


def same_chip(first: Chip, second: Chip) -> bool:
    same_size = (first.columns, first.rows) == (second.columns, second.rows)
    return same_size and chip_key(first.name) == chip_key(second.name)


def check_layout(layout: ChipLayout, cel: Cel) -> None:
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
