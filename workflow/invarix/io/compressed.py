"""A file's content, unpacked within the size limits."""

import bz2
import io
import lzma
import unicodedata
import zipfile
import zlib
from codecs import BOM_UTF8
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from invarix.errors import InputError

MAX_BYTES = 4 << 30
MAX_EXPANSION = 200  # real tables pack 2 to 50 times
ALWAYS_ALLOWED_BYTES = 128 << 20
ZIP_MAGIC = b"PK\x03\x04"
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
# RuntimeError is zipfile's way to say encrypted or unsupported.
_DAMAGE: Any = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


def read_bytes(path: str | Path) -> bytes:
    """The content of a plain, gzip, bzip2, xz or one-file zip file, whatever its name."""
    try:
        with open(path, "rb", buffering=0) as stream:
            size, start = Path(path).stat().st_size, stream.read(8)
            stream.seek(0)
            check_size(path, size, size)
            for magic, unpack in _UNPACKERS.items():
                if start.startswith(magic):
                    return _unpacked(path, unpack(stream), size)
            content = stream.read()
        return _unzipped(path, content) if content.startswith(ZIP_MAGIC) else content
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be unpacked ({error}). Copy or pack it again.") from None


def check_size(path: str | Path, unpacked: int, packed: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(
            f"{path}: holds more than the limit of {MAX_BYTES >> 30} GiB. "
            "Keep only the samples that you need, or save it as Parquet."
        )
    if unpacked > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{path}: unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it is a real table, unpack it first."
        )


def as_utf8(path: str | Path, content: bytes) -> bytes:
    """Text in UTF-8, from any of the encodings that spreadsheets save."""
    content = content.removeprefix(BOM_UTF8)
    if not content.isascii():
        from bs4 import UnicodeDammit

        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        # One spelling for each accented letter, so that ids from two programs match.
        content = unicodedata.normalize("NFC", text).encode() if text else b"\0"
    if b"\0" in content:
        raise InputError(f"{path}: is not a table. Save it as CSV (UTF-8), TSV, xlsx or Parquet.")
    return content


def _unpacked(path: str | Path, stream: IO[bytes], packed: int) -> bytes:
    content = io.BytesIO()
    with stream:
        while block := stream.read(1 << 22):
            content.write(block)
            check_size(path, content.tell(), packed)
    return content.getvalue()


def _unzipped(path: str | Path, content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), len(content))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return content  # a workbook
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise InputError(f"{path}: holds {len(members)} files. Unpack it and name the table.")
        unzipped = _unpacked(path, archive.open(members[0]), len(content))
    if unzipped.startswith(ZIP_MAGIC):
        raise InputError(f"{path}: holds a workbook or another archive. Unpack it first.")
    return unzipped
