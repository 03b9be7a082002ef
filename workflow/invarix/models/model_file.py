"""The model file: plain JSON, checked as it is read. docs/model-file.md describes the format."""

import base64
import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.dataset import SCALES
from invarix.errors import InputError
from invarix.files import atomic_path
from invarix.models.adapt import ScoreProfile
from invarix.models.calibration import Calibration
from invarix.models.portable import FEATURE_COLUMNS, PortableModel, probes_of
from invarix.models.predictors import (
    LinearPredictor,
    OrderPredictor,
    PairPredictor,
    PairVotePredictor,
    Predictor,
    RankPredictor,
)
from invarix.models.reference_predictors import (
    ForestPredictor,
    NeighbourPredictor,
    NetworkPredictor,
)
from invarix.models.registry import INVARIANCES
from invarix.models.typical import MEASURES, Typical
from invarix.preprocess.normalise import Preprocessing

FORMAT = "invarix-model"
FORMAT_VERSION = 2
MAX_BYTES = 2**30
_MEND = "Use a file from <results>/<dataset>/models/, unedited."
_LONGEST_READABLE = 65_536  # a dense linear model on any current platform
_TYPES = (
    *("bool", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


# A file only picks from this list: it can never name code to load.
KINDS: dict[str, type[Predictor]] = {
    "linear": LinearPredictor,
    "pair": PairPredictor,
    "pair-vote": PairVotePredictor,
    "order": OrderPredictor,
    "rank": RankPredictor,
    "neighbours": NeighbourPredictor,
    "forest": ForestPredictor,
    "network": NetworkPredictor,
}
_NAMES = {kind: name for name, kind in KINDS.items()}


def save_model(path: str | Path, model: PortableModel) -> None:
    header, arrays = to_arrays(model.predictor)
    del arrays["columns"]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": model.model,
        "classes": model.classes,
        "scale": model.preprocessing.scale,
        "invariance": model.invariance,
        "preprocessing": {k: v for k, v in asdict(model.preprocessing).items() if k != "scale"},
        "calibration": plain(vars(model.calibration)),
        "score_profile": model.score_profile and plain(vars(model.score_profile)),
        "provenance": plain(model.provenance),
        "genes": model.genes,
        "symbols": model.symbols,
        "predictor": header | {"arrays": {name: encode_array(a) for name, a in arrays.items()}},
        "means": model.means.tolist(),
        "typical": {name: _typical_entry(typical) for name, typical in model.typical.items()},
        "feature_table": model.feature_table,
        "normalised_over": model.normalised_over,
        "reading": model.reading,
        "frozen": {name: encode_array(array) for name, array in model.frozen.items()},
    }
    # One line per entry: short enough at the top to read, and quick to write.
    lines = (
        f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}'
        for key, value in document.items()
    )
    with atomic_path(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _typical_entry(typical: Typical) -> dict[str, Any]:
    bounds = np.where(np.isnan(typical.bounds), None, typical.bounds)  # type: ignore[call-overload]
    return plain(vars(typical) | {"bounds": bounds})


def read_model(path: str | Path) -> PortableModel:
    document = _read_document(Path(path))
    try:
        model = _parse(_from_format_1(document) if document["format_version"] == 1 else document)
        _check(model)
        _check_reading(model)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no entry {error}. {_MEND}") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {str(error).rstrip('.')}. {_MEND}") from None
    return model


def _read_document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 30} GB, the limit for a model. {_MEND}")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a model: it is not JSON ({error}). {_MEND}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'{path} is not a model: it lacks "format": "{FORMAT}". {_MEND}')
    if (version := document.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version!r}, and this invarix reads up to version "
            f"{FORMAT_VERSION}. Install the invarix that wrote it, or train the model again."
        )
    return document


