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
from invarix.dataset import Dataset
from invarix.evaluation.metrics import accuracy, balanced_accuracy
from invarix.models.predictors import Predictor, predicted_codes
from invarix.preprocess.normalise import Preprocessing
from invarix.preprocess.quality import relative_depth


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
PER_SAMPLE = tuple(kind for kind in NOISES if kind != "none")
KINDS = (*PER_SAMPLE, "gene-wise", "thinning")
_CLEAN, _EQUAL_DEPTH = ("none", 0.0), ("equal depth", 0.0)
CONDITIONS = (_CLEAN, *product(KINDS, STRENGTHS), _EQUAL_DEPTH)
_NOT_APPLICABLE = -1
_STREAM = 6  # keeps these draws apart from others made from the run's seed
_GENES_FOR_SPREAD = 2000


class StressTest:
    """Distorts held-out samples as they stand in the file, with the same draws for all models."""

    def __init__(self, dataset: Dataset, preprocessing: Preprocessing, seed: int) -> None:
        self._raw, self._preprocessing, self._seed = dataset.matrix, preprocessing, seed
        self._spread = Spread.of(self._raw, logged=dataset.scale == "log2")
        random = np.random.default_rng([seed, _STREAM, 0])
        self._draws = draw(random, len(self._raw))
        self._bias = random.normal(0, _typical_gene_sd(dataset), self._raw.shape[1])
        self._to_equal_depth = _to_equal_depth(dataset) if dataset.scale == "counts" else None

    def predict(self, predictor: Predictor, test: Indices) -> NDArray[np.int16]:
        """Conditions x held-out samples: the class that the fold's predictor gives each."""
        columns: Indices | slice = slice(None)
        if not self._preprocessing.needs_all_features:
            columns = predictor.columns
            predictor = replace(predictor, columns=np.arange(len(predictor.columns)))
        values = np.ascontiguousarray(self._raw[test][:, columns])
        predicted = np.full((len(CONDITIONS), len(test)), _NOT_APPLICABLE, np.int16)
        for row, (kind, strength) in zip(predicted, CONDITIONS, strict=True):
            if kind in NOISES:
                noisy = proportionate_noise(values, kind, strength, self._draws[test], self._spread)
            elif kind == "gene-wise":
                bias = strength * self._bias[columns]
                noisy = values + bias if self._spread.logged else values * np.exp2(bias)
            elif self._to_equal_depth is not None:
                kept = np.full(len(test), 4.0**-strength)
                kept = kept if kind == "thinning" else self._to_equal_depth[test]
                noisy = np.array([*map(self._thinned, test, kept)])[:, columns]
            else:
                continue
            row[:] = predicted_codes(predictor.scores(self._preprocessing.apply(noisy)))
        return predicted

    def _thinned(self, row: int, kept: float) -> Floats:
        """The sample as if only a random share of its reads had been sequenced."""
        counts = self._raw[row].copy()
        read = np.flatnonzero(counts > 0)
        random = np.random.default_rng([self._seed, _STREAM, 1, row])
        counts[read] = random.binomial(np.rint(counts[read]).astype(np.int64), kept)
        return counts


def _typical_gene_sd(dataset: Dataset) -> float:
    """On the log scale."""
    values = dataset.matrix[:, :: max(1, dataset.matrix.shape[1] // _GENES_FOR_SPREAD)]
    logged = values if dataset.scale == "log2" else np.log2(np.maximum(values, 0) + 1)
    deviations = np.nanstd(logged[:, ~np.isnan(logged).all(axis=0)], axis=0)
    return float(np.median(deviations[deviations > 0])) if deviations.any() else 0.0


def _to_equal_depth(dataset: Dataset) -> Floats:
    """The share of each sample's reads that leaves the shallowest class's lower quartile."""
    depth, codes = relative_depth(dataset.matrix), dataset.codes
    common = min(np.quantile(depth[codes == code], 0.25) for code in np.unique(codes))
    return np.divide(common, depth, out=np.ones(len(depth)), where=depth > common)


def calls_at_equal_depth(predicted: NDArray[Any]) -> Indices | None:
    """From the folds' `predict` results side by side. None unless the values are counts."""
    calls = predicted[-1:].ravel().astype(np.intp)  # work that was not thorough has no row
    return calls if len(calls) and _NOT_APPLICABLE not in calls else None


def stress_rows(predicted: NDArray[Any], codes: Indices) -> list[dict[str, Any]]:
    """A row per noise type and strength, from the folds' `predict` results side by side."""
    by_condition = dict(zip(CONDITIONS, predicted.astype(np.intp), strict=True))
    clean = by_condition[_CLEAN]
    kinds = (kind for kind in KINDS if _NOT_APPLICABLE not in by_condition[kind, STRENGTHS[0]])
    rows = []
    for kind, strength in product(kinds, (0.0, *STRENGTHS)):
        calls = by_condition[kind, strength] if strength else clean
        rates = accuracy(codes, calls), balanced_accuracy(codes, calls)
        changed = float(np.mean(calls != clean))
        rows.append(dict(zip(STRESS_COLUMNS, (kind, strength, *rates, changed), strict=True)))
    return rows
