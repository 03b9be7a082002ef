"""Failure notes: what a tolerant job leaves in place of its outputs, so that others can go on."""

from pathlib import Path

from invarix.files import atomic_path

_MARK = b"invarix failure\n"


def write_failure(path: str | Path, cause: str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(_MARK + cause.encode())


def failure_of(*paths: str | Path) -> str | None:
    """The cause in the first of the files that is a failure note, if any is."""
    for path in paths:
        with open(path, "rb") as stream:
            if stream.read(len(_MARK)) == _MARK:
                return stream.read().decode()
    return None
