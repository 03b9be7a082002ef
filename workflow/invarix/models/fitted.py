"""A fitted model in Python: it takes arrays, DataFrames, AnnData and Datasets, samples in rows."""

import copy
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.models.local_model import adapt_model
from invarix.models.model_file import read_model, save_model
from invarix.models.portable import PortableModel
from invarix.models.predict import Matched
from invarix.models.predictors import predicted_codes


class FittedModel:
    """Genes are matched by name, as `invarix predict` does. Every sample is given a class."""

    model_: PortableModel
    classes_: NDArray[Any]
    adaptation_: list[str]

    def decision_function(self, X: Any) -> Floats:
        """Of two classes, a score of zero or more means the second; of more, the highest wins."""
        dataset = self._samples(X)
        matched = Matched(self.model_, dataset, "X")
        for remark in matched.remarks:
            warnings.warn(remark, stacklevel=2)
        return matched.scores

    def predict(self, X: Any) -> NDArray[Any]:
        codes = predicted_codes(self.decision_function(X))
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """Samples x `classes_`. They hold in the laboratory of the training or adapting samples."""
        scores = self.decision_function(X)
        return self.model_.calibration.probabilities(scores)

    def adapt(self, X: Any, y: Sequence[Any] | None = None) -> Self:
        """A new model for the laboratory of `X`; its `adaptation_` says what changed.

        `y` may hold None or NaN for a sample of unknown class. Passing such samples states that
        every class is among them.
        """
        dataset = self._samples(X)
        labels = None
        if y is not None:
            if len(y) != len(dataset.samples):
                raise InputError(f"y has {len(y)} labels for {len(dataset.samples)} samples.")
            name_of = dict(zip(self.classes_.tolist(), self.model_.classes, strict=True))
            labels = [None if _is_unknown(label) else name_of.get(label, str(label)) for label in y]
        local = copy.copy(self)
        local.model_, local.adaptation_ = adapt_model(self.model_, dataset, labels, True)
        return local

    def save(self, path: str | Path) -> None:
        """Write the model file that `invarix predict` and `load_model` read."""
        save_model(path, self.model_)

    def _samples(self, X: Any) -> Dataset:
        if (named := named_dataset(X)) is not None:
            return named
        unnamed = numbered_dataset(X)
        trained_on = self.model_.provenance.get("features")
        if len(unnamed.features) != trained_on or not set(self.model_.genes) <= {*unnamed.features}:
            raise InputError(
                "X has no gene names, so its columns cannot be matched with the model's genes. "
                "Give a DataFrame with a column for each gene, or AnnData."
            )
        return unnamed


def load_model(path: str | Path) -> FittedModel:
    """Any model file, of a run, of `invarix adapt` or of `save`."""
    loaded = FittedModel()
    loaded.model_ = read_model(path)
    loaded.classes_ = np.array(loaded.model_.classes)
    return loaded


def named_dataset(X: Any) -> Dataset | None:
    """`X` as a dataset, if its columns have names."""
    if isinstance(X, Dataset):
        return X
    if hasattr(X, "var_names"):
        from invarix.io.h5ad import from_anndata

        return _distinct(replace(from_anndata(X, "X"), name="X"))
    if not hasattr(X, "columns") or list(X.columns) == list(range(len(X.columns))):
        return None
    samples = list(map(str, getattr(X, "index", range(len(X)))))
    return _distinct(Dataset.of(_numbers(X), list(map(str, X.columns)), samples, name="X"))


def _distinct(dataset: Dataset) -> Dataset:
    if repeated := [gene for gene, count in Counter(dataset.features).items() if count > 1]:
        raise InputError(f"X has the column {listed(repeated)} twice. Merge or rename them.")
    return dataset


def numbered_dataset(X: ArrayLike) -> Dataset:
    """Columns without names are called x0, x1 and so on, as in scikit-learn."""
    values = _numbers(X)
    genes = [f"x{column}" for column in range(values.shape[1])]
    table = {"feature": genes, "ids": [""] * len(genes), "aliases": [""] * len(genes)}
    return Dataset(values, table, {"sample": list(map(str, range(len(values))))}, name="X")


def _numbers(X: Any) -> Floats:
    if hasattr(X, "iloc"):  # whose nullable columns have no NaN of their own
        X = X.to_numpy(np.float64, na_value=np.nan)
    values = np.ascontiguousarray(X, np.float64)
    if values.ndim != 2 or np.isinf(values).any():
        raise InputError("X must be samples x genes, with NaN for a missing value and no infinity.")
    return values


def _is_unknown(label: Any) -> bool:
    return str(label) in ("None", "nan", "<NA>", "")
