"""`invarix predict`: classify samples with a saved model."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from invarix.models.predict import predict_files


def main(words: Sequence[str]) -> int:
    given = _parser().parse_args(words)
    reading = {"measure": given.measure, "decimal": given.decimal, "worksheet": given.worksheet}
    for note in predict_files(given.model, given.data, given.output, reading, given.scale_check):
        print(f"Note: {note}", file=sys.stderr)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="invarix predict", description="Classify samples with a saved model."
    )
    parser.add_argument("model", type=Path, help="a file from <results>/<dataset>/models/")
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        help="a table, a GEO file, or quantification or CEL files, singly or in a folder",
    )
    parser.add_argument(
        "-o", "--output", type=Path, help="the table to write (default: the screen)"
    )
    parser.add_argument("--measure", help="the column of a quantification file, or tpm")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=". or , in numbers")
    parser.add_argument("--worksheet", help="the sheet of a workbook")
    parser.add_argument(
        "--no-scale-check",
        dest="scale_check",
        action="store_false",
        help="take the values to be on the model's scale, however they look",
    )
    return parser
