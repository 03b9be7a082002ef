"""Stacked auto-encoders: layer-wise pretraining, then fine-tuning on the labels.

Full-batch training of tanh layers: one at a time as auto-encoders, then all on the labels.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from invarix.arrays import Floats, Indices
from invarix.errors import InputError
from invarix.models.classifier import Classifier
from invarix.models.learner import Task
from invarix.models.reference_predictors import NetworkPredictor

Singles: TypeAlias = NDArray[np.float32]

_STEP = 0.03  # of Adam, in units of a weight's starting size


class Layer(NamedTuple):
    weights: Singles  # inputs x outputs
    bias: Singles

    def encode(self, inputs: Singles) -> Singles:
        return np.tanh(inputs @ self.weights + self.bias)


def random_layer(inputs: int, outputs: int, random: np.random.Generator) -> Layer:
    weights = random.standard_normal((inputs, outputs), np.float32)
    return Layer(weights * _starting_size(inputs, outputs), np.zeros(outputs, np.float32))


def _starting_size(inputs: int, outputs: int) -> float:
    return float(np.sqrt(2 / (inputs + outputs)))  # Glorot's


def reconstruction_gradients(layer: Layer, offset: Singles, inputs: Singles) -> list[Singles]:
    """Of half the summed squared error of `encode(inputs) @ weights.T + offset`."""
    code = layer.encode(inputs)
    error = code @ layer.weights.T + offset - inputs
    inner = (error @ layer.weights) * (1 - code * code)
    weights = np.vstack([inputs, error]).T @ np.vstack([inner, code])
    return [weights, inner.sum(axis=0), error.sum(axis=0)]


def label_gradients(layers: Sequence[Layer], inputs: Singles, targets: Singles) -> list[Singles]:
    """Of the summed cross-entropy of a softmax on the last layer, which is linear."""
    signals = [inputs]
    for layer in layers[:-1]:
        signals.append(layer.encode(signals[-1]))
    logits = signals[-1] @ layers[-1].weights + layers[-1].bias
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    error = odds / odds.sum(axis=1, keepdims=True) - targets
    gradients: list[Singles] = []
    for layer, signal in zip(layers[::-1], signals[::-1], strict=True):
        gradients[:0] = [signal.T @ error, error.sum(axis=0)]
        if signal is not inputs:
            error = (error @ layer.weights.T) * (1 - signal * signal)
    return gradients


def pretrain(layer: Layer, inputs: Singles, epochs: int) -> None:
    """Teach `layer`, in place, to keep what rebuilds its inputs through the same weights."""
    offset = inputs.mean(axis=0)
    steps = [_STEP * _starting_size(*layer.weights.shape)] * 3
    _adam([*layer, offset], steps, lambda: reconstruction_gradients(layer, offset, inputs), epochs)


def fine_tune(layers: Sequence[Layer], inputs: Singles, targets: Singles, epochs: int) -> None:
    """Fit all layers, in place, to one-hot `targets`."""
    parameters = [array for layer in layers for array in layer]
    steps = [_STEP * _starting_size(*layer.weights.shape) for layer in layers for _ in layer]
    _adam(parameters, steps, lambda: label_gradients(layers, inputs, targets), epochs)


def _adam(
    parameters: Sequence[Singles],
    steps: Sequence[float],
    gradients: Callable[[], list[Singles]],
    epochs: int,
) -> None:
    """Adam with decays 0.9 and 0.999. The moments are kept as sums, which saves two passes."""
    sums = [np.zeros_like(parameter) for parameter in parameters]
    squares = [np.full_like(parameter, 1e-12) for parameter in parameters]
    for epoch in range(1, epochs + 1):
        unbias = 0.1 / (1 - 0.9**epoch) * ((1 - 0.999**epoch) / 0.001) ** 0.5
        for parameter, step, work, total, square in zip(
            parameters, steps, gradients(), sums, squares, strict=True
        ):
            total *= 0.9
            total += work
            square *= 0.999
            square += np.square(work, out=work)
            np.divide(total, np.sqrt(square, out=work), out=work)
            work *= step * unbias
            parameter -= work


class StackedAutoencoder(Classifier):
    """Three tanh layers of u, u/4 and u/16 units (rounded up) under a softmax.

    The inputs are coordinates in the training samples' full principal basis. That keeps every
    distance between them, with fewer columns than there are samples.
    """

    def __init__(
        self,
        units: int = 500,
        pretraining_epochs: int = 40,
        fine_tuning_epochs: int = 60,
        random_state: int | None = 0,
    ) -> None:
        self.units = units
        self.pretraining_epochs = pretraining_epochs
        self.fine_tuning_epochs = fine_tuning_epochs
        self.random_state = random_state

    def fit_predictors(self, task: Task, trains: Sequence[Indices]) -> Iterator[NetworkPredictor]:
        if self.units < 1:
            raise InputError("An auto-encoder needs at least one unit: raise units.")
        libraries = ThreadpoolController()
        for train in trains:
            # Training amplifies rounding, which differs with the number of BLAS threads.
            with libraries.limit(limits=1, user_api="blas"):
                predictor = self._train(task.subset(train))
            yield predictor

    def _train(self, task: Task) -> NetworkPredictor:
        centre = task.X.mean(axis=0)
        basis, coordinates = principal_basis(task.X - centre)
        random = np.random.default_rng(self.random_state)
        signal = inputs = coordinates.astype(np.float32)
        layers = []
        for divisor in (1, 4, 16):
            layers.append(random_layer(signal.shape[1], -(-self.units // divisor), random))
            pretrain(layers[-1], signal, self.pretraining_epochs)
            signal = layers[-1].encode(signal)
        layers.append(random_layer(signal.shape[1], len(task.classes), random))
        layers[-1].weights[:] = 0  # so that no class starts out favoured by chance
        targets = np.eye(len(task.classes), dtype=np.float32)[task.codes]
        fine_tune(layers, inputs, targets, self.fine_tuning_epochs)
        return NetworkPredictor(
            np.arange(len(centre)),
            centre,
            basis,
            np.array([len(layer.bias) for layer in layers]),
            np.concatenate([layer.weights.ravel() for layer in layers], dtype=np.float64),
            np.concatenate([layer.bias for layer in layers], dtype=np.float64),
        )


def principal_basis(centred: Floats) -> tuple[Floats, Floats]:
    """All principal axes (rows) and the samples' coordinates, scaled to a mean variance of 1."""
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    if variances[-1] <= 0:  # identical samples
        return np.zeros((1, centred.shape[1])), np.zeros((len(centred), 1))
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1]
    lengths, vectors = np.sqrt(variances[kept]), vectors[:, kept]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    spread = np.sqrt(np.mean(lengths**2) / len(centred))
    return (vectors / (lengths * spread)).T @ centred, vectors * (lengths / spread)
