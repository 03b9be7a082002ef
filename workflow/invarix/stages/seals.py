"""Hashes of the result tables, so that one edited by hand never passes into a report."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from invarix.errors import InputError
from invarix.files import atomic_path, sha256_of


class Seals:
    def __init__(self, results: str, work: str) -> None:
        self._results, self._work = Path(results), Path(work)

    def record(self, outputs: Iterable[str]) -> None:
        for table, seal in self._of(outputs):
            with atomic_path(seal) as partial:
                partial.write_text(sha256_of(table))

    def check(self, inputs: Iterable[str]) -> None:
        for table, seal in self._of(inputs):
            if seal.exists() and seal.read_text() != sha256_of(table):
                raise InputError(
                    f"{table} has been edited, and other results are made from it. "
                    "Rename or delete it, and run the command again to get the original back."
                )

    def _of(self, paths: Iterable[str]) -> Iterator[tuple[Path, Path]]:
        for table in map(Path, paths):
            if table.suffix == ".tsv" and not table.is_relative_to(self._work):
                yield table, self._work / ".seals" / table.relative_to(self._results)
