"""The stress test: held-out samples are distorted as they stand in the file, then classified."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.evaluation.metrics import accuracy, balanced_accuracy
from invarix.evaluation.noise import NOISES, Spread, draw, proportionate_noise
from invarix.models.predictors import Predictor, predicted_codes
from invarix.preprocess.normalise import Preprocessing

STRESS_COLUMNS = ("noise", "strength", "accuracy", "balanced_accuracy", "changed")
STRENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
KINDS = tuple(kind for kind in NOISES if kind != "none")
CONDITIONS = (("none", 0.0), *product(KINDS, STRENGTHS))
_STREAM = 6  # keeps these draws apart from others made from the run's seed


class StressTest:
    """A sample's draws depend on the seed and the repeat alone, so all models meet the same."""

    def __init__(self, raw: Floats, preprocessing: Preprocessing, seed: int) -> None:
        self._raw = raw
        self._preprocessing = preprocessing
        self._seed = seed
        self._spread = Spread.of(raw, logged=preprocessing.scale == "log2")

    def predict(self, predictor: Predictor, test: Indices, repeat: int = 0) -> NDArray[np.int16]:
        """Conditions x held-out samples: the class that the fold's predictor gives each."""
        draws = draw(np.random.default_rng([self._seed, _STREAM, repeat]), len(self._raw))[test]
        values = self._raw[test]
        if not self._preprocessing.needs_all_features:
            values = values.take(predictor.columns, axis=1)
            predictor = replace(predictor, columns=np.arange(len(predictor.columns)))
        predicted = np.empty((len(CONDITIONS), len(test)), np.int16)
        for row, (kind, strength) in zip(predicted, CONDITIONS, strict=True):
            noisy = proportionate_noise(values, kind, strength, draws, self._spread)
            row[:] = predicted_codes(predictor.scores(self._preprocessing.apply(noisy)))
        return predicted


def stress_rows(predicted: NDArray[Any], codes: Indices) -> list[dict[str, Any]]:
    """A row per noise type and strength, from the folds' `predict` results side by side."""
    by_condition = dict(zip(CONDITIONS, predicted.astype(np.intp), strict=True))
    clean = by_condition["none", 0.0]
    rows = []
    for kind, strength in product(KINDS, (0.0, *STRENGTHS)):
        calls = by_condition[kind, strength] if strength else clean
        rates = accuracy(codes, calls), balanced_accuracy(codes, calls)
        changed = float(np.mean(calls != clean))
        rows.append(dict(zip(STRESS_COLUMNS, (kind, strength, *rates, changed), strict=True)))
    return rows
