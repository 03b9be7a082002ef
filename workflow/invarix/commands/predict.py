"""`invarix predict`: classify samples with a saved model."""

import argparse
import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.io.expression import listed
from invarix.models.model_file import read_model
from invarix.models.new_samples import read_samples
from invarix.models.portable import PortableModel
from invarix.models.predict import predict, prediction_table
from invarix.tsv import write_rows, write_tsv

_READING = ("measure", "decimal", "worksheet")
_OWN_HEADER = b"sample\tpredicted\tscore\t"


def main(words: Sequence[str]) -> int:
    arguments = _parser().parse_args(words)
    model = read_model(arguments.model)
    output = arguments.output
    if output:
        _check_output(output, [arguments.model, *arguments.data], model)
    options = {key: value for key in _READING if (value := getattr(arguments, key))}
    predictions = [
        predict(model, read_samples(path, model, options), str(path), arguments.scale_check)
        for path in arguments.data
    ]
    counts = Counter(sample for part in predictions for sample in part.samples)
    if repeated := [sample for sample, count in counts.items() if count > 1]:
        raise InputError(f"The sample {listed(repeated)} is given twice. Rename or remove one.")
    for note in dict.fromkeys(note for part in predictions for note in part.notes):
        print(f"Note: {note}", file=sys.stderr)

    columns, rows = prediction_table(model, predictions)
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as in a file, whatever the locale
        with suppress(BrokenPipeError):  # as when the reader is `head`
            write_rows(sys.stdout, columns, rows)
    elif output.exists() and not output.is_file():  # a pipe or a device cannot be replaced
        with open(output, "w", encoding="utf-8", newline="") as stream:
            write_rows(stream, columns, rows)
    else:
        write_tsv(output.resolve(), columns, rows)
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


def _check_output(output: Path, inputs: Sequence[Path], model: PortableModel) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file after -o, such as predictions.tsv.")
    if not output.is_file():
        return
    with open(output, "rb") as stream:
        if stream.read(len(_OWN_HEADER)) == _OWN_HEADER:
            return
    inside = (
        Path(parent, name)
        for folder in inputs
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    )
    is_input = any(path.exists() and output.samefile(path) for path in (*inputs, *inside))
    if is_input or sha256_of(output) in dict(model.provenance.get("inputs", {})).values():
        raise InputError(
            f"{output} is an input, of this command or of the model's training, and would be "
            "overwritten. Name another file after -o."
        )
