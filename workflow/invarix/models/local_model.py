"""`invarix adapt`: a model for one laboratory, from some of that laboratory's samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset, Scale
from invarix.errors import InputError, listed
from invarix.models.adapt import Adaptation, ScoreProfile, estimate_offsets, to_operating_point
from invarix.models.model_file import read_model, save_model
from invarix.models.portable import PortableModel
from invarix.models.predict import Matched, check_output, predict, read_files
from invarix.models.predictors import OrderPredictor, predicted_codes
from invarix.models.screening import apparent_scale
from invarix.preprocess.fields import fold
from invarix.preprocess.genes import values_of
from invarix.preprocess.impute import gene_means
from invarix.preprocess.normalise import Preprocessing
from invarix.sources.own_tables import labels_for

_FEWEST_SAMPLES = 3


def adapt_model(
    model: PortableModel,
    dataset: Dataset,
    labels: Sequence[str | None] | None = None,
    all_classes: bool = False,
    check_scale: bool = True,
) -> tuple[PortableModel, list[str]]:
    """The model for the laboratory of `dataset`, and sentences on what changed and how surely.

    `labels` has None for a sample of unknown class. Such samples are used only if `all_classes`
    states that every class is among them, since those of one class would drag the threshold.
    """
    if model.score_profile is None:
        raise InputError(
            "This model was saved in format 1, which lacks the held-out scores that adapting "
            "needs. Train it again."
        )
    codes = _codes(labels or [None] * len(dataset.samples), model.classes)
    if not all_classes and (codes < 0).all():
        raise InputError(
            "Unlabelled samples can be used only if every class is among them "
            f"({listed(model.classes)}): those of one class would harm the model. State that with "
            "--all-classes-present, or give some labels with --samples and --label."
        )
    rows, remarks = _usable(model, dataset, codes, all_classes, check_scale)
    dataset, codes = dataset.take_samples(rows.tolist()), codes[rows]
    matched = Matched(model, dataset, dataset.name)
    found = estimate_offsets(model.score_profile, matched.scores, codes, model.tolerance.any_scale)
    further, aim = _threshold(model, model.score_profile, found)
    record = {
        "dataset": dataset.name,
        "labelled": found.labelled,
        "unlabelled": found.unlabelled,
        "offsets": found.offsets,
        "low": found.low,
        "high": found.high,
        "threshold": further,
    }
    local = replace(
        model.shifted(found.offsets + further),
        calibration=model.calibration.shifted(further),
        score_profile=model.score_profile.shifted(further),
        provenance=model.provenance | {"adapted": [*model.provenance.get("adapted", []), record]},
    )
    after = matched.scores - np.squeeze(found.offsets + further)
    unused = ~found.memberships.any(axis=1, keepdims=True)
    if unused.any():
        remarks.append(
            "The unlabelled samples look as if a class were absent, so the threshold rests on "
            "the labelled ones alone."
        )
    memberships = np.where(unused, local.calibration.probabilities(after), found.memberships)
    local = _with_values_of(local, dataset, matched, memberships)
    moves = ", ".join(f"{move:+.3g}" for move in found.offsets + further)
    changed = np.sum(predicted_codes(matched.scores) != predicted_codes(after))
    threshold = (
        f"The threshold was moved by {moves}, {aim}. "
        f"That changes the class of {changed} of these {len(after)} samples."
    )
    return local, [*remarks, *_account(model, found, threshold)]


def _threshold(
    model: PortableModel, profile: ScoreProfile, found: Adaptation
) -> tuple[Floats, str]:
    """Where it belongs once the laboratory's offset is taken out, and why."""
    if point := model.predictor.details.get("operating_point"):
        rate = "sensitivity" if "sensitivity" in point else "specificity"
        positive = model.classes.index(point["positive"])
        aim = f"to aim at a {rate} of {point[rate]:g} for '{point['positive']}'"
        return to_operating_point(profile, found, positive, rate, point[rate]), aim
    if isinstance(model.predictor, OrderPredictor):
        return found.to_balance, "so that the classes are missed about equally often"
    return np.zeros_like(found.offsets), "which keeps its place among the classes"


def adapt_files(
    model_file: Path,
    data: Sequence[Path],
    output: Path,
    sheet: Path | None = None,
    label: str = "label",
    all_classes: bool = False,
    reading: Mapping[str, Any] | None = None,
    check_scale: bool = True,
) -> list[str]:
    """Write the adapted model to `output`, and return what to tell the user."""
    model = read_model(model_file)
    tables = filter(None, [sheet, (reading or {}).get("symbols")])
    check_output(output, [model_file, *data, *tables], model)
    if output.exists() and not _is_adapted_model(output):
        raise InputError(
            f"{output} exists, and is not an adapted model. Name another file after -o."
        )
    dataset = _joined(model, read_files(data, model, reading), data[0].name)
    labels, notes = labels_for(dataset.samples, sheet, label) if sheet else (None, [])
    if labels is not None and not any(labels):
        raise InputError(
            f"{sheet}: gives no label to any of these samples, whose ids are like "
            f"{listed(dataset.samples[:3])}. Use the same ids, and fill in the column '{label}'."
        )
    local, account = adapt_model(model, dataset, labels, all_classes, check_scale)
    save_model(output.resolve(), local)
    return [*notes, *account, f"Wrote {output}. Use it for this laboratory's samples only."]


