"""`invarix init`: write a commented config to start from."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from invarix.commands.run import STARTING_CONFIG
from invarix.errors import InputError
from invarix.files import ROOT, atomic_path


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="invarix init", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(STARTING_CONFIG))
    file = parser.parse_args(arguments).file
    if file.is_dir():
        file /= STARTING_CONFIG
    if file.exists():
        raise InputError(f"{file} exists already. Edit it, or name another file.")
    with atomic_path(file) as partial:
        partial.write_bytes((ROOT / "config" / "config.yaml").read_bytes())
    option = "" if file == Path(STARTING_CONFIG) else f" --configfile {shlex.quote(str(file))}"
    print(f"Wrote {file}. Put your data under `datasets`, then run: invarix run{option}")
    return 0
