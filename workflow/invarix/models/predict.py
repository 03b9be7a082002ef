"""Classify new samples with a saved model, which takes each one's class from its own values."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.models.model_file import read_model
from invarix.models.portable import PortableModel, call_columns, call_rows, is_telling, probes_of
from invarix.models.predictors import MAX_ABSENT_WEIGHT, predicted_codes
from invarix.models.screening import Screen, Verdict
from invarix.models.typical import Typical
from invarix.preprocess.genes import values_of, with_symbols
from invarix.preprocess.impute import filled
from invarix.preprocess.scale import FEATURES_TO_JUDGE_A_SAMPLE
from invarix.sources.gene_files import read_symbols
from invarix.sources.new_samples import read_samples
from invarix.tsv import write_rows, write_tsv

NO_CALL = "no call"
_LEAST_NORMALISED = 0.95  # of the genes that training normalised over
_MOST_ABSENT_FOR_A_PROBABILITY = 0.04  # of the signature's genes
_STRONG_AUC = 0.9
_OWN_HEADER = b"sample\tpredicted\tscore\t"


class Matched:
    """A dataset's samples on a model's genes. It refuses a dataset that lacks too many."""

    def __init__(self, model: PortableModel, dataset: Dataset, where: str) -> None:
        table = model.feature_table
        self._position = {gene: at for at, gene in enumerate(table["feature"])}
        self._values, self._found = values_of(table, dataset, model.reading.get("merge_probes"))
        self.remarks = [
            *_check_signature(model, self.has(model.genes), dataset, where),
            *_check_normalisation(model, self.has(model.normalised_over), where),
            *_note_case(model.genes, dataset.features, where),
        ]
        self.signature = model.preprocessing.apply(self.values(model.needed))
        if model.normalised_over:
            position = {gene: at for at, gene in enumerate(model.normalised_over)}
            self.signature = self.signature.take([position[gene] for gene in model.genes], axis=1)
        predictor = model.predictor
        handles_gaps = predictor.tolerates_absent or predictor.fill is not None
        self.scores = predictor.signature_scores(
            self.signature if handles_gaps else filled(self.signature, model.means)
        )

    def values(self, genes: Sequence[str]) -> Floats:
        return self._values.take(self._columns(genes), axis=1)

    def has(self, genes: Sequence[str]) -> Mask:
        return self._found[self._columns(genes)]

    def _columns(self, genes: Sequence[str]) -> Indices:
        return np.array([self._position[gene] for gene in genes], np.intp)


@dataclass(frozen=True)
class Prediction:
    samples: list[str]
    scores: Floats  # of every sample, called or not
    called: Mask
    probabilities: Floats  # samples x classes; NaN where they cannot be trusted
    notes: list[str]  # one per sample, empty where there is nothing to say
    filled: Indices  # per sample: missing signature values that took their training mean
    remarks: list[str]  # on the samples as a whole


def predict(
    model: PortableModel, dataset: Dataset, check_scale: bool = True, where: str = ""
) -> Prediction:
    """`where` names the samples' file in messages."""
    where = where or dataset.name
    matched = Matched(model, dataset, where)
    if check_scale:
        _check_stated_scale(model, dataset, where)
    verdicts, notes = [], []
    screened = _verdicts(model, dataset, matched, check_scale)
    for verdict, gaps in zip(screened, _gaps(model, matched), strict=True):
        verdicts.append(verdict if gaps.called or not verdict.called else gaps)
        both = [verdicts[-1].note, gaps.note if verdicts[-1].called else ""]
        notes.append("; ".join(filter(None, both)))
    called = np.array([verdict.called for verdict in verdicts])
    probabilities = model.calibration.probabilities(matched.scores)
    probabilities[[bool(verdict.note) for verdict in verdicts]] = np.nan
    gaps_filled = np.isnan(matched.signature).sum(axis=1) * (not model.predictor.tolerates_absent)
    remarks = [*dataset.notes, *matched.remarks]
    return Prediction(
        dataset.samples, matched.scores, called, probabilities, notes, gaps_filled, remarks
    )


