"""The table inside a Firehose archive: two header rows, and one or more columns per barcode."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isal import igzip

from invarix.errors import InputError

LARGEST_TABLE = 4 << 30
_ENDING = "__data.data.txt"


def is_firehose(path: Path) -> bool:
    return path.name.startswith("gdac.broadinstitute.org_") and path.name.endswith(".tar.gz")


@contextmanager
def unpacked_table(archive: Path) -> Iterator[Path]:
    """A temporary copy of the table. No name or link in the archive decides where it goes."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, archive.name.removesuffix(".tar.gz") + ".txt")
        try:
            with igzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as members:
                member = next((m for m in members if m.isfile() and m.name.endswith(_ENDING)), None)
                if member is None:
                    raise tarfile.ReadError(f"it holds no *{_ENDING}")
                if member.size > LARGEST_TABLE:
                    raise tarfile.ReadError(f"its table is over {LARGEST_TABLE >> 30} GB")
                with open(table, "wb") as copy:
                    shutil.copyfileobj(members.extractfile(member) or stream, copy, 1 << 20)
        except tarfile.TarError as error:
            raise InputError(
                f"{archive} is not a Firehose archive: {error}. Delete it and download it again."
            ) from None
        yield table
