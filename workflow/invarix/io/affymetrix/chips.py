"""Chip types, their names, and where Bioconductor keeps their layouts."""

import re
from dataclasses import dataclass
from pathlib import Path

from invarix.errors import InputError

ADDRESSES = (
    "https://bioconductor.org/packages/3.22/data/annotation/src/contrib/{}cdf_2.18.0.tar.gz",
    "https://bioarchive.galaxyproject.org/{}cdf_2.18.0.tar.gz",
)
# Each chip's GEO platform, and its package's MD5 as bioconda records it.
KNOWN_CHIPS = {
    "hu6800": ("GPL80", "fa2b2ab8f3aba517c63ad2e65873d2f0"),
    "rgu34a": ("GPL85", "dcfa7ecce00e529f93809759ed837b8d"),
    "hgu95a": ("GPL91", "afc999d77b1532154d45911ad15a5897"),
    "hgu133a": ("GPL96", "d3e0e22b2d3943d26c94e7c01b91035c"),
    "hgfocus": ("GPL201", "9883e53bfd9ddb9ad5f3a9c2e47bbd2c"),
    "hgu133plus2": ("GPL570", "284fef2f0b777d7b53451538ddd53de3"),
    "hgu133a2": ("GPL571", "566bc70f0bb94a376bf88f191a2f067e"),
    "hugene10stv1": ("GPL6244", "f1fb1c7076ac40b9e709f18e645d6181"),
    "hgu95av2": ("GPL8300", "026bae2f76433593f75ca6c79bc9a9d0"),
}
KNOWN_PLATFORMS = {platform: chip for chip, (platform, _) in KNOWN_CHIPS.items()}
_OTHER_NAMES = {"3101a03": "hu6800", "hugenefl": "hu6800", "ecoligenome": "ecoli"}


@dataclass(frozen=True)
class Chip:
    name: str
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"{self.name} ({self.columns} x {self.rows} cells)"


def same_chip(first: Chip, second: Chip) -> bool:
    """Equal size does not prove it, so names decide too."""
    same_size = (first.columns, first.rows) == (second.columns, second.rows)
    return same_size and chip_key(first.name) == chip_key(second.name)


def chip_key(name: str) -> str:
    """The chip's name as Bioconductor spells it: HG_U95Av2 is hgu95av2."""
    key = re.sub("[^a-z0-9]", "", name.lower())
    return _OTHER_NAMES.get(key, key)


def fetch_layout(chip_or_platform: str, folder: str | Path, mirror: str | None = None) -> Path:
    """The downloaded layout package of a chip type, or of one of `KNOWN_PLATFORMS`."""
    from invarix.io.download import download  # RMA with a given layout needs no requests

    chip = KNOWN_PLATFORMS.get(chip_or_platform.upper()) or chip_key(chip_or_platform)
    if re.fullmatch(r"gpl\d+", chip):
        raise InputError(
            f"The chip of the platform {chip_or_platform} is not known. If it is an Affymetrix "
            "expression array, give its CDF file or Bioconductor cdf package as `layout:`."
        )
    checksum = f"md5:{KNOWN_CHIPS[chip][1]}" if chip in KNOWN_CHIPS else None
    failures = []
    for address in ADDRESSES:
        try:
            return download(address.format(chip), folder, mirror, checksum)
        except InputError as failure:
            failures.append(str(failure))
    raise InputError(
        f"Could not get the layout of {chip_or_platform}. {' '.join(dict.fromkeys(failures))} "
        "Or give the chip's CDF file as `layout:`."
    )
