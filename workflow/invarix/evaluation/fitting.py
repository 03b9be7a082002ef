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
    """The invariance that holds from the user's file to the predicted class."""
    own = predictor.details.get("invariance", invariance_of(model["model"]))
    if isinstance(own, list):  # one per class
        own = own[0] if len(set(own)) == 1 else "none"
    return preprocessing.guarantee(own)
