"""Gene-expression classifiers that keep working in another laboratory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from invarix.classifiers.fisher import FisherDiscriminant
    from invarix.classifiers.snr import SNRSelector
    from invarix.classifiers.svm.estimator import InvariantSVC
    from invarix.classifiers.voting import WeightedVoting
    from invarix.evaluation.cross_validation import cross_predict
    from invarix.preprocessing.rma import rma

__version__ = "0.1.0"
__all__ = [
    "FisherDiscriminant",
    "InvariantSVC",
    "SNRSelector",
    "WeightedVoting",
    "cross_predict",
    "rma",
]

# Loaded on first use, so that a job pays only for the libraries it needs.
_HOMES = {
    "FisherDiscriminant": "classifiers.fisher",
    "InvariantSVC": "classifiers.svm.estimator",
    "SNRSelector": "classifiers.snr",
    "WeightedVoting": "classifiers.voting",
    "cross_predict": "evaluation.cross_validation",
    "rma": "preprocessing.rma",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'invarix' has no attribute {name!r}")
    return getattr(import_module(f"invarix.{_HOMES[name]}"), name)
