"""Classify new samples with a saved model, each from its own values alone."""

import io
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.models.calibration import probabilities
from invarix.models.model_file import read_model
from invarix.models.portable import PortableModel, call_columns, call_rows, probes_of
from invarix.preprocess.genes import merge_probes, positions_of, probes_by_gene
from invarix.preprocess.scale import FEATURES_TO_JUDGE_A_SAMPLE, check_samples, check_signature
from invarix.sources.new_samples import read_samples
from invarix.tsv import write_rows, write_tsv

_LEAST_NORMALISED = 0.95  # of the genes that training normalised over
_OWN_HEADER = b"sample\tpredicted\tscore\t"


@dataclass(frozen=True)
class Prediction:
    samples: list[str]
    scores: Floats
    filled: Indices  # per sample: missing signature values that took their training mean
    notes: list[str]


def predict_files(
    model_file: Path,
    data: Sequence[Path],
    output: Path | None = None,
    reading: Mapping[str, Any] | None = None,
    check_scale: bool = True,
) -> list[str]:
    """Write the table of calls to `output`, or to the screen, and return notes for the user.

    `reading` holds options of the reader, such as `measure`; None means that one is not set.
    """
    model = read_model(model_file)
    if output:
        _check_output(output, [model_file, *data], model)
    options = {key: value for key, value in (reading or {}).items() if value}
    known = probes_of(model.reading) or model.needed or model.reading.get("landmarks", [])
    samples = (read_samples(path, known, model.reading, model.frozen, options) for path in data)
    predictions = [
        predict(model, part, str(path), check_scale)
        for part, path in zip(samples, data, strict=True)
    ]
    counts = Counter(sample for part in predictions for sample in part.samples)
    if repeated := [sample for sample, count in counts.items() if count > 1]:
        raise InputError(f"The sample {listed(repeated)} is given twice. Rename or remove one.")
    _write_table(output, *prediction_table(model, predictions))
    return list(dict.fromkeys(note for part in predictions for note in part.notes))


def predict(
    model: PortableModel, matrix: Dataset, where: str, check_scale: bool = True
) -> Prediction:
    values, features = _merged(model, matrix)
    positions = positions_of(model.needed, features)
    signature = positions_of(model.genes, model.needed)
    _require_genes(model, positions[signature] >= 0, matrix, where)
    notes = [*matrix.notes, *_check_normalisation(model, positions >= 0, where)]
    present = np.flatnonzero(positions >= 0)
    notes += _note_case([(model.needed[at], features[positions[at]]) for at in present], where)
    values, signature = values.take(positions[present], axis=1), np.searchsorted(present, signature)
    raw = values.take(signature, axis=1)
    if check_scale:
        _check_scale(model, matrix, raw, where)
    missing = np.isnan(raw)
    if missing.any() and model.predictor.fill is None:
        row = int(missing.any(axis=1).argmax())
        raise InputError(
            f"{where}: sample '{matrix.samples[row]}' has no value for the signature genes "
            f"{_named(model, np.flatnonzero(missing[row]))}, and the model holds none to fill in. "
            "Supply the values, or take the sample out."
        )
    if missing.any():
        notes.append(f"{where}: {missing.sum()} missing values took their training mean.")
    scores = model.predictor.scores(model.preprocessing.apply(values).take(signature, axis=1))
    if not (finite := np.isfinite(np.c_[scores]).all(axis=1)).all():
        raise InputError(
            f"{where}: sample '{matrix.samples[finite.argmin()]}' gives no finite score. "
            "Check its values, or take it out."
        )
    return Prediction(matrix.samples, scores, missing.sum(axis=1), notes)


