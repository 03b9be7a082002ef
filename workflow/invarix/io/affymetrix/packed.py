"""Affymetrix files as bytes: the limit on their size, and a cursor for the binary formats."""

import struct
from pathlib import Path
from typing import Any

from invarix.errors import InputError
from invarix.io import compressed

MAX_FILE_BYTES = 1 << 30  # the largest expression arrays and layouts take about 300 MB as text


def check_size(size: int, where: str) -> None:
    compressed.check_size(where, size, size, MAX_FILE_BYTES)


def read_stored(path: Path) -> bytes:
    with compressed.reading(path):
        check_size(path.stat().st_size, str(path))
        return path.read_bytes()


def unpacked(stored: bytes, where: str) -> bytes:
    return compressed.read_bytes(where, stored, MAX_FILE_BYTES)


class Cursor:
    """Reads consecutive fields of one byte order (`<` or `>`), and never past the end."""

    def __init__(self, content: bytes, byte_order: str, where: str, position: int = 0) -> None:
        self.content = memoryview(content)
        self.byte_order = byte_order
        self.where = where
        self.position = position

    def take(self, size: int) -> memoryview:
        start, self.position = self.position, self.position + size
        if not 0 <= start <= self.position <= len(self.content):
            raise InputError(
                f"{self.where}, byte {start}: the file is damaged or cut short (it has "
                f"{len(self.content)} bytes). Fetch it again."
            )
        return self.content[start : self.position]

    def fields(self, codes: str) -> tuple[Any, ...]:
        codes = self.byte_order + codes
        return struct.unpack(codes, self.take(struct.calcsize(codes)))

    def integer(self) -> int:
        return int(self.fields("i")[0])

    def string(self, bytes_per_character: int = 1) -> bytes:
        """A string that follows its length."""
        return bytes(self.take(self.integer() * bytes_per_character))
