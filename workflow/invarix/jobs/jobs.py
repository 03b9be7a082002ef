"""A rule's job: the command that runs a stage, and the fingerprint that decides on a rerun."""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from invarix.files import LIBRARY
from invarix.jobs.fingerprints import Fingerprints, digest
from invarix.jobs.workspace import Workspace

Value = TypeVar("Value")
PerJob: TypeAlias = Value | Callable[[Any], Value]  # the value, or a function of the wildcards


def _for_job(value: PerJob[Value], wildcards: Any) -> Value:
    return value(wildcards) if callable(value) else value


class Jobs:
    def __init__(self, workspace: Workspace, conda: bool) -> None:
        self._workspace = workspace
        self._conda = conda
        self._started = time.time()
        self.fingerprints = Fingerprints(workspace.state / "fingerprints.json")
        self._code = cache(self.fingerprints.of_code)
        self._failures = {path.name: path.stat().st_size for path in workspace.tallies.glob("*")}

    def stage(
        self,
        name: str,
        settings: PerJob[Mapping[str, Any]] | None = None,
        *,
        untracked: PerJob[Mapping[str, Any]] | None = None,
        files: PerJob[Iterable[Path]] = (),
        modules: PerJob[Sequence[str]] = (),
        skip: PerJob[Sequence[str]] = (),
        tolerant: PerJob[bool] = False,
    ) -> dict[str, Callable[..., str]]:
        """The `params` of a rule whose shell command is `{params.command} {log:q}`.

        The job calls `invarix.stages.<name>.run` with the rule's named inputs and outputs,
        `settings` and `untracked`. It reruns when `settings`, the content of `files`, or the
        code changes: the stage, `modules`, and what they import except through `skip`.
        A `tolerant` job that fails leaves failure notes as its outputs and is retried next time.
        """

        def tally(wildcards: Any) -> str | None:
            return digest([name, *wildcards]) if _for_job(tolerant, wildcards) else None

        def fingerprint(wildcards: Any) -> str:
            used = (f"invarix.stages.{name}", *_for_job(modules, wildcards))
            parts: dict[str, Any] = {
                "code": self._code(used, tuple(_for_job(skip, wildcards))),
                "settings": _for_job(settings or {}, wildcards),
            }
            if paths := list(_for_job(files, wildcards)):
                parts["files"] = self.fingerprints.of_inputs(paths)
            if self._failures and (failures := self._failures.get(tally(wildcards) or "")):
                parts["failures"] = failures
            return json.dumps(parts, sort_keys=True)

        # Snakemake never compares a param that is derived from input or output,
        # so the paths in the command cause no rerun when the folder moves.
        def command(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            tally_name = tally(wildcards)
            job = {
                "title": " ".join([name, *wildcards]),
                "input": _named(input),
                "output": _named(output),
                "settings": {
                    **_for_job(settings or {}, wildcards),
                    **_for_job(untracked or {}, wildcards),
                },
                "folders": [str(self._workspace.results), str(self._workspace.work)],
                "lock": str(self._workspace.jobs_lock),
                "tally": tally_name and str(self._workspace.tallies / tally_name),
            }
            # Standard input has no limit on its length, as an argument has.
            text = shlex.quote(json.dumps(job, sort_keys=True))
            return f"printf %s {text} | NUMBA_NUM_THREADS={threads} {self._python()} {name}"

        return {"fingerprint": fingerprint, "command": command}

    def causes(self) -> list[str]:
        """The errors that this run's jobs have logged, wherever they ran."""
        logs = sorted(self._workspace.logs.rglob("*.log"))
        texts = [log.read_text("utf-8") for log in logs if log.stat().st_mtime >= self._started]
        return [
            text[text.rfind("\n", 0, at) + 1 :]
            for text in texts
            if (at := text.find("] Error: ")) > 0
        ]

    @cache  # noqa: B019 (there is one instance, and it lasts as long as the process)
    def _python(self) -> str:
        # More BLAS threads would round sums differently, and results must not depend on --cores.
        variables = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
        )
        search = [str(self._workspace.library_alone() if self._conda else LIBRARY.parent)]
        if not self._conda and (inherited := os.environ.get("PYTHONPATH")):
            search.append(inherited)
        variables["PYTHONPATH"] = os.pathsep.join(search)
        if "NUMBA_CACHE_DIR" not in os.environ and not os.access(LIBRARY, os.W_OK):
            variables["NUMBA_CACHE_DIR"] = str(self._workspace.state.resolve() / "numba")
        words = [f"{key}={shlex.quote(value)}" for key, value in variables.items()]
        python = "python" if self._conda else shlex.quote(sys.executable)
        return " ".join([*words, python, "-P -m invarix.stages"])


def _named(files: Any) -> dict[str, str | list[str]]:
    return {
        name: str(paths) if isinstance(paths, str) else [str(path) for path in paths]
        for name, paths in files.items()
    }
