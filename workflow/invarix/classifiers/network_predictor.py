"""The decision rule of a small neural network."""

from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.classifiers.predictors import Predictor


@dataclass(frozen=True)
class NetworkPredictor(Predictor):
    """A projection, layers of tanh units, and a linear layer that gives the log odds."""

    centre: Floats  # per column
    basis: Floats  # components x columns
    widths: Indices  # of each layer's output
    weights: Floats  # each layer's inputs x outputs, flattened, one layer after another
    biases: Floats  # likewise

    def _score(self, values: Floats) -> Floats:
        # BLAS would round a row differently according to its neighbours.
        signal = np.einsum("ij,kj->ik", values - self.centre, self.basis)
        sizes = self.widths * [len(self.basis), *self.widths[:-1]]
        weights = np.split(self.weights, np.cumsum(sizes)[:-1])
        biases = np.split(self.biases, np.cumsum(self.widths)[:-1])
        for flat, bias in zip(weights, biases, strict=True):
            summed = np.einsum("ij,jk->ik", signal, flat.reshape(-1, len(bias))) + bias
            signal = np.tanh(summed)
        return summed[:, 1:] - summed[:, :1] if summed.shape[1] == 2 else summed
