"""Plain words for numbers, models and guarantees. Templates use the functions as filters."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import TypeAlias

from invarix.errors import InputError
from invarix.models.registry import ModelSpec, parse_id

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
SCALES = {"linear": "linear intensities", "counts": "counts", "log2": "log-scale values"}
NOISE_NAMES = {
    "none": "As measured",
    "scale": "Rescaled",
    "shift": "Shifted",
    "affine": "Scaled, shifted",
    "exponential": "Bent",
    "gene-wise": "Biased genes",
    "thinning": "Fewer reads",
}
RATE_NAMES = {
    **{rate: rate for rate in ("accuracy", "sensitivity", "specificity")},
    **{rate: rate.upper() for rate in ("auc", "ppv", "npv")},
    "balanced_accuracy": "balanced accuracy",
}
VERDICTS = {
    "better than chance": "Better than chance",
    "not shown": "Not shown to beat chance",
    "confounded": "Confounded",
}
STUDIES = {
    "artificial_study": "Invariant SVMs on artificial data",
    "transcriptome_study": "Invariant SVMs on transcriptome data",
    "gene_count_study": "How many genes should a classifier use?",
}
_DECIMALS = ("auc", "brier")  # rates that are not given in percent
_MOST_LEVELS = 6
_LONG_WORD = 12  # letters, beyond which a narrow column may break it
_ESTIMATORS = {
    "AutoClassifier": "A weighted sum over the within-sample order of its genes, which are chosen "
    "and weighted inside each training set",
    "ElasticNetClassifier": "Logistic regression with an elastic-net penalty that is tuned inside "
    "each training set",
    "ShrunkenCentroids": "Nearest shrunken centroids, with a threshold that is tuned inside each "
    "training set",
    "NamedEstimator": "A scikit-learn estimator",
    "TopScoringPairs": "A vote among disjoint pairs of genes, each asking which gene is higher",
    "WeightedVoting": "A vote of genes, weighted by their signal-to-noise ratios",
    "FisherDiscriminant": "Fisher's linear discriminant",
    "InnovativeVoting": "Weighted voting on what each gene adds to the genes before it",
    "ForwardWrapper": "Fisher's discriminant on genes added one at a time",
    "NearestNeighbours": "The commonest class among the nearest training samples",
    "RandomForest": "A random forest",
    "StackedAutoencoder": "A neural network of stacked auto-encoders",
    "MajorityClass": "A rule that always names the largest class",
}
_NORMS = {"l2": "spreads its weight over all genes", "l1": "keeps few genes"}
_CONSTRAINTS = {
    "none": "with no constraint",
    "scale": "with no intercept, so that it ignores rescaling",
    "shift": "with weights that sum to zero, so that it ignores a shift",
    "affine": "with no intercept and weights that sum to zero, so that it ignores rescaling "
    "and a shift",
}


def describe_model(model: ModelSpec) -> str:
    options = ", ".join(f"{key} = {value}" for key, value in model.options.items())
    return _method(model.id) + (f" ({options})" if options else "")


def _method(model_id: str) -> str:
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


def tallied(sizes: Mapping[str, int], most: int = 12) -> str:
    # The mark keeps a count after its label, also in a script that runs from right to left.
    return listed(
        [f"{name}\N{LEFT-TO-RIGHT MARK} ({sizes[name]:,})" for name in sorted(sizes)], most
    )


def as_float(cell: Cell) -> float:
    return math.nan if cell == "" else float(cell)


def number(cell: Cell, form: str = ",.0f") -> str:
    return NO_VALUE if math.isnan(found := as_float(cell)) else format(found, form)


def percent(cell: Cell, digits: int = 0) -> str:
    """A rate short of perfect is never rounded up to 100%."""
    rate, text = as_float(cell), number(cell, f".{digits}%")
    return f">{1 - 0.01 / 10**digits:.{digits}%}" if text[:3] == "100" and rate < 1 - 1e-9 else text


def share(rate: float) -> str:
    """A percentage that may be tiny, such as a prevalence."""
    return f"{100 * rate:.2g}%" if rate < 0.1 else percent(rate)


def points(difference: float) -> str:
    return f"{100 * difference:+z.0f}".replace("-", "\N{MINUS SIGN}").replace("+0", "0")


def bounds(row: Mapping[str, Cell], rate: str) -> list[float]:
    """A rate of a result table, and the two ends of its interval."""
    return [as_float(row[rate + end]) for end in ("", "_low", "_high")]


def value(row: Mapping[str, Cell], rate: str) -> str:
    return number(row[rate], ".2f") if rate.endswith(_DECIMALS) else percent(row[rate])


def interval(row: Mapping[str, Cell], rate: str) -> str:
    _, low, high = bounds(row, rate)
    if math.isnan(low):
        return ""
    if rate.endswith(_DECIMALS):
        return f"{low:.2f}\N{EN DASH}{high:.2f}"
    return f"{100 * low:.0f}\N{EN DASH}{high:.0%}"


def estimate(row: Mapping[str, Cell], rate: str) -> str:
    return value(row, rate) + (f" ({ends})" if (ends := interval(row, rate)) else "")


def p_value(cell: Cell) -> str:
    p = as_float(cell)
    return f"{p:.2g}" if p < 0.01 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_statement(cell: Cell) -> str:
    text = "p < 0.001" if as_float(cell) < 0.001 else f"p = {p_value(cell)}"
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def median_or_counts(cells: Sequence[str]) -> str:
    """A field of some samples, as a paper's first table would give it."""
    # Not at the top, since the job that joins the chapters needs no NumPy.
    from invarix.preprocess.covariates import read_numbers
    from invarix.preprocess.fields import is_blank

    try:
        numbers = read_numbers(cells)
    except InputError:  # as with mixed units, which are shown as they stand
        numbers = None
    known = [] if numbers is None else [number for number in numbers if not math.isnan(number)]
    if len(set(known)) > _MOST_LEVELS:
        gaps = f", {len(cells) - len(known):,} unknown" if len(known) < len(cells) else ""
        return f"median {median(known):g} ({min(known):g} to {max(known):g}){gaps}"
    counts = sorted(Counter("unknown" if is_blank(cell) else cell for cell in cells).items())
    return listed([f"{level} (n = {count:,})" for level, count in counts], _MOST_LEVELS)


def picked(row: Mapping[str, Cell], columns: Sequence[str]) -> list[Cell]:
    return [row.get(column, "") for column in columns]


def has_long_word(text: str) -> bool:
    return any(len(word) > _LONG_WORD for word in text.split())


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text if text.startswith("Fisher") else text[:1].lower() + text[1:]


FILTERS = {
    function.__name__: function
    for function in (
        *(counted, listed, tallied, number, percent, share, points, p_value, p_statement),
        *(value, interval, estimate, picked, has_long_word, sentence, uncapitalised),
    )
}
