"""One cell of the grid: two Gaussian classes, drawn from a seed of the cell's own."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.models.learner import Learner, Task
from invarix.models.predictors import Predictor, predicted_codes


def generator(*key: object) -> np.random.Generator:
    """Random numbers that depend on the key's values alone, not on their place in a grid."""
    words = [part if isinstance(part, str) else float(str(part)).hex() for part in key]
    return np.random.default_rng(list(hashlib.sha256(" ".join(words).encode()).digest()))


@dataclass(frozen=True)
class Cell:
    key: tuple[int, int, float, int]  # seed, n, d, repeat
    train: Floats
    test: Floats
    codes: Indices  # of both sets

    @classmethod
    def draw(cls, seed: int, n: int, d: float, repeat: int, samples_per_class: int) -> Self:
        random = generator(seed, n, d, repeat)
        positive = random.uniform(0, 10, n)
        direction = random.standard_normal(n)
        centroids = np.array([positive + d * direction / np.linalg.norm(direction), positive])
        codes = np.repeat([0, 1], samples_per_class)
        train, test = centroids[codes] + random.standard_normal((2, len(codes), n))
        return cls((seed, n, d, repeat), train, test, codes)

    def fit(self, classifier: Learner, train: Floats) -> Predictor:
        task = Task(train, self.codes, np.arange(2))
        (predictor,) = classifier.fit_predictors(task, [np.arange(len(train))])
        return predictor

    def accuracy(self, predictor: Predictor, test: Floats) -> float:
        return np.count_nonzero(predicted_codes(predictor.scores(test)) == self.codes) / len(test)
