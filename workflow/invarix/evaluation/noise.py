"""Per-sample distortions (Lausser et al. 2020), and the stress test that applies them.

Adding a noise type is one row of `NOISES`. Draws are kept apart from strengths, so that one set of
draws serves every strength and model.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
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
PER_SAMPLE = tuple(kind for kind in NOISES if kind != "none")
KINDS = (*PER_SAMPLE, "gene-wise", "thinning")
_CLEAN, _EQUAL_DEPTH = ("none", 0.0), ("equal depth", 0.0)
CONDITIONS = (_CLEAN, *product(KINDS, STRENGTHS), _EQUAL_DEPTH)
_NOT_APPLICABLE = -1
_STREAM = 6  # keeps these draws apart from others made from the run's seed
_GENES_FOR_SPREAD = 2000
_MOST_STRESSED = 500  # samples
_BLOCK = 1 << 15  # values at a time, to stay in the processor's cache


class StressTest:
    """Distorts held-out samples as they stand in the file. Only thinning differs by model."""

    def __init__(self, dataset: Dataset, preprocessing: Preprocessing, seed: int) -> None:
        self._raw, self._preprocessing, self._seed = dataset.matrix, preprocessing, seed
        self._spread = Spread.of(self._raw, logged=dataset.scale == "log2")
        random = np.random.default_rng([seed, _STREAM, 0])
        self._draws = draw(random, len(self._raw))
        self._bias = _typical_gene_sd(dataset) * random.standard_normal(len(dataset.features))
        self._to_equal_depth = _to_equal_depth(dataset) if dataset.depths else None
        self._is_stressed = np.zeros(len(self._raw), bool)
        share, codes = min(1, _MOST_STRESSED / len(self._raw)), dataset.codes
        for rows in (np.flatnonzero(codes == code) for code in np.unique(codes)):
            self._is_stressed[random.permutation(rows)[: math.ceil(share * len(rows))]] = True

    def predict(self, predictors: Sequence[Predictor], test: Indices) -> NDArray[np.int16]:
        """Predictors x conditions x held-out samples: the class that each gives each.

        Predictors that read the same genes share the distorted samples.
        """
        sharing = defaultdict(list)
        for at, predictor in enumerate(predictors):
            sharing[self._read_by(predictor).tobytes()].append(at)
        predicted = np.empty((len(predictors), len(CONDITIONS), len(test)), np.int16)
        for alike in sharing.values():
            predicted[alike] = self._predict_alike([predictors[at] for at in alike], test)
        return predicted

    def _read_by(self, predictor: Predictor) -> Indices:
        reads_all = self._preprocessing.needs_all_features
        return np.arange(self._raw.shape[1]) if reads_all else predictor.columns

    def _predict_alike(self, predictors: Sequence[Predictor], test: Indices) -> NDArray[np.int16]:
        def calls(raw: Floats) -> list[Indices]:
            values = self._preprocessing.apply(raw)
            if self._preprocessing.needs_all_features:
                return [predicted_codes(own.scores(values)) for own in predictors]
            return [predicted_codes(own.signature_scores(values)) for own in predictors]

        columns = self._read_by(predictors[0])
        bias = np.array(STRENGTHS)[:, None] * self._bias.take(columns)
        bias = bias if self._spread.logged else np.exp2(bias)
        predicted = np.full(
            (len(predictors), len(CONDITIONS), len(test)), _NOT_APPLICABLE, np.int16
        )
        stressed, step = np.flatnonzero(self._is_stressed[test]), _BLOCK // (len(columns) + 1) + 1
        for at in (stressed[start : start + step] for start in range(0, len(stressed), step)):
            for row, values in enumerate(self._distorted(test[at], columns, bias)):
                predicted[:, row, at] = calls(values)
        if self._to_equal_depth is not None:
            predicted[:, -1] = calls(self._thinned(test, columns, self._to_equal_depth[test]))
        return predicted

    def _distorted(self, rows: Indices, columns: Indices, bias: Floats) -> Iterator[Floats]:
        """The samples under each of the `CONDITIONS` but the last, as far as these apply."""
        values = self._raw[np.ix_(rows, columns)]
        yield values
        for kind, strength in product(PER_SAMPLE, STRENGTHS):
            yield proportionate_noise(values, kind, strength, self._draws[rows], self._spread)
        for own in bias:
            yield values + own if self._spread.logged else values * own
        if self._to_equal_depth is not None:
            for strength in STRENGTHS:
                yield self._thinned(rows, columns, np.full(len(rows), 4.0**-strength))

    def _thinned(self, rows: Indices, columns: Indices, shares: Floats) -> Floats:
        """As if only these shares of the samples' reads had been sequenced."""
        thinned = self._raw[np.ix_(rows, columns)]
        for counts, row, share in zip(thinned, rows, shares, strict=True):
            if share < 1:
                read, random = counts > 0, np.random.default_rng([self._seed, _STREAM, 1, row])
                counts[read] = random.binomial(np.rint(counts[read]).astype(np.int64), share)
        return thinned


def _typical_gene_sd(dataset: Dataset) -> float:
    """On the log scale."""
    samples, genes = dataset.matrix.shape
    values = dataset.matrix[
        :: max(1, samples // _MOST_STRESSED), :: max(1, genes // _GENES_FOR_SPREAD)
    ]
    logged = values if dataset.scale == "log2" else np.log2(np.maximum(values, 0) + 1)
    deviations = np.nanstd(logged[:, ~np.isnan(logged).all(axis=0)], axis=0)
    return float(np.median(deviations[deviations > 0])) if deviations.any() else 0.0


def _to_equal_depth(dataset: Dataset) -> Floats:
    """The share of each sample's reads that leaves the shallowest class's lower quartile."""
    depth, codes = np.array([dataset.depths[sample] for sample in dataset.samples]), dataset.codes
    common = min(np.quantile(depth[codes == code], 0.25) for code in np.unique(codes))
    return np.divide(common, depth, out=np.ones(len(depth)), where=depth > common)


def calls_at_equal_depth(predicted: NDArray[Any]) -> Indices | None:
    """From the folds' `predict` results side by side. None unless the values are counts."""
    calls = predicted[-1:].ravel().astype(np.intp)  # work that was not thorough has no row
    return calls if len(calls) and _NOT_APPLICABLE not in calls else None


def stress_rows(predicted: NDArray[Any], codes: Indices) -> list[dict[str, Any]]:
    """A row per noise type and strength, from the folds' `predict` results side by side."""
    stressed = predicted[0] != _NOT_APPLICABLE
    by_condition = dict(zip(CONDITIONS, predicted[:, stressed].astype(np.intp), strict=True))
    clean, codes = by_condition[_CLEAN], codes[stressed]
    kinds = (kind for kind in KINDS if _NOT_APPLICABLE not in by_condition[kind, STRENGTHS[0]])
    rows = []
    for kind, strength in product(kinds, (0.0, *STRENGTHS)):
        calls = by_condition[kind, strength] if strength else clean
        rates = accuracy(codes, calls), balanced_accuracy(codes, calls)
        changed = float(np.mean(calls != clean))
        rows.append(dict(zip(STRESS_COLUMNS, (kind, strength, *rates, changed), strict=True)))
    return rows
