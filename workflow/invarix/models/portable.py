"""A fitted model together with all that it needs to classify a stranger's samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from invarix import __version__
from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.metrics import rates
from invarix.models.calibration import fit_slope
from invarix.models.predictors import PairPredictor, Predictor, predicted_codes
from invarix.models.registry import ModelEntry, ModelSpec, invariance_of, needs_order_kept
from invarix.preprocess.normalise import Preprocessing

_LANDMARKS = 20


def preprocessing_for(dataset: Dataset, model: ModelEntry) -> Preprocessing:
    return Preprocessing.of(dataset, needs_order_kept(ModelSpec.of(model).id))


def guarantee_of(preprocessing: Preprocessing, model: ModelEntry, predictor: Predictor) -> str:
    """The invariance that holds from the dataset's matrix to the predicted class."""
    own = predictor.details.get("invariance", invariance_of(ModelSpec.of(model).id))
    if isinstance(own, list):  # one per class
        own = own[0] if len(set(own)) == 1 else "none"
    # A score that grows with the sample's scale keeps its side of zero, but of no other threshold.
    grows = own != "monotone" or isinstance(predictor, PairPredictor)
    if predictor.offsets is not None and grows:
        own = "none" if own in ("none", "scale") else "shift"
    return preprocessing.guarantee(own)


def file_guarantee(dataset: Dataset, model: ModelEntry, predictor: Predictor) -> str:
    """The invariance that holds from the user's file to the predicted class."""
    guarantee = guarantee_of(preprocessing_for(dataset, model), model, predictor)
    reading = dataset.reading
    # Reading can void it too. Only quantification files, which have a `level`, bring their TPM.
    if dataset.normalise == "tpm" and reading.get("measure") == "tpm" and "level" not in reading:
        return "scale"  # each count is divided by its gene's length
    if guarantee == "monotone" and _reads_a_mean(dataset, predictor):
        return "affine"
    return guarantee


def _reads_a_mean(dataset: Dataset, predictor: Predictor) -> bool:
    """Whether a signature gene has several rows in the file, which are averaged."""
    averaged = set(dataset.reading.get("averaged", ()))
    probes = dataset.reading.get("merge_probes", {}).get("probes", {})
    genes = (dataset.features[column] for column in predictor.columns)
    return any(averaged.intersection(probes.get(gene, [gene])) for gene in genes)


@dataclass(frozen=True)
class PortableModel:
    """`genes` is the signature, in the order of the predictor's columns."""

    model: dict[str, Any]  # the id and options, as in the config
    classes: list[str]
    genes: list[str]
    symbols: list[str]
    typical: Floats  # each signature gene's median in the training file, to recognise its scale
    invariance: str
    preprocessing: Preprocessing
    normalised_over: list[str]  # the genes that normalisation reads; empty without it
    reading: dict[str, Any]
    frozen: dict[str, NDArray[Any]]
    predictor: Predictor
    slope: float  # of the calibration
    provenance: dict[str, Any]

    @property
    def needed(self) -> list[str]:
        """The genes that a prediction reads."""
        return self.normalised_over or self.genes

    @classmethod
    def build(
        cls,
        dataset: Dataset,
        model: ModelEntry,
        predictor: Predictor,
        held_out_scores: Floats,
        held_out_rows: Indices,
        provenance: Mapping[str, Any],
    ) -> Self:
        """From the predictor of all samples, and the scores that cross-validation gave rows."""
        columns = predictor.columns.tolist()
        genes = [dataset.features[column] for column in columns]
        preprocessing = preprocessing_for(dataset, model)
        over = dataset.features if preprocessing.needs_all_features else []
        codes = dataset.codes[held_out_rows]
        reading = _reading_for(dataset, over or genes)
        return cls(
            model=dict(sorted(ModelSpec.of(model).settings().items())),
            classes=dataset.classes,
            genes=genes,
            symbols=[dataset.symbols[column] if dataset.symbols else "" for column in columns],
            typical=_medians(dataset.matrix.take(columns, axis=1)),
            invariance=file_guarantee(dataset, model, predictor),
            preprocessing=preprocessing,
            normalised_over=over,
            reading=reading,
            frozen=_frozen_for(dataset, probes_of(reading) or genes),
            predictor=replace(predictor, columns=np.arange(len(columns))),
            slope=fit_slope(held_out_scores, codes, len(np.unique(held_out_rows))),
            provenance={
                "invarix": __version__,
                "dataset": dataset.name,
                "citation": dataset.citation,
                "inputs": dataset.inputs,
                "class_sizes": np.bincount(dataset.codes).tolist(),
                "features": len(dataset.features),
                "held_out": rates(codes, held_out_scores),
                **provenance,
            },
        )


def call_columns(classes: Sequence[str]) -> list[str]:
    by_class = [f"score_{label}" for label in classes] if len(classes) > 2 else []
    return ["predicted", "score", *by_class]


def call_rows(classes: Sequence[str], scores: Floats) -> list[list[Any]]:
    """With more than two classes, `score` is the predicted class's."""
    shown = np.c_[scores] if scores.ndim == 1 else np.c_[scores.max(axis=1), scores]
    codes = predicted_codes(scores)
    return [[classes[code], *row] for code, row in zip(codes, shown.tolist(), strict=True)]


def probes_of(reading: Mapping[str, Any]) -> list[str]:
    """The probes that are merged into genes, if any are."""
    merged = reading["merge_probes"]["probes"] if "merge_probes" in reading else {}
    return [probe for probes in merged.values() for probe in probes]


def _medians(values: Floats) -> Floats:
    ranked = np.sort(values, axis=0)  # NaN sorts last; np.nanmedian takes ten times as long
    middle = (~np.isnan(values)).sum(axis=0, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(ranked, middle, axis=0)[0])


def _reading_for(dataset: Dataset, genes: list[str]) -> dict[str, Any]:
    reading = {key: value for key, value in dataset.reading.items() if key != "averaged"}
    if merge := reading.get("merge_probes"):
        reading["merge_probes"] = merge | {"probes": {g: merge["probes"][g] for g in genes}}
    if not genes:  # a table's orientation is told by the ids in it
        reading["landmarks"] = (probes_of(dataset.reading) or dataset.features)[:_LANDMARKS]
    return reading


def _frozen_for(dataset: Dataset, probe_sets: list[str]) -> dict[str, NDArray[Any]]:
    if not dataset.frozen:
        return {}
    from invarix.preprocess.rma.frozen import restrict

    return restrict(dataset.frozen, probe_sets)
