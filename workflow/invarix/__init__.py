"""Gene-expression classifiers that keep working in another laboratory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from invarix.auto_classifier import AutoClassifier
    from invarix.evaluation.cross_validation import cross_predict
    from invarix.interactive import read_dataset
    from invarix.models.filters import SNRSelector
    from invarix.models.fisher import FisherDiscriminant
    from invarix.models.fitted import load_model
    from invarix.models.svm.estimator import InvariantSVC
    from invarix.models.voting import WeightedVoting
    from invarix.preprocess.rma.fit import rma

__version__ = "0.2.0"
__all__ = [
    "AutoClassifier",
    "FisherDiscriminant",
    "InvariantSVC",
    "SNRSelector",
    "WeightedVoting",
    "cross_predict",
    "load_model",
    "read_dataset",
    "rma",
]

# Loaded on first use, so that a job pays only for the libraries it needs.
_HOMES = {
    "AutoClassifier": "auto_classifier",
    "FisherDiscriminant": "models.fisher",
    "InvariantSVC": "models.svm.estimator",
    "SNRSelector": "models.filters",
    "WeightedVoting": "models.voting",
    "cross_predict": "evaluation.cross_validation",
    "load_model": "models.fitted",
    "read_dataset": "interactive",
    "rma": "preprocess.rma.fit",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'invarix' has no attribute {name!r}")
    return getattr(import_module(f"invarix.{_HOMES[name]}"), name)
