"""The folders that a run writes to, and its claim on them."""

import errno
import fcntl
import logging
import os
import shutil
import uuid
from pathlib import Path

from invarix.errors import InvarixError
from invarix.files import LIBRARY, atomic_path

_SNAKEMAKE = Path(".snakemake")
_PARTIAL = f".partial-{'[0-9a-f]' * 12}-*"  # exactly as `atomic_path` names them


class Workspace:
    def __init__(self, results: str) -> None:
        self.results = Path(results)
        self.logs = self.results / "logs"
        self.work = self.results / ".work"  # what the stages hand to one another
        self.tallies = self.work / ".failures"
        self.jobs_lock = self.results / ".locks" / "jobs"
        self.state = _SNAKEMAKE / "invarix"

    def claim(self) -> None:
        """Become the only run here, until this process ends, and clear up after a killed one."""
        try:
            _lock(self.state / "run", wait=False)
            _lock(self.jobs_lock.with_name("run"), wait=False)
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
            shutil.rmtree(_SNAKEMAKE / "locks", ignore_errors=True)
            for partial in list(self.results.rglob(_PARTIAL)):
                if partial.is_file():
                    partial.unlink()
        self._discard_foreign_work()

    def library_alone(self) -> Path:
        """A folder that holds only the library, for a Python with its own other packages."""
        link = self.state / "library" / "invarix"
        if link.resolve() != LIBRARY:
            with atomic_path(link) as partial:
                partial.symlink_to(LIBRARY)
        return link.parent

    def _await_orphans(self) -> None:
        try:
            descriptor = _lock(self.jobs_lock, wait=False)
        except BlockingIOError:
            logging.getLogger("snakemake").warning("Waiting for the jobs of a killed run to end.")
            descriptor = _lock(self.jobs_lock, wait=True)
        os.close(descriptor)

    def _discard_foreign_work(self) -> None:
        """Snakemake takes a file for current if it has no record of how the file was made.

        So work is kept only if this working directory's records were the last to describe it.
        """
        mine, theirs = self.state / "owner", self.work / ".owner"
        if not mine.exists():
            _write(mine, uuid.uuid4().hex)
        if theirs.exists():
            if theirs.read_text() == mine.read_text():
                return
            for folder in filter(Path.is_dir, list(self.work.iterdir())):
                shutil.rmtree(folder)
        _write(theirs, mine.read_text())


def _lock(path: Path, wait: bool) -> int:
    """An exclusive lock, which the system releases however the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text)
