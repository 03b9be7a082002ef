"""The `invarix` command. Each subcommand imports what it needs, so that all start quickly."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from invarix import __version__
from invarix.errors import InputError, InvarixError, in_plain_words
from invarix.files import ROOT, write_text


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    commands = {command.__name__: command for command in (init, run, inspect, predict, adapt)}
    parser = argparse.ArgumentParser(
        prog="invarix",
        epilog="\n".join(f"  {name:9}{command.__doc__}" for name, command in commands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=commands)
    name = parser.parse_args(words[:1]).command
    own = argparse.ArgumentParser(prog=f"invarix {name}", description=commands[name].__doc__)
    try:
        commands[name](own, words[1:])
    except (InvarixError, OSError, MemoryError) as error:
        print(f"invarix {name}: {in_plain_words(error)}", file=sys.stderr)
        return 1
    return 0


def init(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """Write a commented config to start from."""
    from invarix.jobs.terminal import STARTING_CONFIG

    parser.add_argument("file", nargs="?", type=Path, default=Path(STARTING_CONFIG))
    file = parser.parse_args(words).file
    if file.is_dir():
        file /= STARTING_CONFIG
    if file.exists():
        raise InputError(f"{file} exists already. Edit it, or name another file.")
    write_text(file, (ROOT / "config" / "config.yaml").read_text("utf-8"))
    option = "" if file == Path(STARTING_CONFIG) else f" --configfile {shlex.quote(str(file))}"
    print(f"Wrote {file}. Put your data under `datasets`, then run: invarix run{option}")


def run(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """Run the workflow here. Takes Snakemake's arguments; --verbose shows all its output."""
    from invarix.jobs import terminal

    terminal.run(words)


def inspect(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """List the sample fields of a GEO study, with their values and counts."""
    parser.add_argument("accession", type=str.upper, help="a series (GSE...) or dataset (GDS...)")
    parser.add_argument("--platform", type=str.upper, help="show only this platform (GPL...)")
    parser.add_argument("--mirror", help="a folder or URL laid out as <host>/<path>")
    parser.add_argument("--downloads", type=Path, default="resources/downloads", metavar="FOLDER")
    parser.add_argument("--all", action="store_true", help="show every value, in full")
    given = parser.parse_args(words)
    from invarix.sources.geo import describe_study

    print(describe_study(given.accession, given.platform, given.downloads, given.mirror, given.all))


def predict(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """Classify samples with a saved model."""
    _add_model_and_data(parser)
    parser.add_argument(
        "-o", "--output", type=Path, help="the table to write (default: the screen)"
    )
    given, reading = _parse_with_reading(parser, words)
    from invarix.models.predict import predict_files

    for note in predict_files(given.model, given.data, given.output, reading, given.scale_check):
        print(f"Note: {note}", file=sys.stderr)


def adapt(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """Write a model for one laboratory, from a saved model and some of its samples."""
    _add_model_and_data(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the new model file")
    parser.add_argument(
        "--samples", type=Path, metavar="SHEET", help="a sheet with the labels of some samples"
    )
    parser.add_argument("--label", metavar="COLUMN", help="its column of classes (default: label)")
    parser.add_argument(
        "--all-classes-present",
        action="store_true",
        help="state that every class is among the unlabelled samples, so that they can be used",
    )
    given, reading = _parse_with_reading(parser, words)
    if given.label and not given.samples:
        parser.error("--label names a column of the sheet, so it needs --samples")
    from invarix.models.local_model import adapt_files

    account = adapt_files(
        given.model,
        given.data,
        given.output,
        given.samples,
        given.label or "label",
        given.all_classes_present,
        reading,
        given.scale_check,
    )
    print(*account, sep="\n")


def _add_model_and_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a file from <results>/<dataset>/models/")
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        help="a table, a GEO file, or quantification or CEL files, singly or in a folder",
    )


def _parse_with_reading(
    parser: argparse.ArgumentParser, words: Sequence[str]
) -> tuple[argparse.Namespace, dict[str, Any]]:
    """All arguments, and apart from them those that say how to read the data."""
    add = parser.add_argument_group("reading the data").add_argument
    options = [
        add("--symbols", type=Path, metavar="TABLE", help="each probe's id and gene symbol"),
        add("--measure", help="the column of a quantification file, or tpm"),
        add("--decimal", choices=[".", ","], metavar="MARK", help=". or , in numbers"),
        add("--worksheet", help="the sheet of a workbook"),
        add("--feature-id", metavar="COLUMN", help="the column of gene ids"),
    ]
    add(
        "--no-scale-check",
        dest="scale_check",
        action="store_false",
        help="take the values to be on the model's scale, however they look",
    )
    given = parser.parse_args(words)
    return given, {option.dest: getattr(given, option.dest) for option in options}
