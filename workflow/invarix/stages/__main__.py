"""`python -m invarix.stages STAGE LOG`: call the stage's `run` with the JSON job on stdin."""

import fcntl
import gc
import json
import logging
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from invarix.errors import InvarixError
from invarix.failures import failure_of, write_failure
from invarix.progress import signs_of_life
from invarix.stages.seals import Seals

logger = logging.getLogger("invarix")


def main(stage: str, log: str, job: dict[str, Any]) -> int:
    with ExitStack() as held:
        with suppress(OSError):  # the next run waits on this lock if ours is killed
            fcntl.flock(held.enter_context(open(job["lock"], "rb")), fcntl.LOCK_SH)
        _start_logging(job["title"], log)
        # A tolerant job has a tally of its failures, whose growth makes the next run retry it.
        tally = job["tally"]
        cause = (tally and failure_of(*_paths(job["input"]))) or _attempt(stage, job)
        if cause and tally:
            for path in _paths(job["output"]):
                write_failure(path, cause)
            Path(tally).parent.mkdir(exist_ok=True)
            with open(tally, "a") as stream:
                stream.write("\n")
        return 1 if cause and not tally else 0


def _attempt(stage: str, job: dict[str, Any]) -> str | None:
    """Run the stage, and return the cause if it fails."""
    seals = Seals(*job["folders"])
    try:
        seals.check(_paths(job["input"]))
        run = import_module(f"invarix.stages.{stage}").run
        with signs_of_life():
            run(**job["input"], **job["output"], **job["settings"])
        seals.record(_paths(job["output"]))
    except (InvarixError, OSError) as error:
        logger.error(f"Error: {error}")
        return str(error)
    except Exception as error:
        logger.exception(f"Error: {type(error).__name__}: {error}")
        return f"{type(error).__name__}: {error}"
    return None


def _paths(files: dict[str, str | list[str]]) -> list[str]:
    return [p for paths in files.values() for p in ([paths] if isinstance(paths, str) else paths)]


def _start_logging(title: str, log: str) -> None:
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
    status = main(sys.argv[1], sys.argv[2], json.load(sys.stdin))
    gc.freeze()
    sys.exit(status)
