"""Where the files that come with invarix are, in a checkout or in an installed wheel.

Atomic writes and content hashes.
"""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that takes the name `path` only once it is complete."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".partial-{uuid.uuid4().hex[:12]}-{final.name}")
    try:
        yield partial
        os.replace(partial, final)
    finally:
        partial.unlink(missing_ok=True)


def sha256_of(path: str | Path) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


LIBRARY = Path(__file__).resolve().parent
# The wheel carries Snakefile, config/, envs/, resources/ and workflow/ inside the package.
ROOT = LIBRARY / "project" if (LIBRARY / "project").is_dir() else LIBRARY.parents[1]
