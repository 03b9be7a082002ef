"""Content hashes of input files and of library code, remembered between runs."""

import ast
import atexit
import hashlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from invarix.files import LIBRARY, sha256_of, write_text

Imports: TypeAlias = dict[str, list[str]]  # by public function; all others are under ""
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
        self._modules: dict[str, tuple[list[str], Imports]] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(memory.read_bytes())

    def save(self) -> None:
        if self._learned:
            with suppress(OSError):
                write_text(self._memory, json.dumps(self._known))

    def of_inputs(self, paths: Iterable[Path]) -> str:
        """The names and contents of files and folders, wherever they lie."""
        return digest([self._content(path) for path in paths])

    def of_stage(self, stage: str, modules: Iterable[str] = ()) -> str:
        """A stage such as `prepare.split`, more `modules`, and all the library that they import."""
        module, function = f"invarix.jobs.{stage}".rsplit(".", 1)
        own, imports = self._module(module)
        hashes = {module: own}
        waiting = [*modules, *imports[""], *imports[function]]
        while waiting:
            if (name := waiting.pop()) not in hashes:
                hashes[name], imports = self._module(name)
                waiting += chain(*imports.values())
        return digest({name: own for name, own in hashes.items() if own})

    def _content(self, path: Path) -> Any:
        try:
            if not path.is_dir():
                return path.name, self._recall(path, sha256_of)
            return [self._content(p) for p in _visible(path)], path.name
        except OSError:
            return None  # the job that needs the file says what is wrong with it

    def _module(self, name: str) -> tuple[list[str], Imports]:
        """Its hashes and its imports. A name that is no module has neither."""
        if name not in self._modules:
            self._modules[name] = [], {}
            source = LIBRARY.joinpath(*name.split(".")[1:]).with_suffix(".py")
            if name == "invarix.__version__":
                source = LIBRARY / "__init__.py"
            if source.is_file():
                assets = _assets(source.parent) if source.parent != LIBRARY else ()
                hashes = [self._recall(path, sha256_of) for path in (source, *assets)]
                self._modules[name] = hashes, self._recall(source, _imports_by_function)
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


@cache
def fingerprints(memory: Path) -> Fingerprints:
    """One for all instances of the workflow, saved as the process ends."""
    shared = Fingerprints(memory)
    atexit.register(shared.save)
    return shared


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _assets(package: Path) -> Iterator[Path]:
    """A package's files other than code, such as style sheets."""
    for path in _visible(package):
        if path.suffix not in (".py", "") and not path.name.endswith("~"):
            yield path
        elif not path.suffix and path.is_dir() and not (path / "__init__.py").exists():
            yield from _assets(path)


def _imports_by_function(source: Path) -> Imports:
    imports: Imports = {"": []}
    for node in ast.parse(source.read_bytes(), source).body:
        name = node.name if isinstance(node, ast.FunctionDef) else "_"
        imports.setdefault("" if name.startswith("_") else name, []).extend(_imports(node))
    return imports


def _imports(statement: ast.AST) -> list[str]:
    """Every library name that a statement imports when it runs."""
    names: list[str] = []
    waiting = [statement]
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
