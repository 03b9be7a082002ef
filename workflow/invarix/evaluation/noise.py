"""Per-sample distortions (Lausser et al. 2020), and the stress test that applies them.

Adding a noise type is one row of `NOISES`. Draws are kept apart from strengths, so that one set of
draws serves every strength and model.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.evaluation.metrics import accuracy, balanced_accuracy
from invarix.models.predictors import Predictor, predicted_codes
from invarix.preprocess.normalise import Preprocessing


@dataclass(frozen=True)
class Noise:
    formula: str
    withstood_by: tuple[str, ...]  # the invariances under which no prediction changes
    scales: bool = False
    shifts: bool = False
    bends: bool = False


NOISES = {
    "none": Noise("x", ("none", "scale", "shift", "affine", "monotone")),
    "scale": Noise("a x", ("scale", "affine", "monotone"), scales=True),
    "shift": Noise("x + c", ("shift", "affine", "monotone"), shifts=True),
    "affine": Noise("a x + c", ("affine", "monotone"), scales=True, shifts=True),
    "exponential": Noise("exp(k x)", ("monotone",), bends=True),
}
_SMALLEST_FACTOR = 1e-5


def draw(random: np.random.Generator, samples: int) -> Floats:
    """Samples x 2 uniform numbers: the first sets a factor or a bend, the second an offset."""
    return random.random((samples, 2))


def paper_noise(X: Floats, kind: str, p: float, draws: Floats) -> Floats:
    """The paper's noise: a, k ~ U(1e-5, p), c ~ U(-p, p), exp(0.2 k x); none at p = 0.

    For class-wise noise, pass `draw(random, classes)[codes]`.
    """
    if p == 0:
        return X
    noise = NOISES[kind]
    factor = _SMALLEST_FACTOR + (p - _SMALLEST_FACTOR) * draws[:, :1]
    if noise.bends:
        X = np.exp(0.2 * factor * X)
    if noise.scales:
        X = factor * X
    return X + p * (2 * draws[:, 1:] - 1) if noise.shifts else X


@dataclass(frozen=True)
class Spread:
    """The units in which noise on real data is measured."""

    centre: float
    width: float  # the interquartile range
    reach: float  # the largest distance from the centre
    logged: bool

    @classmethod
    def of(cls, X: Floats, logged: bool = True) -> Self:
        thinned = X[:, :: max(1, X.size // 100_000)]
        low, centre, high = map(float, np.nanpercentile(thinned, [25, 50, 75]))
        reach = float(max(np.nanmax(X) - centre, centre - np.nanmin(X))) or 1.0
        return cls(centre, (high - low) or float(np.nanstd(thinned)) or 1.0, reach, logged)


def proportionate_noise(
    X: Floats, kind: str, strength: float, draws: Floats, spread: Spread
) -> Floats:
    """The same noise types in the data's own units, and none at strength 0.

    Factors reach from 2^-strength to 2^strength, and offsets `strength` interquartile ranges.
    Intensities and counts only gain a background, since they cannot lose more than they have.
    """
    if strength == 0:
        return X
    noise = NOISES[kind]
    signed = strength * (2 * draws - 1)
    if noise.bends:
        X = _bend(X, signed[:, :1], spread)
    if noise.scales:
        X = np.exp2(signed[:, :1]) * X
    if noise.shifts:
        X = X + spread.width * (signed[:, 1:] if spread.logged else strength * draws[:, 1:])
    return X


def _bend(X: Floats, curvature: Floats, spread: Spread) -> Floats:
    if not spread.logged:
        # exp(k log x), a power law: the exponential of an intensity itself would overflow.
        return np.copysign(spread.width * np.abs(X / spread.width) ** np.exp2(curvature / 4), X)
    rate = np.where(curvature == 0, 1e-9, curvature) / spread.reach
    return spread.centre + np.expm1(rate * (X - spread.centre)) / rate


STRESS_COLUMNS = ("noise", "strength", "accuracy", "balanced_accuracy", "changed")
STRENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
KINDS = tuple(kind for kind in NOISES if kind != "none")
CONDITIONS = (("none", 0.0), *product(KINDS, STRENGTHS))
_STREAM = 6  # keeps these draws apart from others made from the run's seed


class StressTest:
    """Distorts held-out samples as they stand in the file, with the same draws for all models."""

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