def _is_adapted_model(path: Path) -> bool:
    try:
        return path.is_file() and "adapted" in read_model(path).provenance
    except InputError:
        return False


def _joined(model: PortableModel, datasets: Sequence[Dataset], name: str) -> Dataset:
    """The samples of several files, on the model's genes unless all have the same features."""
    first = datasets[0]
    if any(dataset.features != first.features for dataset in datasets):
        merge = model.reading.get("merge_probes")
        matrices = [values_of(model.feature_table, dataset, merge)[0] for dataset in datasets]
        first = replace(first, feature_table=model.feature_table)
    else:
        matrices = [dataset.matrix for dataset in datasets]
    samples = {"sample": [sample for dataset in datasets for sample in dataset.samples]}
    notes = list(dict.fromkeys(note for dataset in datasets for note in dataset.notes))
    return replace(first, matrix=np.vstack(matrices), sample_table=samples, name=name, notes=notes)


def _codes(labels: Sequence[str | None], classes: Sequence[str]) -> Indices:
    code_of = {fold(name): code for code, name in enumerate(classes)}
    if unknown := sorted({name for name in labels if name and fold(name) not in code_of}):
        raise InputError(
            f"The model has the classes {listed(classes)}, and no class {listed(unknown)}. "
            "Use its names, or leave those labels blank."
        )
    return np.array([code_of[fold(name)] if name else -1 for name in labels], np.intp)


def _usable(
    model: PortableModel, dataset: Dataset, codes: Indices, all_classes: bool, check_scale: bool
) -> tuple[Indices, list[str]]:
    # A model of the genes' order can move to any scale, TPM and ratios included.
    before = predict(model, dataset, check_scale and not model.tolerance.stretch)
    offered = (codes >= 0) | all_classes
    remarks, failed = list(before.remarks), np.flatnonzero(offered & ~before.called)
    if len(failed):
        remarks.append(
            f"Left out {listed([dataset.samples[at] for at in failed])}, which would get no call "
            f"(the first: {before.notes[failed[0]]})."
        )
    if not offered.all():
        remarks.append(
            f"Left out {np.sum(~offered)} samples without a label. If every class is among them, "
            "add --all-classes-present to use them too."
        )
    rows = np.flatnonzero(offered & before.called)
    if len(rows) < _FEWEST_SAMPLES:
        why = remarks[len(before.remarks) :]
        need = f"Adapting needs at least {_FEWEST_SAMPLES} samples, and has {len(rows)}."
        raise InputError(" ".join([need, *why]))
    return rows, remarks


def _with_values_of(
    model: PortableModel, dataset: Dataset, matched: Matched, memberships: Floats
) -> PortableModel:
    """The model with the new laboratory's typical values, and means for missing ones."""
    preprocessing, predictor = model.preprocessing, model.predictor
    if predictor.tolerates_absent:
        preprocessing = Preprocessing(apparent_scale(dataset.matrix))
    scale: Scale = preprocessing.scale
    typical = {
        name: own.moved_to(matched.values(own.genes), memberships, scale)
        for name, own in model.typical.items()
    }
    means = gene_means(matched.signature)
    means = np.where(np.isnan(means), model.means, means)
    return replace(model, preprocessing=preprocessing, typical=typical, means=means)


def _account(model: PortableModel, found: Adaptation, threshold: str) -> Iterator[str]:
    yield f"Adapted to {found.labelled} labelled and {found.unlabelled} unlabelled samples."
    scores = (
        ["the scores"]
        if len(model.classes) == 2
        else [f"the scores of '{c}'" for c in model.classes]
    )
    for name, offset, low, high, gaps in zip(
        scores, found.offsets, found.low, found.high, found.in_gaps, strict=True
    ):
        doubt = " The interval includes 0, so there may be no shift." if low <= 0 <= high else ""
        yield (
            f"In this laboratory {name} are shifted by {offset:+.3g} (95% interval {low:+.3g} to "
            f"{high:+.3g}), which is {abs(gaps):.0%} of the distance between the classes.{doubt}"
        )
    yield "The probabilities were moved by that much, and the typical values are now its own."
    yield threshold
    if found.unlabelled:
        shares = (
            f"{share:.0%} '{name}'" for name, share in zip(model.classes, found.shares, strict=True)
        )
        yield f"The samples seem to be {', '.join(shares)}. If they are not, discard this model."
