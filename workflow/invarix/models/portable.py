"""A fitted model together with all that it needs to classify a stranger's samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from invarix import __version__
from invarix.arrays import Floats, Indices
from invarix.dataset import Columns, Dataset, take_rows
from invarix.evaluation.metrics import Target, rates
from invarix.models.adapt import ScoreProfile
from invarix.models.calibration import Calibration
from invarix.models.predictors import PairPredictor, Predictor, predicted_codes
from invarix.models.registry import ModelEntry, ModelSpec, invariance_of, needs_order_kept
from invarix.models.screening import Tolerance
from invarix.models.typical import WATCHED, Typical, spaced
from invarix.preprocess.genes import identified
from invarix.preprocess.impute import gene_means
from invarix.preprocess.normalise import Preprocessing

FEATURE_COLUMNS = ("feature", "symbol", "ids", "aliases")
_AVERAGED = 300  # samples, for the means that stand in for a gap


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
    feature_table: Columns  # `feature`, `symbol`, `ids` and `aliases` of every gene that is read
    invariance: str
    preprocessing: Preprocessing
    normalised_over: list[str]  # the genes that normalisation reads; empty without it
    reading: dict[str, Any]
    frozen: dict[str, NDArray[Any]]
    predictor: Predictor
    means: Floats  # of the preprocessed signature, so that a sample with gaps still has a score
    calibration: Calibration
    score_profile: ScoreProfile | None  # of the held-out scores; format 1 has none
    typical: dict[str, Typical]  # of the `signature` and, but for format 1, of `landmarks`
    provenance: dict[str, Any]

    @property
    def needed(self) -> list[str]:
        """The genes on which a score depends."""
        return self.normalised_over or self.genes

    @property
    def symbols(self) -> list[str]:
        """Of the signature."""
        table = self.feature_table
        symbol_of = dict(zip(table["feature"], table["symbol"], strict=True))
        return [symbol_of[gene] for gene in self.genes]

    @property
    def known_names(self) -> list[str]:
        """What a file may call the model's genes; enough to tell them from its samples."""
        table, ids = self.feature_table, self.feature_table.get("ids", [])
        some = "|".join(ids[:: len(ids) // (2 * WATCHED) + 1]).split("|")
        others = [name for name in (*some, *table["symbol"][:WATCHED]) if is_telling(name)]
        return list(dict.fromkeys([*probes_of(self.reading), *table["feature"], *others]))

    @property
    def tolerance(self) -> Tolerance:
        own = "monotone" if self.predictor.tolerates_absent else self.invariance
        by_order = own == "monotone" and not isinstance(self.predictor, PairPredictor)
        normalised = self.preprocessing.normalise != "none"
        return Tolerance(
            any_scale=own == "monotone",
            factor=normalised or own in ("scale", "affine", "monotone"),
            offset=normalised or own in ("shift", "affine", "monotone"),
            stretch=by_order,
        )

    def shifted(self, by: Floats) -> Self:
        """With each score lower by `by`, which may cost some of the guarantee."""
        predictor = self.predictor.shifted(by)
        before, after = (
            guarantee_of(self.preprocessing, self.model, own) for own in (self.predictor, predictor)
        )
        invariance = self.invariance if after == before else after
        return replace(self, predictor=predictor, invariance=invariance)

    @classmethod
    def build(
        cls,
        dataset: Dataset,
        model: ModelEntry,
        predictor: Predictor,
        held_out_scores: Floats,
        held_out_rows: Indices,
        provenance: Mapping[str, Any] | None = None,
        reads: Dataset | None = None,
    ) -> Self:
        """From the predictor of all samples, and the scores that cross-validation gave rows.

        It takes files like the dataset's own, or like those of `reads`, of the same features.
        """
        dataset, columns = identified(dataset), predictor.columns
        reads = reads or dataset
        trained, preprocessing = (
            # A predictor that tolerates absent genes reads only their order.
            Preprocessing(own.scale)
            if predictor.tolerates_absent
            else preprocessing_for(own, model)
            for own in (dataset, reads)
        )
        whole = preprocessing.needs_all_features
        watched = {"landmarks": _landmarks(dataset), "signature": spaced(columns, WATCHED)}
        read = (
            np.arange(len(dataset.features)) if whole else np.union1d(columns, watched["landmarks"])
        )
        table = take_rows(
            {"symbol": [""] * len(dataset.features)} | dataset.feature_table, read.tolist()
        )
        some = spaced(np.arange(len(dataset.matrix)), _AVERAGED)
        if trained.needs_all_features:
            signature = trained.apply(dataset.matrix[some]).take(columns, axis=1)
        else:
            signature = trained.apply(dataset.matrix[np.ix_(some, columns)])
        reading = _reading_for(reads, table["feature"])
        codes, studies = dataset.codes[held_out_rows], dataset.studies
        calibration = Calibration.fit(held_out_scores, codes, len(np.unique(held_out_rows)))
        profile = ScoreProfile.of(
            held_out_scores, codes, studies and np.array(studies)[held_out_rows]
        )
        lean = profile.lean(predictor)
        return cls(
            model=dict(sorted(ModelSpec.of(model).settings().items())),
            classes=dataset.classes,
            genes=[dataset.features[column] for column in columns],
            feature_table={name: table[name] for name in FEATURE_COLUMNS},
            invariance=file_guarantee(reads, model, predictor),
            preprocessing=preprocessing,
            normalised_over=dataset.features if whole else [],
            reading=reading,
            frozen=_frozen_for(reads, probes_of(reading) or table["feature"]),
            predictor=replace(predictor, columns=np.arange(len(columns))),
            means=np.nan_to_num(gene_means(signature)),
            calibration=calibration.shifted(lean).at_shares(Target.of(dataset).shares),
            score_profile=profile.shifted(lean),
            typical={name: _typical_of(dataset, own) for name, own in watched.items()},
            provenance={
                "invarix": __version__,
                "dataset": dataset.name,
                "citation": dataset.citation,
                "inputs": dataset.inputs,
                "class_sizes": np.bincount(dataset.codes).tolist(),
                "features": len(dataset.features),
                "held_out": rates(codes, held_out_scores),
                **(provenance or {}),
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


def is_telling(name: str) -> bool:
    """A short number is some gene's Entrez id, but more likely a sample's."""
    return len(name) > (4 if name.isdecimal() else 0)


def _landmarks(dataset: Dataset) -> Indices:
    """Features from all over the matrix: those that vary and, if possible, have a known gene."""
    varied = np.fmax.reduce(dataset.matrix) > np.fmin.reduce(dataset.matrix)
    named = varied & np.array(list(map(bool, dataset.feature_table["ids"])))
    return spaced(np.flatnonzero(named if named.sum() >= WATCHED else varied), WATCHED)


def _typical_of(dataset: Dataset, columns: Indices) -> Typical:
    genes = [dataset.features[column] for column in columns]
    return Typical.of(genes, dataset.matrix.take(columns, axis=1), dataset.codes, dataset.scale)


def _reading_for(dataset: Dataset, genes: list[str]) -> dict[str, Any]:
    reading = {key: value for key, value in dataset.reading.items() if key != "averaged"}
    if merge := reading.get("merge_probes"):
        reading["merge_probes"] = merge | {"probes": {g: merge["probes"][g] for g in genes}}
    return reading


def _frozen_for(dataset: Dataset, probe_sets: list[str]) -> dict[str, NDArray[Any]]:
    if not dataset.frozen:
        return {}
    from invarix.preprocess.rma.frozen import restrict

    return restrict(dataset.frozen, probe_sets)
