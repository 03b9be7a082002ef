"""`python -m invarix.jobs RESULTS MODULE.STAGE --log FILE --name value ...`: run one stage.

Each option is a parameter of the stage's function, and is read as its annotation says.
"""

import gc
import json
import logging
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from invarix.errors import InvarixError, in_plain_words
from invarix.files import before_naming
from invarix.jobs import In, Out
from invarix.jobs.workspace import Workspace, failure_of, write_failure
from invarix.models.registry import ModelSpec
from invarix.progress import signs_of_life
from invarix.spec import DatasetSpec

# What every stage takes. A tolerant job that fails leaves notes as its outputs, and succeeds.
_COMMON = {"log": Path, "threads": int, "tolerant": bool}
logger = logging.getLogger("invarix")


def main(results: str, stage: str, *words: str) -> int:
    _limit_threads(words[words.index("--threads") + 1] if "--threads" in words else "1")
    module, name = stage.split(".")
    function = getattr(import_module(f"invarix.jobs.{module}"), name)
    kinds = get_type_hints(function, include_extras=True) | _COMMON
    arguments = _arguments(words, kinds)
    log, _, tolerant = (arguments.pop(key, None) for key in _COMMON)
    workspace = Workspace(results)
    _start_logging(log, title=log.relative_to(workspace.logs).with_suffix(""))
    workspace.enter_job()
    if "downloads" not in arguments:  # those may lie among the results, and are none
        before_naming.append(workspace.seal)

    inputs, outputs = (_files(arguments, kinds, role) for role in (In, Out))
    cause = (tolerant and failure_of(*inputs)) or _attempt(function, arguments, inputs, workspace)
    if cause and tolerant:
        for path in outputs:
            write_failure(path, cause)
    return 1 if cause and not tolerant else 0


def _arguments(words: tuple[str, ...], kinds: Mapping[str, Any]) -> dict[str, Any]:
    options = {f"--{name.replace('_', '-')}": name for name in kinds}
    given: dict[str, list[str]] = {}
    for word in words:
        if word in options:
            values = given[options[word]] = []
        else:
            values.append(word)
    return {name: _value(kinds[name], values) for name, values in given.items()}


def _value(kind: Any, words: list[str]) -> Any:
    if get_origin(kind) is list:
        return [_value(get_args(kind)[0], [word]) for word in words]
    text = "".join(words)
    if kind is bool:
        return text == "True"
    if kind in (In, Out, Path, str, int, float):
        return Path(text) if kind in (In, Out) else kind(text)
    settings = json.loads(text)
    if kind is DatasetSpec:
        return DatasetSpec(**settings)
    return ModelSpec.of(settings) if kind is ModelSpec else settings


def _files(arguments: Mapping[str, Any], kinds: Mapping[str, Any], role: Any) -> list[Path]:
    single = [value for name, value in arguments.items() if kinds[name] == role]
    lists = (value for name, value in arguments.items() if kinds[name] == list[role])
    return single + [path for paths in lists for path in paths]


def _attempt(
    stage: Callable[..., None], arguments: dict[str, Any], inputs: list[Path], workspace: Workspace
) -> str | None:
    """Run the stage, and return the cause if it fails."""
    try:
        workspace.require_unedited(inputs)
        with signs_of_life():
            stage(**arguments)
    except (InvarixError, OSError, MemoryError) as error:
        logger.error(f"Error: {(cause := in_plain_words(error))}")
    except Exception as error:
        logger.exception(f"Error: {(cause := f'{type(error).__name__}: {error}')}")
    else:
        return None
    return cause


def _limit_threads(threads: str) -> None:
    # More BLAS threads would round sums differently, and results must not depend on --cores.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(NUMBA_NUM_THREADS=threads, OMP_NUM_THREADS=threads)


def _start_logging(log: Path, title: Path) -> None:
    logging.raiseExceptions = False  # on a full disk the terminal still gets the message
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    with suppress(OSError):
        handlers.append(logging.FileHandler(log, "w", encoding="utf-8"))
    logging.basicConfig(format=f"[{title}] %(message)s", handlers=handlers)
    logging.captureWarnings(True)
    logger.setLevel(logging.INFO)


if __name__ == "__main__":
    # A library's objects last as long as the job. Searching them for garbage, as they load and
    # again at exit, would take much of a short job's time.
    gc.set_threshold(100_000)
    status = main(*sys.argv[1:])
    gc.freeze()
    sys.exit(status)
