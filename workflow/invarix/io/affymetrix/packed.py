"""Affymetrix files as bytes: gzip recognised by content, and a cursor for the binary formats."""

import io
import struct
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from invarix.errors import InputError

MAX_FILE_BYTES = 1 << 30  # the largest expression arrays and layouts take about 300 MB as text
GZIP_MAGIC = b"\x1f\x8b"
_DAMAGE: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error)


def check_size(size: int, where: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{where}: larger than the limit of {MAX_FILE_BYTES:,} bytes for one array or chip "
            "layout. Check that this is the right file."
        )


def read_stored(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def gunzipped(stored: bytes, where: str) -> bytes:
    if not stored.startswith(GZIP_MAGIC):
        return stored
    # Asking for the size that the trailer states lets the allocator reuse the last array's pages.
    stated = min(int.from_bytes(stored[-4:], "little"), MAX_FILE_BYTES)
    try:
        with igzip.open(io.BytesIO(stored)) as stream:
            content: bytes = stream.read(stated + 1)
            if len(content) > stated:  # a gzip of several parts states only the last one's size
                content += stream.read(MAX_FILE_BYTES - stated)
    except _DAMAGE as error:
        raise InputError(
            f"{where}: the gzip data is damaged or cut short ({error}). Fetch the file again."
        ) from None
    check_size(len(content), where)
    return content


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
