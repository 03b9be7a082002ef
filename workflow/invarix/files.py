"""Where invarix's own files are, atomic writes, and content hashes."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

LIBRARY = Path(__file__).resolve().parent
# The wheel carries config/, envs/, resources/ and workflow/ inside the package.
ROOT = LIBRARY / "project" if (LIBRARY / "project").is_dir() else LIBRARY.parents[1]
PARTIAL_FILES = f".partial-{'[0-9a-f]' * 12}-*"
# Called with a finished file and the name that it is about to take. A job guards results so.
before_naming: list[Callable[[Path, Path], None]] = []


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that takes the name `path` only once it is complete."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".partial-{uuid.uuid4().hex[:12]}-{final.name}")
    try:
        yield partial
        for check in before_naming:
            check(partial, final)
        os.replace(partial, final)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def sha256_of(path: str | Path) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
