"""Chip types, their names, and where Bioconductor keeps their layouts."""

import re
from dataclasses import dataclass
from pathlib import Path

from invarix.errors import InputError

ADDRESSES = (
    "https://bioconductor.org/packages/3.22/data/annotation/src/contrib/{}cdf_2.18.0.tar.gz",
    "https://bioarchive.galaxyproject.org/{}cdf_2.18.0.tar.gz",
)
# The MD5 of each chip's package, as bioconda records it.
KNOWN_CHIPS = {
    "hu6800": "fa2b2ab8f3aba517c63ad2e65873d2f0",
    "rgu34a": "dcfa7ecce00e529f93809759ed837b8d",
    "hgu95a": "afc999d77b1532154d45911ad15a5897",
    "hgu133a": "d3e0e22b2d3943d26c94e7c01b91035c",
    "hgfocus": "9883e53bfd9ddb9ad5f3a9c2e47bbd2c",
    "hgu133plus2": "284fef2f0b777d7b53451538ddd53de3",
    "hgu133a2": "566bc70f0bb94a376bf88f191a2f067e",
    "hugene10stv1": "f1fb1c7076ac40b9e709f18e645d6181",
    "hgu95av2": "026bae2f76433593f75ca6c79bc9a9d0",
}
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


def fetch_layout(chip_type: str, folder: str | Path, mirror: str | None = None) -> Path:
    from invarix.io.download import download  # RMA with a given layout needs no requests

    chip = chip_key(chip_type)
    checksum = f"md5:{KNOWN_CHIPS[chip]}" if chip in KNOWN_CHIPS else None
    failures = []
    for address in ADDRESSES:
        try:
            return download(address.format(chip), folder, mirror, checksum)
        except InputError as failure:
            failures.append(str(failure))
    raise InputError(
        f"Could not get the layout of {chip_type}. {' '.join(dict.fromkeys(failures))} "
        "Or give the chip's CDF file as `layout:`."
    )
