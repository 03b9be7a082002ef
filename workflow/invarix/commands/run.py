"""`invarix run`: Snakemake with the installed workflow, in the current folder."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from invarix.files import ROOT

STARTING_CONFIG = "config.yaml"
_PROFILES = ROOT / "workflow" / "profiles"
_SIZING = ("--cores", "-c", "--jobs", "-j", "--executor", "-e")


def main(arguments: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *completed(arguments)])


def completed(arguments: Sequence[str]) -> list[str]:
    """The user's arguments, with the workflow and with defaults for what they leave out."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, prog="invarix run")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", action="append", default=[])
    given, _ = parser.parse_known_args(arguments)

    words = ["--snakefile", str(ROOT / "workflow" / "Snakefile")]
    if not given.configfile and (config := given.directory / STARTING_CONFIG).is_file():
        words = ["--configfile", str(config), *words]
    if not given.profile and not any(word.startswith(_SIZING) for word in arguments):
        words = ["--cores", "all", *words]
    for previous, word in zip(["", *arguments], arguments, strict=False):
        is_ours = previous == "--profile" and word == "slurm" and not Path(word).exists()
        words.append(str(_PROFILES / word) if is_ours else word)
    return words
