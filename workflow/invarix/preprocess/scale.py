"""Refuse values that contradict their declared scale. The scale itself is never guessed."""

from collections.abc import Sequence

import numpy as np

from invarix.arrays import Floats
from invarix.errors import InputError

LARGEST_TRANSFORMED = 100  # no logarithm of an intensity or a count comes near it
LARGEST_LOGARITHM = 32  # log2 of four thousand million
FEATURES_TO_JUDGE_A_SAMPLE = 50  # a few linear values may all be small by chance
_GENES_TO_JUDGE_A_SAMPLE = 10
_LEAST_SHORTFALL = 2  # doublings below the training values
_LARGEST_MISFIT = 6  # doublings above or around the training values, if these were logarithms


def check_scale(
    values: Floats,
    scale: str,
    where: str,
    samples: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
) -> None:
    """Check a cohort (samples x features) as a whole, then each sample against the rest."""
    declared = f"{where}: `scale: {scale}` is declared, but"
    if scale == "counts" and (values < 0).any():
        raise InputError(
            f"{declared} {_extreme(-values, values, samples, features)}, and counts are never "
            "negative. Set `scale: log2` for transformed values, or `scale: linear` for "
            "background-corrected intensities."
        )
    if scale == "log2":
        if np.median([_peak(_known(sample)) for sample in values]) > LARGEST_TRANSFORMED:
            raise InputError(
                f"{declared} {_extreme(values, values, samples, features)}, far above any "
                "logarithm. Set `scale: linear` for intensities or TPM, or `scale: counts`."
            )
    else:
        too_few = values.shape[1] < FEATURES_TO_JUDGE_A_SAMPLE
        parts = [values.ravel()] if too_few else values
        if np.mean([_looks_transformed(_known(part)) for part in parts]) > 0.5:
            raise InputError(
                f"{declared} the values look already transformed: at their highest, "
                f"{_extreme(values, values, samples, features)}. Set `scale: log2`, which takes "
                "values as they are."
            )
    for row, sample in enumerate(values):
        if fault := _contradiction(sample, scale):
            raise InputError(
                f"{declared} sample {_name(samples, row)} {fault}. Put it on the scale of the "
                "other samples, or take it out of the sample sheet."
            )


def check_samples(values: Floats, scale: str, where: str, samples: Sequence[str]) -> None:
    """Check new samples against a model's scale, each alone and on all the features it has."""
    for name, sample in zip(samples, values, strict=True):
        if fault := _contradiction(sample, scale):
            wanted = "log2 values" if scale == "log2" else "values before any logarithm"
            raise InputError(
                f"{where}: the model was trained on `scale: {scale}`, but sample '{name}' "
                f"{fault}. Give {wanted}, prepared as the training data were."
            )


def check_signature(
    values: Floats, typical: Floats, scale: str, where: str, samples: Sequence[str]
) -> None:
    """A few linear values say nothing by themselves, so they are set against training medians."""
    expected = np.log2(1 + np.maximum(typical, 0))
    parts = {"the file": values}
    if len(typical) >= _GENES_TO_JUDGE_A_SAMPLE:
        named = zip(samples, values, strict=True)
        parts |= {f"sample '{name}'": sample[None] for name, sample in named}
    for name, part in parts.items():
        if _resembles_logarithms(part, expected):
            raise InputError(
                f"{where}: the model was trained on `scale: {scale}`, but {name} looks already "
                f"transformed: its signature genes reach {np.nanmax(part):.4g}, where their "
                f"training medians reach {typical.max():.4g}. Give values before any "
                "logarithm or, if they are that, add `--no-scale-check`."
            )


def _resembles_logarithms(values: Floats, expected: Floats) -> bool:
    known = ~np.isnan(values)
    if (values[known] > LARGEST_LOGARITHM).any() or (values[known] % 1 == 0).all():
        return False
    telling = known & (expected >= np.median(expected))  # a small value is near its logarithm
    if not telling.any():
        return False
    shortfall = (expected - np.log2(1 + np.maximum(values, 0)))[telling].mean()
    misfit = (values - expected)[telling].mean()
    scatter = (values - expected)[known].std()
    return bool(shortfall > _LEAST_SHORTFALL and max(misfit, scatter) < _LARGEST_MISFIT)


def _contradiction(sample: Floats, scale: str) -> str | None:
    known = _known(sample)
    if scale == "log2":
        peak = _peak(known)
        # Another laboratory's gain may stretch logarithms, but gives them no long tail.
        stretched = known.size >= FEATURES_TO_JUDGE_A_SAMPLE and not _has_long_tail(known)
        if peak > LARGEST_TRANSFORMED * (10 if stretched else 1):
            return f"reaches {known.max():.6g}, far above any logarithm"
    elif scale == "counts" and (known < 0).any():
        return f"has the negative value {known.min():.6g}, which is no count"
    elif known.size >= FEATURES_TO_JUDGE_A_SAMPLE and _looks_transformed(known):
        return f"looks already transformed (it runs from {known.min():.4g} to {known.max():.4g})"
    return None


def _known(sample: Floats) -> Floats:
    return sample[~np.isnan(sample)]


def _peak(known: Floats) -> float:
    """The top of the values, less the few outliers that z-scores have."""
    rank = known.size - 1 - min(known.size // 200, 20)
    return float(np.partition(known, rank)[rank]) if known.size else 0.0


def _looks_transformed(known: Floats) -> bool:
    if _peak(known) > LARGEST_LOGARITHM or (known == np.round(known)).all():
        return False
    return bool(np.median(known) < 0) or not _has_long_tail(known)


def _has_long_tail(known: Floats) -> bool:
    """Linear expression has a 99th percentile over 10 times its 75th; logarithms, under 4."""
    positive = known[known > 0]
    if not positive.size:
        return False
    upper, top = np.quantile(positive, [0.75, 0.99])
    return bool(top > 6 * upper)


def _extreme(
    key: Floats, values: Floats, samples: Sequence[str] | None, features: Sequence[str] | None
) -> str:
    row, column = divmod(int(np.nanargmax(key)), key.shape[1])
    return (
        f"sample {_name(samples, row)} has {values[row, column]:.6g} "
        f"for feature {_name(features, column)}"
    )


def _name(names: Sequence[str] | None, position: int) -> str:
    return f"number {position + 1}" if names is None else f"'{names[position]}'"
