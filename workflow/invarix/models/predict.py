"""Classify new samples with a saved model, each from its own values alone.

Scores as the cells of a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.errors import InputError
from invarix.io.expression import Matrix, listed
from invarix.io.spelling import respelled
from invarix.models.calibration import probabilities
from invarix.models.portable import PortableModel
from invarix.models.predictors import predicted_codes
from invarix.models.scale_check import check_file_scale, check_signature_scale
from invarix.preprocess.genes import merge_probes, probes_by_gene
from invarix.preprocess.matching import without_versions


def call_columns(classes: Sequence[str]) -> list[str]:
    by_class = [f"score_{label}" for label in classes] if len(classes) > 2 else []
    return ["predicted", "score", *by_class]


def call_rows(classes: Sequence[str], scores: Floats) -> list[list[Any]]:
    """With more than two classes, `score` is the predicted class's."""
    shown = np.c_[scores] if scores.ndim == 1 else np.c_[scores.max(axis=1), scores]
    codes = predicted_codes(scores)
    return [[classes[code], *row] for code, row in zip(codes, shown.tolist(), strict=True)]


_LEAST_NORMALISED = 0.95  # of the genes that training normalised over


@dataclass(frozen=True)
class Prediction:
    samples: list[str]
    scores: Floats
    filled: Indices  # per sample: missing signature values that took their training mean
    notes: list[str]


def predict(
    model: PortableModel, matrix: Matrix, where: str, check_scale: bool = True
) -> Prediction:
    values, features = _merged(model, matrix)
    positions = _positions(model.needed, features)
    signature = _positions(model.genes, model.needed)
    _require_genes(model, positions[signature] >= 0, matrix, where)
    notes = [*matrix.notes, *_check_normalisation(model, positions >= 0, where)]
    present = np.flatnonzero(positions >= 0)
    notes += _note_case([(model.needed[at], features[positions[at]]) for at in present], where)
    values, signature = values.take(positions[present], axis=1), np.searchsorted(present, signature)
    raw = values.take(signature, axis=1)
    if check_scale:
        check_file_scale(model, matrix, where)
        check_signature_scale(model, matrix, raw, where)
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


def _merged(model: PortableModel, matrix: Matrix) -> tuple[Floats, list[str]]:
    """Merge the training platform's probes; failing those, take genes by id or by symbol."""
    merge = model.reading.get("merge_probes")
    if not merge:
        return matrix.values, matrix.features
    options = [merge_probes(matrix.values, matrix.features, **merge)]
    if not options[0][1]:
        options.append((matrix.values, matrix.features))
        if matrix.symbols:
            probes = probes_by_gene(matrix.features, matrix.symbols)
            options.append(merge_probes(matrix.values, matrix.features, merge["rule"], probes))
    return max(options, key=lambda option: len(merge["probes"].keys() & set(option[1])))


def _positions(wanted: Sequence[str], features: Sequence[str]) -> Indices:
    """Where each wanted id is among the features, or -1."""
    position = {name: at for at, name in enumerate(features)}
    found = np.array([position.get(name, -1) for name in wanted], np.intp)
    if (found < 0).any():
        position = {name: at for at, name in enumerate(without_versions(features))}
        again = [position.get(name, -1) for name in respelled(without_versions(wanted), position)]
        found = np.where(found < 0, again, found)
    return found


def _note_case(matched: list[tuple[str, str]], where: str) -> list[str]:
    """Case is all that tells many mouse symbols from human ones, so such a match is named."""
    for ours, theirs in matched:
        if ours != theirs and ours.casefold() == theirs.casefold():
            return [f"{where}: matched ids in another letter case, such as '{theirs}' to '{ours}'."]
    return []


def _require_genes(model: PortableModel, present: Mask, matrix: Matrix, where: str) -> None:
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