def _verdicts(
    model: PortableModel, dataset: Dataset, matched: Matched, check_scale: bool
) -> list[Verdict]:
    parts = [(typical, matched.values(typical.genes)) for typical in _typicals(model, matched)]
    present = matched.has(model.typical["signature"].genes)
    screen = Screen(
        model.preprocessing.scale,
        model.tolerance,
        check_scale,
        same_chip=_same_chip(model, dataset),
        signature_alone=len(parts) == 1,
        other_genes=int(np.sum(~present)) > _MOST_ABSENT_FOR_A_PROBABILITY * len(present),
        has_negatives=bool((parts[0][1] < 0).any()),
        has_order=_has_order(model),
    )
    with_means = np.logical_and(
        np.isnan(matched.signature).any(axis=1), not model.predictor.tolerates_absent
    )
    return screen.judge(dataset.matrix, parts, with_means)


def _has_order(model: PortableModel) -> bool:
    """In data that are centred by gene, only a strong signature puts the genes in any order."""
    if "landmarks" not in model.typical:
        return False
    auc = model.provenance.get("held_out", {}).get("auc") or 0
    return model.typical["landmarks"].has_order or bool(auc >= _STRONG_AUC)


def _same_chip(model: PortableModel, dataset: Dataset) -> bool:
    probe_sets = probes_of(model.reading) or model.feature_table["feature"]
    return "probe_effects" in model.frozen and set(dataset.features).issuperset(probe_sets)


def _typicals(model: PortableModel, matched: Matched) -> list[Typical]:
    """The landmarks come first, unless the file holds little but the signature."""
    signature, landmarks = model.typical["signature"], model.typical.get("landmarks")
    if landmarks is not None:
        others = matched.has(sorted(set(landmarks.genes) - set(signature.genes)))
        if others.sum() >= min(FEATURES_TO_JUDGE_A_SAMPLE, len(others) / 2):
            return [landmarks, signature]
    return [signature]


def _gaps(model: PortableModel, matched: Matched) -> Iterator[Verdict]:
    """What each sample's missing signature values mean for its call."""
    predictor, missing = model.predictor, np.isnan(matched.signature)
    weights = (
        predictor.absent_weight(matched.signature) if missing.any() else np.zeros(len(missing))
    )
    finite = np.isfinite(np.c_[matched.scores]).all(axis=1)
    for gaps, weight, has_score in zip(missing, weights, finite, strict=True):
        if not has_score:
            yield Verdict(False, "its values give no finite score")
        elif not gaps.any():
            yield Verdict(True)
        elif predictor.tolerates_absent or predictor.fill is not None:
            yield Verdict(
                weight <= MAX_ABSENT_WEIGHT, f"{weight:.0%} of the model's weight is absent"
            )
        else:
            yield Verdict(False, f"it has no value for {_named(model, np.flatnonzero(gaps), 5)}")


def prediction_table(
    model: PortableModel, predictions: Sequence[Prediction]
) -> tuple[list[str], list[list[Any]]]:
    """Columns and rows. `probability` is the predicted class's."""
    by_class = [f"probability_{label}" for label in model.classes]
    columns = ["sample", *call_columns(model.classes), "probability", *by_class, "filled", "note"]
    rows = []
    for part in predictions:
        calls, codes = call_rows(model.classes, part.scores), predicted_codes(part.scores)
        for at, (label, *scores) in enumerate(calls):
            chances = part.probabilities[at].tolist()
            call = label if part.called[at] else NO_CALL
            rest = [chances[codes[at]], *chances, int(part.filled[at]), part.notes[at]]
            rows.append([part.samples[at], call, *scores, *rest])
    return columns, rows


def predict_files(
    model_file: Path,
    data: Sequence[Path],
    output: Path | None = None,
    reading: Mapping[str, Any] | None = None,
    check_scale: bool = True,
) -> list[str]:
    """Write the table of calls to `output`, or to the screen, and return notes for the user."""
    model = read_model(model_file)
    if output and not _is_own_table(output):
        check_output(
            output, [model_file, *data, *filter(None, [(reading or {}).get("symbols")])], model
        )
    predictions = [
        predict(model, dataset, check_scale, str(path))
        for path, dataset in zip(data, read_files(data, model, reading), strict=True)
    ]
    _write_table(output, *prediction_table(model, predictions))
    remarks = dict.fromkeys(remark for part in predictions for remark in part.remarks)
    return [*remarks, *_summary(predictions)]


