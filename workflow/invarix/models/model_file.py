"""The model file: plain JSON, checked as it is read. docs/model-file.md describes the format."""

import base64
import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.dataset import SCALES, Dataset
from invarix.errors import InputError
from invarix.files import atomic_path
from invarix.models.portable import PortableModel, probes_of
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
from invarix.models.registry import INVARIANCES, ModelEntry
from invarix.preprocess.normalise import Preprocessing

FORMAT = "invarix-model"
FORMAT_VERSION = 1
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


def write_model(
    path: str | Path,
    dataset: Dataset,
    model: ModelEntry,
    predictor: Predictor,
    held_out_scores: Floats,
    held_out_rows: Indices,
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Save the predictor fitted on all of `dataset`, calibrated on the scores of held-out rows."""
    saved = PortableModel.build(
        dataset, model, predictor, held_out_scores, held_out_rows, provenance or {}
    )
    header, arrays = to_arrays(saved.predictor)
    del arrays["columns"]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": saved.model,
        "classes": saved.classes,
        "scale": saved.preprocessing.scale,
        "invariance": saved.invariance,
        "preprocessing": {k: v for k, v in asdict(saved.preprocessing).items() if k != "scale"},
        "calibration": {"method": "temperature", "slope": saved.slope},
        "provenance": plain(saved.provenance),
        "genes": saved.genes,
        "symbols": saved.symbols,
        "typical": [float(f"{value:.4g}") for value in saved.typical],
        "predictor": header | {"arrays": {name: encode_array(a) for name, a in arrays.items()}},
        "normalised_over": saved.normalised_over,
        "reading": saved.reading,
        "frozen": {name: encode_array(array) for name, array in saved.frozen.items()},
    }
    # One line per entry: short enough at the top to read, and quick to write.
    lines = (
        f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}'
        for key, value in document.items()
    )
    with atomic_path(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_model(path: str | Path) -> PortableModel:
    document = _read_document(Path(path))
    try:
        model = _parse(document)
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
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version!r}, and this invarix reads version "
            f"{FORMAT_VERSION}. Install the invarix that wrote it, or train the model again."
        )
    return document


def _parse(document: Mapping[str, Any]) -> PortableModel:
    genes = _texts(document, "genes")
    header = dict(document["predictor"])
    arrays = {name: decode_array(entry) for name, entry in header.pop("arrays").items()}
    if (method := document["calibration"]["method"]) != "temperature":
        raise ValueError(f"the calibration method is {method!r}")
    return PortableModel(
        model=dict(document["model"]),
        classes=_texts(document, "classes"),
        genes=genes,
        symbols=_texts(document, "symbols"),
        typical=np.array(document["typical"], np.float64),
        invariance=document["invariance"],
        preprocessing=Preprocessing(scale=document["scale"], **document["preprocessing"]),
        normalised_over=_texts(document, "normalised_over"),
        reading=dict(document["reading"]),
        frozen={name: decode_array(entry) for name, entry in document["frozen"].items()},
        predictor=from_arrays(header, arrays | {"columns": np.arange(len(genes))}),
        slope=float(document["calibration"]["slope"]),
        provenance=dict(document["provenance"]),
    )


def _texts(document: Mapping[str, Any], key: str) -> list[str]:
    texts = document[key]
    if not isinstance(texts, list) or not set(map(type, texts)) <= {str}:
        raise ValueError(f"'{key}' is not a list of texts")
    return texts


def _check(model: PortableModel) -> None:
    genes, classes = len(model.genes), len(model.classes)
    if len(set(model.genes)) < genes or not len(model.symbols) == len(model.typical) == genes:
        raise ValueError("'genes', 'symbols' and 'typical' must list each signature gene once")
    if classes < 2 or len(set(model.classes)) < classes:
        raise ValueError("'classes' must list two or more different names")
    if model.preprocessing.scale not in SCALES:
        raise ValueError(f"the scale is {model.preprocessing.scale!r}")
    if model.invariance not in INVARIANCES:
        raise ValueError(f"the invariance is {model.invariance!r}")
    if not 0 <= model.slope < np.inf:
        raise ValueError(f"the calibration's slope is {model.slope}")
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


def _check_reading(model: PortableModel) -> None:
    probes = probes_of(model.reading)
    merge = model.reading.get("merge_probes")
    if merge and (merge["rule"] not in ("max", "median") or {*merge["probes"]} != {*model.needed}):
        raise ValueError("'merge_probes' must give a known rule, and the probes of each gene")
    if model.frozen:
        from invarix.preprocess.rma.frozen import probe_sets_of

        frozen = model.frozen
        cells = {frozen["sizes"].sum(), len(frozen["cells"]), len(frozen["probe_effects"])}
        if probe_sets_of(frozen) != (probes or model.genes) or len(cells) > 1:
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
