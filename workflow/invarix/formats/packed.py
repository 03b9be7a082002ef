"""Affymetrix files as bytes: gzip recognised by content, and a cursor for the binary formats."""

import io
import struct
from typing import Any

from isal import igzip, isal_zlib

from invarix.errors import InputError

MAX_FILE_BYTES = 1 << 30  # the largest expression arrays and layouts take about 300 MB as text
GZIP_MAGIC = b"\x1f\x8b"


def check_size(size: int, where: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{where}: larger than the limit of {MAX_FILE_BYTES:,} bytes for one array or chip "
            "layout. Check that this is the right file."
        )


def gunzipped(stored: bytes, where: str) -> bytes:
    if not stored.startswith(GZIP_MAGIC):
        return stored
    try:
        with igzip.open(io.BytesIO(stored)) as stream:
            content: bytes = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, isal_zlib.error) as error:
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
