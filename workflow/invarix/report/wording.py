"""Plain words for numbers, models and guarantees. Templates use the functions as filters."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from invarix.models.registry import parse_id

Cell: TypeAlias = float | str  # a number, or its text in a result table

NO_VALUE = "\N{EN DASH}"
WITHSTANDS = {
    "none": "no exact guarantee",
    "scale": "rescaling",
    "shift": "a shift",
    "affine": "rescaling and a shift",
    "monotone": "any change that keeps order",
}
CHANGES = {
    "scale": "all of its values are multiplied by one positive factor",
    "shift": "one number is added to all of its values",
    "affine": "all of its values are multiplied by one positive factor, or shifted by one number",
    "monotone": "its values change in any way that keeps their order, such as rescaling, "
    "a shift or a logarithm",
}
SCALES = {"linear": "linear intensities", "counts": "counts", "log2": "already transformed values"}
NOISE_NAMES = {
    "scale": "Rescaled",
    "shift": "Shifted",
    "affine": "Rescaled and shifted",
    "exponential": "Bent (exponential)",
    "gene-wise": "Biased gene by gene",
    "thinning": "Fewer reads",
}
_ESTIMATORS = {
    "AutoClassifier": "A weighted sum over the order of its genes, which are chosen and weighed "
    "inside each training set",
    "TopScoringPairs": "A vote among disjoint pairs of genes, each asking which gene is higher",
    "WeightedVoting": "A vote of genes, weighted by their signal-to-noise ratios",
    "FisherDiscriminant": "Fisher's linear discriminant",
    "InnovativeVoting": "Weighted voting on what each gene adds to the genes before it",
    "ForwardWrapper": "Fisher's discriminant on genes added one at a time",
    "NearestNeighbours": "The commonest class among the nearest training samples",
    "RandomForest": "A random forest",
    "StackedAutoencoder": "A neural network of stacked auto-encoders",
    "MajorityClass": "Always names the largest class",
}
_NORMS = {"l2": "spreads its weight over all genes", "l1": "keeps few genes"}
_CONSTRAINTS = {
    "none": "with no constraint",
    "scale": "with no intercept, so that it ignores rescaling",
    "shift": "with weights that sum to zero, so that it ignores a shift",
    "affine": "with no intercept and weights that sum to zero, so that it ignores rescaling "
    "and a shift",
}


def describe_model(model_id: str) -> str:
    family, arguments = parse_id(model_id)
    if "norm" not in arguments:
        return _ESTIMATORS.get(family.estimator, family.estimator)
    if arguments["invariance"] == "monotone":
        return f"The best of all pairs of genes under the {arguments['norm']} SVM objective"
    norm, constraint = _NORMS[arguments["norm"]], _CONSTRAINTS[arguments["invariance"]]
    return f"A linear SVM that {norm}, {constraint}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(texts: Sequence[str], most: int = 12) -> str:
    """`a, b and c`, with a count in place of all beyond the first `most`."""
    shown = [*texts[:most], f"{len(texts) - most:,} more"] if len(texts) > most else list(texts)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def tallied(sizes: Mapping[str, int]) -> str:
    # The mark keeps a count after its label, also in a script that runs from right to left.
    return listed([f"{name}\N{LEFT-TO-RIGHT MARK} ({sizes[name]:,})" for name in sorted(sizes)])


def as_float(cell: Cell) -> float:
    return math.nan if cell == "" else float(cell)


def number(cell: Cell, form: str = ",.0f") -> str:
    return NO_VALUE if math.isnan(value := as_float(cell)) else format(value, form)


def percent(cell: Cell, digits: int = 0) -> str:
    """A rate short of perfect is never rounded up to 100%."""
    rate, text = as_float(cell), number(cell, f".{digits}%")
    return f">{1 - 0.01 / 10**digits:.{digits}%}" if text[:3] == "100" and rate < 1 - 1e-9 else text


def span(ends: Sequence[Cell]) -> str:
    low, high = map(as_float, ends)
    return f"{100 * low:.0f}\N{EN DASH}{high:.0%}"


def estimate(row: Mapping[str, Cell], rate: str) -> str:
    """A rate of a result table, with its interval."""
    value, low, high = (as_float(row[rate + end]) for end in ("", "_low", "_high"))
    if math.isnan(value):
        return NO_VALUE
    if rate == "auc":
        return f"{value:.3f} ({low:.2f}\N{EN DASH}{high:.2f})"
    return f"{percent(value, 1)} ({span([low, high])})"


def p_value(p: float) -> str:
    return f"{p:.2g}" if p < 0.01 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


FILTERS = {
    f.__name__: f for f in (counted, listed, tallied, number, percent, span, estimate, p_value)
}