def read_files(
    data: Sequence[Path], model: PortableModel, reading: Mapping[str, Any] | None = None
) -> list[Dataset]:
    """`reading` holds `symbols` and the reader's options; None means that one is not set."""
    options = {key: value for key, value in (reading or {}).items() if value}
    symbols = options.pop("symbols", None)
    symbol_of = read_symbols(symbols) if symbols else {}
    known = list(dict.fromkeys([*model.known_names, *filter(is_telling, symbol_of)]))
    datasets = [read_samples(path, known, model.reading, model.frozen, options) for path in data]
    counts = Counter(sample for dataset in datasets for sample in dataset.samples)
    if repeated := [sample for sample, count in counts.items() if count > 1]:
        raise InputError(f"The sample {listed(repeated)} is given twice. Rename or remove one.")
    if symbols:
        return [with_symbols(dataset, symbol_of, str(symbols)) for dataset in datasets]
    return datasets


def _summary(predictions: Sequence[Prediction]) -> Iterator[str]:
    samples = np.concatenate([part.samples for part in predictions])
    called = np.concatenate([part.called for part in predictions])
    unsure = called & np.concatenate([np.isnan(part.probabilities[:, 0]) for part in predictions])
    if not called.all():
        reason = [note for part in predictions for note in part.notes][called.argmin()]
        yield (
            f"{np.sum(~called)} of {len(samples)} samples got no call: "
            f"{listed(samples[~called].tolist())}. The column `note` says why; for the first, "
            f"{reason}."
        )
    if unsure.any():
        yield (
            f"{unsure.sum()} of {len(samples)} samples are outside the range of the training "
            "samples, so they have a class and no probability. If they come from another "
            "laboratory, `invarix adapt` makes a model for it."
        )


def _check_stated_scale(model: PortableModel, dataset: Dataset, where: str) -> None:
    scale, measure = model.preprocessing.scale, dataset.reading.get("measure")
    same_column = measure is not None and measure == model.reading.get("measure")
    if dataset.scale in ("unstated", scale) or same_column or model.tolerance.any_scale:
        return
    mend = {
        "log2": "Give a table of log2 values, prepared as the training data were.",
        "linear": "Name the column that matches the training data, as in `--measure tpm`.",
        "counts": "Give files of counts.",
    }
    raise InputError(
        f"{where}: the model was trained on `scale: {scale}`, but this holds "
        f"{measure or 'values'} on the scale `{dataset.scale}`. {mend[scale]}"
    )


def _note_case(genes: Sequence[str], features: Sequence[str], where: str) -> list[str]:
    """Case is all that tells many mouse symbols from human ones, so such a match is named."""
    if absent := set(genes).difference(features):
        spelling = {feature.casefold(): feature for feature in features}
        for ours in genes:
            if ours in absent and (theirs := spelling.get(ours.casefold())):
                return [
                    f"{where}: matched ids in another letter case, such as '{theirs}' to '{ours}'."
                ]
    return []


def _check_signature(
    model: PortableModel, present: Mask, dataset: Dataset, where: str
) -> list[str]:
    if present.all():
        return []
    lack = f"{where}: lacks {np.sum(~present)} of the model's {len(present)} signature genes"
    mend = "Add them, or train a model on the genes that both have, with `genes`."
    if model.predictor.tolerates_absent:
        (weight,) = model.predictor.absent_weight(np.where(present, 0.0, np.nan)[None])
        lack += f", which take away {weight:.0%} of its weight"
        if weight <= MAX_ABSENT_WEIGHT:
            return [f"{lack}: {_named(model, np.flatnonzero(~present), 5)}."]
        lack += f" (the limit is {MAX_ABSENT_WEIGHT:.0%})"
    if not present.any():
        mend = f"Its own ids are like {listed(dataset.features[:3])}; "
        mend += (
            "if these are probes, give their genes with `--symbols`."
            if any(model.symbols)
            else "use those of the training data, or train again with `symbols`."
        )
    raise InputError(
        f"{lack}: {_named(model, np.flatnonzero(~present), 20 if present.any() else 3)}. {mend}"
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


def _named(model: PortableModel, positions: Indices, most: int) -> str:
    merged = model.reading.get("merge_probes", {}).get("probes", {})
    names, symbols = [], model.symbols
    for at in positions:
        gene = model.genes[at]
        alias = ", ".join(merged[gene]) if gene in merged else symbols[at]
        names.append(f"{gene} ({alias})" if alias and alias != gene else gene)
    return listed(names, most)


def _is_own_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as stream:
        return stream.read(len(_OWN_HEADER)) == _OWN_HEADER


def check_output(output: Path, inputs: Sequence[Path], model: PortableModel) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file after -o.")
    if not output.is_file():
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
