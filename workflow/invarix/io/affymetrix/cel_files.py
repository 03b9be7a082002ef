"""Finding CEL files in folders and archives. Members are read in memory, never unpacked by name."""

import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import IO, Self, TypeAlias

from invarix.errors import InputError
from invarix.io.affymetrix.packed import check_size, read_stored
from invarix.io.compressed import reading

CelPaths: TypeAlias = str | Path | Iterable[str | Path]

MAX_UNPACKED_BYTES = 200 << 30
_CEL_ENDING = re.compile(r"\.cel(\.gz)?$", re.IGNORECASE)
_ARCHIVE_ENDING = re.compile(r"\.(tar(\.gz|\.bz2|\.xz)?|tgz|zip)$", re.IGNORECASE)


@dataclass(frozen=True)
class CelFile:
    name: str
    where: str  # for messages: the path, or the archive and its member
    read: Callable[[], bytes]  # the bytes as stored; safe to call from any thread

    @classmethod
    def on_disk(cls, path: Path) -> Self:
        return cls(path.name, str(path), partial(read_stored, path))


def sample_name(file_name: str) -> str:
    """The file's name without .CEL or .CEL.gz."""
    return _CEL_ENDING.sub("", file_name)


def check_distinct_names(files: list[CelFile]) -> None:
    seen: dict[str, CelFile] = {}
    for file in files:
        if (other := seen.setdefault(sample_name(file.name), file)) is not file:
            raise InputError(
                f"{other.where} and {file.where} give the same sample name. Rename or remove one."
            )


def holds_cel_files(path: str | Path) -> bool:
    """Whether `path` is named as a CEL file, or is a folder or archive with one inside."""
    path = Path(path)
    if path.is_dir():
        return bool(_paths_in_folder(path))
    if path.is_file() and _ARCHIVE_ENDING.search(path.name):
        with ExitStack() as stack:
            return bool(_in_archive(path, stack))
    return _is_cel_name(path.name)


@contextmanager
def open_cel_files(paths: CelPaths) -> Iterator[list[CelFile]]:
    """Files in the order given; a folder or archive stands for its CEL files, sorted by name."""
    with ExitStack() as stack:
        files = []
        for path in [paths] if isinstance(paths, str | Path) else paths:
            files += _files_at(Path(path), stack)
        if not files:
            raise InputError("No CEL files were given. Name at least one file, folder or archive.")
        yield files


def _files_at(path: Path, stack: ExitStack) -> list[CelFile]:
    if path.is_dir():
        files = [CelFile.on_disk(inside) for inside in _paths_in_folder(path)]
    elif not path.is_file():
        raise InputError(f"{path}: no such file or folder. Check the path to the CEL files.")
    elif _ARCHIVE_ENDING.search(path.name):
        files = _in_archive(path, stack)
    else:
        files = [CelFile.on_disk(path)]
    if not files:
        raise InputError(
            f"{path}: holds no file named *.CEL or *.CEL.gz. "
            "Name the folder, tar or zip file that holds the arrays."
        )
    return sorted(files, key=lambda file: (file.name, file.where))


def _is_cel_name(name: str) -> bool:
    # macOS leaves a hidden ._NAME.CEL beside each file that it copies or archives.
    return bool(_CEL_ENDING.search(name)) and not name.startswith(".")


def _paths_in_folder(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if _is_cel_name(path.name) and not path.is_dir()]


def _in_archive(path: Path, stack: ExitStack) -> list[CelFile]:
    list_members = _zip_members if path.suffix.lower() == ".zip" else _tar_members
    with reading(path):
        return [
            CelFile(PurePosixPath(member).name, f"{path} ({member})", read)
            for member, read in list_members(path, stack)
        ]


def _is_cel_member(path: Path, member: str, size: int) -> bool:
    wanted = _is_cel_name(PurePosixPath(member).name)
    if wanted:
        check_size(size, f"{path} ({member})")
    return wanted


def _zip_members(path: Path, stack: ExitStack) -> Iterator[tuple[str, Callable[[], bytes]]]:
    archive = stack.enter_context(zipfile.ZipFile(path))
    one_reader = Lock()

    def read(member: zipfile.ZipInfo) -> bytes:
        with one_reader, reading(path):
            return archive.read(member)

    for member in archive.infolist():
        if not member.is_dir() and _is_cel_member(path, member.filename, member.file_size):
            yield member.filename, partial(read, member)


def _tar_members(path: Path, stack: ExitStack) -> Iterator[tuple[str, Callable[[], bytes]]]:
    stored = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    archive = stack.enter_context(tarfile.open(fileobj=stored))  # noqa: SIM115
    # A compressed tar can only be read from its start, so its arrays go to one unnamed file.
    source: IO[bytes] = stored
    if archive.fileobj is not stored:
        source = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    for member in archive:
        if not (member.isfile() and _is_cel_member(path, member.name, member.size)):
            continue
        start = member.offset_data
        if source is not stored and (content := archive.extractfile(member)):
            start = source.tell()
            if start + member.size > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. "
                    "Unpack it yourself and name the folder."
                )
            shutil.copyfileobj(content, source)
            source.flush()
        yield member.name, partial(os.pread, source.fileno(), member.size, start)
    if source is not stored:
        archive.fileobj.read(1 << 24)  # past the padding, to where the checksum is compared
