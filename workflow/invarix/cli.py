"""The `invarix` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from invarix import __version__
from invarix.errors import InvarixError

COMMANDS = {
    "init": "write a commented starting config",
    "run": "run the workflow here; takes Snakemake's arguments",
    "inspect": "list the sample fields of a GEO series",
    "predict": "classify samples with a saved model",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="invarix",
        epilog="\n".join(f"  {name:9}{purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS)
    command = parser.parse_args(words[:1]).command
    try:
        return int(import_module(f"invarix.commands.{command}").main(words[1:]))
    except (InvarixError, OSError) as error:
        print(f"invarix {command}: {error}", file=sys.stderr)
        return 1
