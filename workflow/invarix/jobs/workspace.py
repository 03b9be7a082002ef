"""The results folder: one run at a time, and no writing over what invarix did not write."""

import errno
import fcntl
import glob
import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

from invarix.errors import InputError, InvarixError
from invarix.files import LIBRARY, PARTIAL_FILES, atomic_path, sha256_of, write_text

STATE = Path(".snakemake", "invarix")  # what belongs to the working folder, not to the results
_WILDCARD = re.compile(r"\{(\w+)[^}]*\}")
_FAILURE = b"invarix failure\n"
_CLAIMED: dict[Path, str] = {}  # by this process, with the settings of each
_MEND = "Move or delete it, or set `results:` to another folder."


class Workspace:
    """A result's seal is its hash, kept as it is written. It tells our files from the user's."""

    def __init__(self, results: str | Path) -> None:
        self.results = Path(results)
        self.logs = self.results / "logs"
        self.work = self.results / ".work"  # what the stages hand to one another
        self._seals = self.results / ".seals"
        self._locks = self.results / ".locks"

    def claim(self, settings: str, whole_folder: bool) -> None:
        """Become the only run that writes here, and clear up after a killed one.

        With `whole_folder`, no other run may use the working folder either, so Snakemake's lock
        files can only be those of a dead run.
        """
        if (folder := self.results.resolve()) in _CLAIMED:  # each `use rule` reads a module again
            if _CLAIMED[folder] == settings:
                return
            raise InputError(
                f"Two instances of the module write to {self.results}. "
                "Give each its own `results` or `prefix`."
            )
        _CLAIMED[folder] = settings
        try:
            _lock(self._locks / "run")
            if whole_folder:
                _lock(STATE / "run")
        except BlockingIOError:
            raise InvarixError(
                f"Another run is working in this folder or writing to {self.results}. "
                "Wait for it to end, or stop it, and run the command again."
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            # This file system has no locks, so Snakemake's own lock files have to stay.
        else:
            self._await_orphans()
            if whole_folder:
                shutil.rmtree(STATE.with_name("locks"), ignore_errors=True)
            for partial in filter(Path.is_file, list(self.results.rglob(PARTIAL_FILES))):
                partial.unlink()
        self._discard_foreign_work()

    def enter_job(self) -> None:
        """The next run waits for this process, should Snakemake be killed before it."""
        with suppress(OSError):
            _lock(self._locks / "jobs", fcntl.LOCK_SH)

    def planned(self, patterns: Iterable[str], names: Mapping[str, list[str]]) -> list[Path]:
        """The results that rules with these outputs can write, given each wildcard's `names`."""
        paths: list[str] = []
        for pattern in filter(lambda pattern: self._is_result(Path(pattern)), patterns):
            choices = [
                names.get(part, ["*"]) if at % 2 else [glob.escape(part)]
                for at, part in enumerate(_WILDCARD.split(pattern))
            ]
            for spelled in map("".join, product(*choices)):
                paths += glob.glob(spelled) or [spelled]
        return list(map(Path, paths))

    def require_own(self, outputs: Iterable[Path], unedited: bool) -> None:
        """Stop if any of these files exists and is not ours, or no longer is as we wrote it."""
        for path in outputs:
            if not self._is_result(path) or not os.path.lexists(path):
                continue
            seal = self._seal_of(path)
            if not seal and not self._is_unsealed_result(path):
                raise InputError(
                    f"{path} was not written by invarix, and a run would write over it. {_MEND}"
                )
            if unedited and seal and seal != sha256_of(path):
                raise InputError(
                    f"{path} has been edited, and this run would write over it. {_MEND}"
                )

    def require_apart(self, inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
        written, work = set(map(os.path.realpath, outputs)), self.work.resolve()
        for path in inputs:
            if os.path.realpath(path) in written or path.resolve().is_relative_to(work):
                raise InputError(
                    f"{path} is an input, and a run would write a result over it. "
                    "Move it, or set `results:` to another folder."
                )

    def require_unedited(self, inputs: Iterable[Path]) -> None:
        for path in filter(self._is_result, inputs):
            if (seal := self._seal_of(path)) and seal != sha256_of(path):
                raise InputError(
                    f"{path} has been edited, and other results are made from it. "
                    "Rename or delete it, and run the command again to get the original back."
                )

    def seal(self, finished: Path, path: Path) -> None:
        """Record that `finished` is about to become `path`."""
        if self._is_result(path):
            self.require_own([path], unedited=True)
            write_text(self._seals / path.relative_to(self.results), sha256_of(finished))

    def _is_result(self, path: Path) -> bool:
        hidden = (self.work, self._seals, self.logs, STATE.parent)
        is_inside = path.is_relative_to(self.results)  # of ".", every relative path is
        return is_inside and not any(map(path.is_relative_to, hidden))

    def _seal_of(self, path: Path) -> str | None:
        for seals in (self._seals, self.work / ".seals"):  # version 0.1 kept them in the latter
            if (seal := seals / path.relative_to(self.results)).is_file():
                return seal.read_text()
        return None

    def _is_unsealed_result(self, path: Path) -> bool:
        """Version 0.1 sealed only its tables."""
        if not (self.work / ".seals").is_dir() or not path.is_file():
            return False
        marks = {".html": b"Content-Security-Policy", ".json": b"invarix-model", ".svg": b"<svg"}
        return path.suffix in marks and marks[path.suffix] in path.read_bytes()

    def _await_orphans(self) -> None:
        try:
            descriptor = _lock(self._locks / "jobs")
        except BlockingIOError:
            logging.getLogger("snakemake").warning("Waiting for the jobs of a killed run to end.")
            descriptor = _lock(self._locks / "jobs", fcntl.LOCK_EX)
        os.close(descriptor)

    def _discard_foreign_work(self) -> None:
        """Snakemake takes a file for current if it has no record of how the file was made.

        So work is kept only if this working folder's records were the last to describe it.
        """
        mine, theirs = STATE / "owner", self.work / ".owner"
        if not mine.exists():
            write_text(mine, uuid.uuid4().hex)
        if theirs.exists():
            if theirs.read_text() == mine.read_text():
                return
            for analysis in list(self.work.glob("[!.]*")):
                shutil.rmtree(analysis)
        write_text(theirs, mine.read_text())


def write_failure(path: Path, cause: str) -> None:
    """The note that a tolerant job leaves in place of an output, so that others can go on."""
    with atomic_path(path) as partial:
        partial.write_bytes(_FAILURE + cause.encode())


def failure_of(*paths: Path) -> str | None:
    """The cause in the first of the files that is a failure note, if any is."""
    for path in filter(Path.is_file, paths):
        with open(path, "rb") as stream:
            if stream.read(len(_FAILURE)) == _FAILURE:
                return stream.read().decode()
    return None


def clear_failures(folder: Path) -> None:
    """Snakemake then finds these outputs missing, and tries their jobs again."""
    for path in list(folder.rglob("*")):
        if failure_of(path):
            path.unlink()


@cache
def job_environment(conda: bool) -> dict[str, str]:
    """The variables under which a job finds the library and can cache compiled code."""
    search = [str(LIBRARY.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    if conda:  # its Python must see the library alone, without the packages beside it
        link = STATE / "library" / "invarix"
        if link.resolve() != LIBRARY:
            with atomic_path(link) as partial:
                partial.symlink_to(LIBRARY)
        search = [str(link.parent)]
    variables = {"PYTHONPATH": os.pathsep.join(search)}
    if "NUMBA_CACHE_DIR" not in os.environ and not os.access(LIBRARY, os.W_OK):
        variables["NUMBA_CACHE_DIR"] = str(STATE.resolve() / "numba")
    return variables


def _lock(path: Path, how: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> int:
    """A lock that the system releases however the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
