"""Tell a complete data file from what servers send in its place."""

import shutil
import tarfile
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from invarix.files import atomic_path

GZIP_MAGIC = b"\x1f\x8b"
PACKED = (".gz", ".tgz")
DAMAGE: tuple[Any, ...] = (
    EOFError,
    igzip.BadGzipFile,
    isal_zlib.error,
    tarfile.TarError,
)


class BadContent(Exception):
    """A reply that is not the file asked for. The text completes "<address>: ..."."""


def check_content(path: Path, name: str) -> None:
    with open(path, "rb") as stream:
        start = stream.read(512).lstrip().lower()
    if not start:
        raise BadContent("it is empty")
    if start.startswith(b"<") and (b"html" in start or b"<?xml" in start):
        raise BadContent("it is a web page (an error or a CAPTCHA), not data")
    try:
        if name.endswith(PACKED):
            with igzip.open(path) as unpacked:
                while unpacked.read(1 << 20):
                    pass
        elif name.endswith(".tar"):
            with tarfile.open(path) as archive:
                archive.getmembers()
                if path.stat().st_size < archive.offset + tarfile.BLOCKSIZE:
                    raise EOFError  # cut between two members, which tarfile takes for the end
    except DAMAGE:
        raise BadContent("the archive is cut short or damaged") from None


def undo_transfer_gzip(path: Path, name: str) -> None:
    """Decode a reply marked as gzip-encoded, unless that gzip is the .gz file's own."""
    try:
        with igzip.open(path) as decoded:
            if name.endswith(PACKED) and not decoded.peek(2).startswith(GZIP_MAGIC):
                return
            with atomic_path(path) as partial, open(partial, "wb") as stream:
                shutil.copyfileobj(decoded, stream)
    except DAMAGE:
        raise BadContent("the gzip-encoded reply is cut short or damaged") from None
