"""The one opener for files that may be compressed, and the limits on their size."""

import bz2
import errno
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from invarix.errors import DISK_FULL, InputError

MAX_BYTES = 4 << 30
MAX_EXPANSION = 200  # real tables pack 2 to 50 times
ALWAYS_ALLOWED_BYTES = 128 << 20
ZIP_MAGIC = b"PK\x03\x04"
_USUAL_EXPANSION = 5
_START_BYTES = 4096
_BLOCK_BYTES = 1 << 20
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
# RuntimeError is zipfile's way to say encrypted or unsupported.
_DAMAGE: Any = (
    *(OSError, EOFError, RuntimeError),
    *(zlib.error, isal_zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn what goes wrong with a file or an archive into a message that names it."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"{DISK_FULL} Make room to unpack {path}, in TMPDIR too.") from None
        reason = str(error).partition("\n")[0].rstrip(":")
        raise InputError(
            f"{path}: is damaged or cut short ({reason}). Copy or fetch it again."
        ) from None


@contextmanager
def open_unpacked(path: str | Path, stored: bytes | None = None) -> Iterator[IO[bytes]]:
    """A plain, gzip, bzip2, xz or one-file zip file, whatever its name.

    If its bytes are already at hand as `stored`, `path` only names it in messages.
    """
    with reading(path), open(path, "rb") if stored is None else io.BytesIO(stored) as file:
        start = file.read(8)
        file.seek(0)
        unpack = next((way for magic, way in _UNPACKERS.items() if start.startswith(magic)), None)
        if start.startswith(ZIP_MAGIC):
            yield _only_member(path, file)
        else:
            yield unpack(file) if unpack else file


def read_bytes(path: str | Path, stored: bytes | None = None, limit: int = MAX_BYTES) -> bytes:
    """All that `open_unpacked` gives. A file that swells is measured before it is held."""
    with open_unpacked(path, stored) as stream:
        packed = Path(path).stat().st_size if stored is None else len(stored)
        check_size(path, packed, packed, limit)
        if isinstance(stream, io.BufferedReader | io.BytesIO):
            return stream.read()
        held, size, usual = [], 0, max(ALWAYS_ALLOWED_BYTES, _USUAL_EXPANSION * packed)
        # A gzip ends in its unpacked size. One block of that size spares a copy of the whole.
        stated = int.from_bytes(stored[-4:], "little") if stored else 0
        while block := stream.read(min(max(stated - size, _BLOCK_BYTES), ALWAYS_ALLOWED_BYTES)):
            size += len(block)
            check_size(path, size, packed, limit)
            if size <= usual:
                held.append(block)
    if size <= usual:
        return b"".join(held)
    held.clear()
    with open_unpacked(path, stored) as stream:
        return stream.read(size)


def read_blocks(path: str | Path) -> Iterator[bytes]:
    """The unpacked file piece by piece, up to the limits."""
    with open_unpacked(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            check_size(path, stream.tell(), Path(path).stat().st_size)
            yield block


def read_start(path: str | Path) -> bytes:
    """Enough of a file to tell its format."""
    with open_unpacked(path) as stream:
        return stream.read(_START_BYTES)


def check_size(path: str | Path, unpacked: int, packed: int, limit: int = MAX_BYTES) -> None:
    if unpacked > limit:
        raise InputError(
            f"{path}: holds more than the limit of {limit / (1 << 30):.3g} GiB. Check that it is "
            "the right file, and keep only the samples that you need."
        )
    if unpacked > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{path}: unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it is the right file, unpack it first."
        )


def _only_member(path: str | Path, file: IO[bytes]) -> IO[bytes]:
    """The one file in a zip. A workbook is a zip too, and is left as it is."""
    archive = zipfile.ZipFile(file)
    check_size(path, sum(member.file_size for member in archive.infolist()), file.seek(0, 2))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        file.seek(0)
        return file
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(f"{path}: holds {len(members)} files. Unpack it and name the one to read.")
    if archive.open(members[0]).read(len(ZIP_MAGIC)) == ZIP_MAGIC:
        raise InputError(f"{path}: holds a workbook or another archive. Unpack it first.")
    return archive.open(members[0])


def read_firehose(archive: str | Path) -> bytes:
    """The table inside a Firehose archive."""
    with open_unpacked(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as members:
        for member in members:
            check_size(archive, member.offset_data + member.size, Path(archive).stat().st_size)
            if member.isfile() and member.name.endswith("__data.data.txt"):
                return (members.extractfile(member) or stream).read()
    raise InputError(f"{archive} is not a Firehose archive. Delete it and download it again.")