def prediction_table(
    model: PortableModel, predictions: Sequence[Prediction]
) -> tuple[list[str], list[list[Any]]]:
    """Columns and rows. `probability` is the predicted class's."""
    by_class = [f"probability_{label}" for label in model.classes]
    columns = ["sample", *call_columns(model.classes), "probability", *by_class, "filled"]
    rows = []
    for part in predictions:
        calls = call_rows(model.classes, part.scores)
        chances = probabilities(part.scores, model.slope).tolist()
        cells = zip(part.samples, calls, chances, part.filled.tolist(), strict=True)
        rows += [[sample, *call, max(own), *own, filled] for sample, call, own, filled in cells]
    return columns, rows


def _merged(model: PortableModel, matrix: Dataset) -> tuple[Floats, list[str]]:
    """Merge the training platform's probes; failing those, take genes by id or by symbol."""
    merge = model.reading.get("merge_probes")
    if not merge:
        return matrix.matrix, matrix.features
    options = [merge_probes(matrix.matrix, matrix.features, **merge)]
    if not options[0][1]:
        options.append((matrix.matrix, matrix.features))
        if matrix.symbols:
            probes = probes_by_gene(matrix.features, matrix.symbols)
            options.append(merge_probes(matrix.matrix, matrix.features, merge["rule"], probes))
    return max(options, key=lambda option: len(merge["probes"].keys() & set(option[1])))


def _check_scale(model: PortableModel, matrix: Dataset, signature: Floats, where: str) -> None:
    scale = model.preprocessing.scale
    measure = matrix.reading.get("measure")
    same_column = measure is not None and measure == model.reading.get("measure")
    if matrix.scale not in ("unstated", scale) and not same_column:
        mend = {
            "log2": "Give a table of log2 values, prepared as the training data were.",
            "linear": "Name the column that matches the training data, as in `--measure tpm`.",
            "counts": "Give files of counts.",
        }
        raise InputError(
            f"{where}: the model was trained on `scale: {scale}`, but this holds "
            f"{measure or 'values'} on the scale `{matrix.scale}`. {mend[scale]}"
        )
    if matrix.scale == "unstated":
        check_samples(matrix.matrix, scale, where, matrix.samples)
        if scale != "log2" and model.genes and len(matrix.features) < FEATURES_TO_JUDGE_A_SAMPLE:
            check_signature(signature, model.typical, scale, where, matrix.samples)


def _note_case(matched: list[tuple[str, str]], where: str) -> list[str]:
    """Case is all that tells many mouse symbols from human ones, so such a match is named."""
    for ours, theirs in matched:
        if ours != theirs and ours.casefold() == theirs.casefold():
            return [f"{where}: matched ids in another letter case, such as '{theirs}' to '{ours}'."]
    return []


def _require_genes(model: PortableModel, present: Mask, matrix: Dataset, where: str) -> None:
    if present.all():
        return
    mend = "Add them, or train a model on the genes that both have."
    if not present.any():
        mend = (
            f"Its own ids are like {listed(matrix.features[:3])}; use those of the training data."
        )
    raise InputError(
        f"{where}: lacks {np.sum(~present)} of the model's {len(present)} signature genes: "
        f"{_named(model, np.flatnonzero(~present))}. {mend}"
    )


def _check_normalisation(model: PortableModel, present: Mask, where: str) -> list[str]:
    if present.all():
        return []
    lack = (
        f"{where}: lacks {np.sum(~present)} of the {len(present)} genes that "
        f"`normalise: {model.preprocessing.normalise}` was computed from in training"
    )
    if present.mean() < _LEAST_NORMALISED:
        raise InputError(f"{lack}. Give each sample's whole profile, not only the signature.")
    return [f"{lack}, so its scores may differ a little."]


def _named(model: PortableModel, positions: Indices) -> str:
    merged = model.reading.get("merge_probes", {}).get("probes", {})
    names = []
    for at in positions:
        gene = model.genes[at]
        alias = ", ".join(merged[gene]) if gene in merged else model.symbols[at]
        names.append(f"{gene} ({alias})" if alias and alias != gene else gene)
    return listed(names, 20)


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


def _write_table(output: Path | None, columns: list[str], rows: list[list[Any]]) -> None:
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