def _from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """The same model in today's entries, but for its genes' ids, which are looked up if need be."""
    genes, symbols, scale = _texts(old, "genes"), _texts(old, "symbols"), old["scale"]
    medians = np.array(old["typical"], np.float64)
    if not len(symbols) == len(medians) == len(genes):
        raise ValueError("'genes', 'symbols' and 'typical' must list each signature gene once")
    if (method := old["calibration"]["method"]) != "temperature":
        raise ValueError(f"the calibration method is {method!r}")
    steps = Preprocessing(scale=scale, **old["preprocessing"])
    symbol_of = dict.fromkeys(_texts(old, "normalised_over"), "") | dict(
        zip(genes, symbols, strict=True)
    )
    table = {"feature": list(symbol_of), "symbol": list(symbol_of.values())}
    calibration = Calibration.of_slope(float(old["calibration"]["slope"]), len(old["classes"]))
    return {
        **old,
        "calibration": plain(vars(calibration)),
        "score_profile": None,
        "means": replace(steps, normalise="none").apply(medians),
        "typical": {"signature": _typical_entry(Typical.of_medians(genes, medians, scale))},
        "feature_table": table,
    }


def _parse(document: Mapping[str, Any]) -> PortableModel:
    genes, profile = _texts(document, "genes"), document["score_profile"]
    header = dict(document["predictor"])
    arrays = {name: decode_array(entry) for name, entry in header.pop("arrays").items()}
    calibration, table = document["calibration"], document["feature_table"]
    columns = FEATURE_COLUMNS if "ids" in table else ("feature", "symbol")
    return PortableModel(
        model=dict(document["model"]),
        classes=_texts(document, "classes"),
        genes=genes,
        feature_table={name: _texts(table, name) for name in columns},
        invariance=document["invariance"],
        preprocessing=Preprocessing(scale=document["scale"], **document["preprocessing"]),
        normalised_over=_texts(document, "normalised_over"),
        reading=dict(document["reading"]),
        frozen={name: decode_array(entry) for name, entry in document["frozen"].items()},
        predictor=from_arrays(header, arrays | {"columns": np.arange(len(genes))}),
        means=np.array(document["means"], np.float64),
        calibration=Calibration(
            float(calibration["slope"]), *_floats(calibration, "intercepts", "shares")
        ),
        score_profile=profile and ScoreProfile(*_floats(profile, "means", "variances")),
        typical={name: _typical_from(entry) for name, entry in document["typical"].items()},
        provenance=dict(document["provenance"]),
    )


def _typical_from(entry: Mapping[str, Any]) -> Typical:
    genes = _texts(entry, "genes")
    levels, ranks, strays, bounds = _floats(entry, "levels", "ranks", "strays", "bounds")
    by_gene = levels.shape == ranks.shape[1:] == strays.shape == (len(genes),)
    if not by_gene or bounds.shape != (len(MEASURES), 2):
        raise ValueError("the arrays under 'typical' do not match its genes")
    return Typical(genes, levels, ranks, strays, bounds, bool(entry["counts"]))


def _floats(entry: Mapping[str, Any], *keys: str) -> list[Floats]:
    return [np.array(entry[key], np.float64) for key in keys]


def _texts(document: Mapping[str, Any], key: str) -> list[str]:
    texts = document[key]
    if not isinstance(texts, list) or not set(map(type, texts)) <= {str}:
        raise ValueError(f"'{key}' is not a list of texts")
    return texts


