"""`invarix run`: Snakemake with the installed workflow, shown as progress and then the answer."""

import argparse
import errno
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from invarix.errors import DISK_FULL, InvarixError, in_plain_words
from invarix.files import ROOT
from invarix.jobs.config import check_readable
from invarix.jobs.workspace import Workspace

STARTING_CONFIG = "config.yaml"
WRITES_TO = "invarix writes to: "  # how the workflow names its results folder
_PROFILES = ROOT / "workflow" / "profiles"
_SIZING = ("--cores", "-c", "--jobs", "-j", "--executor", "-e")
_STEPS = re.compile(r"(\d+) of (\d+) steps \(\S+\) done|total +(\d+)")
_OF_A_JOB = re.compile(r"\[(\w+/[^\]]+)\] (.*)")
_FAILED_LOGS = re.compile(r"^ *log: (.+) \(check log file", re.MULTILINE)
_PREAMBLE = re.compile(r"Using .*profile|Assuming unrestricted|host: |Building DAG")
_ERROR = re.compile(r"\] (Error: .*?)(?:\nTraceback|\Z)", re.DOTALL)
_SILENT = "A job was stopped from outside, perhaps for lack of memory or time."
_PLAIN_STEPS = 10  # lines of progress where there is no terminal
_MOST_CAUSES, _LAST_LINES = 5, 12


def run(arguments: Sequence[str]) -> None:
    verbose = "--verbose" in arguments
    words = completed([word for word in arguments if word != "--verbose"])
    given = _known(words)
    for config in given.configfile or []:
        check_readable(Path(config))
    (given.directory / ".snakemake").mkdir(parents=True, exist_ok=True)
    (given.directory / ".snakemake").touch()  # Snakemake would meet a read-only folder ungracefully

    command = [sys.executable, "-P", "-m", "snakemake", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stderr
        signal.signal(signal.SIGINT, lambda *_: None)  # the terminal sends it to Snakemake too
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        lines = _follow(process.stderr, verbose)
    if process.returncode:
        raise InvarixError(_failure("\n".join(lines), given.directory))
    _conclude(lines, given.directory, verbose, is_whole=not _names_a_part(arguments))


def completed(arguments: Sequence[str]) -> list[str]:
    """The user's arguments, with the workflow and with defaults for what they leave out."""
    given = _known(arguments)
    words = ["--snakefile", str(ROOT / "workflow" / "Snakefile")]
    if not given.configfile and (config := given.directory / STARTING_CONFIG).is_file():
        words = ["--configfile", str(config), *words]
    if not given.profile and not any(word.startswith(_SIZING) for word in arguments):
        words = ["--cores", "all", *words]
    for previous, word in zip(["", *arguments], arguments, strict=False):
        is_ours = previous == "--profile" and word == "slurm" and not Path(word).exists()
        words.append(str(_PROFILES / word) if is_ours else word)
    return words


def causes(output: str, folder: Path) -> list[str]:
    """Why the jobs failed that Snakemake's `output` names, each with the path of its log."""
    named = [path for paths in _FAILED_LOGS.findall(output) for path in paths.split(", ")]
    logs = [folder / path for path in dict.fromkeys(named)]
    said = {log: log.read_text("utf-8", "replace") if log.is_file() else "" for log in logs}
    errors = {log: found[1] for log, text in said.items() if (found := _ERROR.search(text))}
    if not errors:  # another program's job, or one that was killed
        errors = {log: "\n".join(text.splitlines()[-3:]) or _SILENT for log, text in said.items()}
    return [f"{error.strip()}\n  Log: {log}" for log, error in errors.items()]


def _known(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, prog="invarix run")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", action="append", default=[])
    return parser.parse_known_args(arguments)[0]


def _names_a_part(arguments: Sequence[str]) -> bool:
    """Whether a word may be a target short of the report: one that follows no option."""
    for previous, word in zip(["", *arguments], arguments, strict=False):
        is_target = not word.startswith("-") and not previous.startswith("-") and "=" not in word
        if word in ("--until", "-U", "--omit-from", "-O") or (is_target and word != "all"):
            return True
    return False


def _follow(output: Iterable[str], verbose: bool) -> list[str]:
    """Show progress while Snakemake runs, and return all that it said."""
    lines: list[str] = []
    shape = "{l_bar}{bar:20}| {n_fmt}/{total_fmt} jobs, {elapsed}{postfix}"
    bar, shown = None, 0
    for line in map(str.rstrip, output):
        lines.append(line)
        of_a_job = _OF_A_JOB.match(line)
        message = of_a_job[2] if of_a_job else line
        if verbose or message.startswith(("Warning: ", "Waiting for the jobs")):
            tqdm.write(line, file=sys.stderr)
        elif steps := _STEPS.fullmatch(line):
            done, total = int(steps[1] or 0), int(steps[2] or steps[3])
            if sys.stderr.isatty():
                bar = tqdm(total=total, bar_format=shape, leave=False) if bar is None else bar
                bar.set_postfix_str("", refresh=False)
                bar.update(done - bar.n)
            elif not done or done * _PLAIN_STEPS // total > shown:
                shown = done * _PLAIN_STEPS // total
                print(f"{done} of {total} jobs done", file=sys.stderr, flush=True)
        elif bar is not None and of_a_job and re.search(r"\d+ s( left)?$|%", message):
            bar.set_postfix_str(line)  # a long job's sign of life
    if bar is not None:
        bar.close()
    return lines


def _conclude(lines: list[str], folder: Path, verbose: bool, is_whole: bool) -> None:
    is_idle = any(line.startswith("Nothing to be done") for line in lines)
    named = [line.removeprefix(WRITES_TO) for line in lines if line.startswith(WRITES_TO)]
    if not named or not (is_idle or any(map(_STEPS.fullmatch, lines))):
        # No run, but one of Snakemake's other services, such as --summary or --report.
        for line in [] if verbose else _without_preamble(lines):
            print(line, file=sys.stderr)
        return
    workspace = Workspace(folder / named[0])
    answers = workspace.work / "main" / "answers.txt"
    if is_idle:
        print("Nothing to be done: all results are up to date.")
    if any("(Rule: report_page)" in line for line in lines) or (is_whole and answers.exists()):
        print(f"\n{_printable(answers.read_text('utf-8'))}\n")
        print(f"Report: {workspace.results / 'report.html'}")
    else:
        print(f"Results: {workspace.results}")


def _failure(output: str, folder: Path) -> str:
    if re.search(f"No space left on device|Disk quota exceeded|{DISK_FULL}", output):
        return in_plain_words(OSError(errno.ENOSPC, ""))
    if not (found := causes(output, folder)):
        return "\n".join(_without_preamble(output.splitlines())[-_LAST_LINES:])
    more = len(found) - _MOST_CAUSES
    rest = [f"{more} more jobs failed; --verbose shows them."] if more > 0 else []
    return _printable("\n".join(["a job failed.", *found[:_MOST_CAUSES], *rest]))


def _without_preamble(lines: list[str]) -> list[str]:
    return [line for line in lines if line and not _PREAMBLE.match(line) and WRITES_TO not in line]


def _printable(text: str) -> str:
    """Users' names and labels must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
