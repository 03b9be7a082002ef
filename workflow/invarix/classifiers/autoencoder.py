"""Stacked auto-encoders: layer-wise pretraining, then fine-tuning on the labels."""

from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from invarix.arrays import Floats, Indices
from invarix.classifiers.base import Classifier
from invarix.classifiers.network_predictor import NetworkPredictor
from invarix.classifiers.network_training import fine_tune, pretrain, random_layer
from invarix.classifiers.task import Task
from invarix.errors import InputError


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