def _check(model: PortableModel) -> None:
    genes, classes = len(model.genes), len(model.classes)
    if len(set(model.genes)) < genes or model.means.shape != (genes,):
        raise ValueError("'genes' and 'means' must list each signature gene once")
    watched = (gene for typical in model.typical.values() for gene in typical.genes)
    read = {*model.genes, *model.normalised_over, *watched}
    table = model.feature_table
    if len(set(map(len, table.values()))) > 1 or not read <= set(table["feature"]):
        raise ValueError("'feature_table' must have a row for each gene that the model reads")
    if "signature" not in model.typical:
        raise KeyError("signature")
    if classes < 2 or len(set(model.classes)) < classes:
        raise ValueError("'classes' must list two or more different names")
    if model.preprocessing.scale not in SCALES:
        raise ValueError(f"the scale is {model.preprocessing.scale!r}")
    if model.invariance not in INVARIANCES:
        raise ValueError(f"the invariance is {model.invariance!r}")
    if not 0 <= model.calibration.slope < np.inf:
        raise ValueError(f"the calibration's slope is {model.calibration.slope}")
    if model.preprocessing.needs_all_features and not set(model.genes) <= set(
        model.normalised_over
    ):
        raise ValueError("'normalised_over' lacks signature genes")
    weights = model.predictor.column_weights()
    if weights is not None and weights.shape[1:] != (genes,):
        raise ValueError(f"the predictor's weights do not match its {genes} genes")
    scores = model.predictor.scores(np.ones((1, genes)))
    if scores.shape != ((1,) if classes == 2 else (1, classes)) or not np.isfinite(scores).all():
        raise ValueError(f"the predictor does not give finite scores for {classes} classes")
    chances = model.calibration.probabilities(scores)
    if chances.shape != (1, classes) or not np.isfinite(chances).all():
        raise ValueError(f"the calibration does not give probabilities for {classes} classes")
    profile = model.score_profile
    if profile and not profile.means.shape == profile.variances.shape == (classes, scores.size):
        raise ValueError("'score_profile' does not match the scores")


def _check_reading(model: PortableModel) -> None:
    probes, read = probes_of(model.reading), model.feature_table["feature"]
    merge = model.reading.get("merge_probes")
    if merge and (merge["rule"] not in ("max", "median") or {*merge["probes"]} != {*read}):
        raise ValueError("'merge_probes' must give a known rule, and the probes of each gene")
    if model.frozen:
        from invarix.preprocess.rma.frozen import probe_sets_of

        frozen = model.frozen
        effects = frozen["probe_effects" if "target_log2" in frozen else "cells"]
        cells = {frozen["sizes"].sum(), len(frozen["cells"]), len(effects)}
        if probe_sets_of(frozen) != (probes or read) or len(cells) > 1:
            raise ValueError("the frozen RMA does not match the signature")


def to_arrays(predictor: Predictor) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and arrays that `write_store` takes."""
    header: dict[str, Any] = {"kind": _NAMES[type(predictor)]}
    arrays = {}
    for field in fields(predictor):
        value = getattr(predictor, field.name)
        if isinstance(value, np.ndarray):
            arrays[field.name] = value
        else:
            header[field.name] = plain(value)
    return header, arrays


def from_arrays(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Predictor:
    values = {**header, **arrays}
    kind = values.pop("kind")
    if kind not in KINDS:
        raise ValueError(f"the predictor's kind is {kind!r}, not one of {', '.join(KINDS)}")
    return KINDS[kind](**values)


def plain(value: Any) -> Any:
    """`value` with NumPy's numbers and arrays turned into JSON's."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def encode_array(array: NDArray[Any]) -> dict[str, Any]:
    """Without loss: a short array as readable numbers, a long one as base64."""
    if array.dtype.kind == "U":
        return {"type": "text", "shape": list(array.shape), "values": array.ravel().tolist()}
    entry: dict[str, Any] = {"type": array.dtype.name, "shape": list(array.shape)}
    if array.size <= _LONGEST_READABLE and np.isfinite(array).all():
        return entry | {"values": array.ravel().tolist()}
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return entry | {"base64": base64.b64encode(little_endian.tobytes()).decode()}


def decode_array(entry: Mapping[str, Any]) -> NDArray[Any]:
    kind = entry["type"]
    if kind == "text":
        return np.array(entry["values"], str).reshape(entry["shape"])
    if kind not in _TYPES:
        raise ValueError(f"an array has the type {kind!r}")
    if "values" in entry:
        return np.array(entry["values"], kind).reshape(entry["shape"])
    raw = base64.b64decode(entry["base64"], validate=True)
    return np.frombuffer(raw, np.dtype(kind).newbyteorder("<")).astype(kind).reshape(entry["shape"])
