"""What a model entry implies for a dataset: its preprocessing and its guarantee."""

from collections.abc import Mapping
from typing import Any

from invarix.classifiers.predictors import Predictor
from invarix.dataset import Dataset
from invarix.models import invariance_of, needs_order_kept
from invarix.preprocessing.steps import Preprocessing


def preprocessing_for(dataset: Dataset, model: Mapping[str, Any]) -> Preprocessing:
    return Preprocessing.of(dataset, needs_order_kept(model["model"]))


def guarantee_of(
    preprocessing: Preprocessing, model: Mapping[str, Any], predictor: Predictor
) -> str:
    """The invariance that holds from the dataset's matrix to the predicted class."""
    own = predictor.details.get("invariance", invariance_of(model["model"]))
    if isinstance(own, list):  # one per class
        own = own[0] if len(set(own)) == 1 else "none"
    return preprocessing.guarantee(own)


def file_guarantee(dataset: Dataset, model: Mapping[str, Any], predictor: Predictor) -> str:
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
