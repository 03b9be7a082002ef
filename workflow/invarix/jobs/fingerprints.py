"""Content hashes of input files and of library code, remembered between runs."""

import ast
import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from invarix.files import LIBRARY, atomic_path, sha256_of

_CLOCK_TICK = 2.0  # seconds within which a file system may give two writes the same time


def digest(value: Any) -> str:
    """A short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Fingerprints:
    """A file is read again only if its size, inode or either of its times has changed."""

    def __init__(self, memory: Path) -> None:
        self._memory = memory.absolute()  # Snakemake has left the folder by the time of `save`
        self._known: dict[str, Any] = {}
        self._learned = False
        self._modules: dict[str, tuple[list[str], list[str]] | None] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(memory.read_bytes())

    def save(self) -> None:
        if self._learned:
            with suppress(OSError), atomic_path(self._memory) as partial:
                partial.write_text(json.dumps(self._known))

    def of_inputs(self, paths: Iterable[Path]) -> str:
        """The names and contents of files and folders, wherever they lie."""
        return digest([self._content(path) for path in paths])

    def of_code(self, modules: Iterable[str], skip: Collection[str] = ()) -> str:
        """The modules and all of the library that they import, except through `skip`."""
        hashes: dict[str, list[str]] = {}
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            if name not in hashes and name not in skip and (facts := self._module(name)):
                hashes[name], imports = facts
                waiting += imports
        return digest(hashes)

    def _content(self, path: Path) -> Any:
        try:
            if not path.is_dir():
                return path.name, self._recall(path, sha256_of)
            return [self._content(p) for p in _visible(path)], path.name
        except OSError:
            return None  # the job that needs the file says what is wrong with it

    def _module(self, name: str) -> tuple[list[str], list[str]] | None:
        if name not in self._modules:
            self._modules[name] = None
            source = LIBRARY.joinpath(*name.split(".")[1:]).with_suffix(".py")
            if name == "invarix.__version__":
                source = LIBRARY / "__init__.py"
            if source.is_file():
                assets = _assets(source.parent) if source.parent != LIBRARY else ()
                hashes = [self._recall(path, sha256_of) for path in (source, *assets)]
                self._modules[name] = hashes, self._recall(source, _imports)
        return self._modules[name]

    def _recall(self, path: Path, learn: Callable[[Path], Any]) -> Any:
        status = path.stat()
        # Unlike the modification time, the change time cannot be set back.
        stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
        key = f"{learn.__name__}:{path}"
        if key in self._known and self._known[key][0] == stamp:
            return self._known[key][1]
        settled = time.time() - status.st_ctime > _CLOCK_TICK
        fact = learn(path)
        if settled:
            self._known[key] = stamp, fact
            self._learned = True
        return fact


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _assets(package: Path) -> Iterator[Path]:
    """A package's files other than code, such as style sheets."""
    for path in _visible(package):
        if path.suffix not in (".py", "") and not path.name.endswith("~"):
            yield path
        elif not path.suffix and path.is_dir() and not (path / "__init__.py").exists():
            yield from _assets(path)


def _imports(source: Path) -> list[str]:
    """Every library name that a module imports when it runs, within functions too."""
    names: list[str] = []
    waiting: list[ast.AST] = [ast.parse(source.read_bytes(), source)]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                waiting += node.orelse
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(module)):
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case _:
                waiting += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
    return sorted({name for name in names if name.startswith("invarix.")})
