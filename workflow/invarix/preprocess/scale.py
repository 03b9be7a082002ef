"""Refuse values that contradict their declared scale. The scale itself is never guessed."""

from collections.abc import Sequence

import numpy as np

from invarix.arrays import Floats
from invarix.errors import InputError

LARGEST_TRANSFORMED = 100  # no logarithm of an intensity or a count comes near it
LARGEST_LOGARITHM = 32  # log2 of four thousand million
FEATURES_TO_JUDGE_A_SAMPLE = 50  # a few linear values may all be small by chance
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
        if (code := _failure_code(values)) is not None:
            raise InputError(
                f"{declared} {_extreme(values == code, values, samples, features)}, far from all "
                f"other values. If {code:g} is a code for a failed measurement, blank its cells."
            )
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
        if fault := contradiction(sample, scale):
            raise InputError(
                f"{declared} sample {_name(samples, row)} {fault}. Put it on the scale of the "
                "other samples, or take it out of the sample sheet."
            )


def resembles_logarithms(values: Floats, expected: Floats) -> bool:
    """A few linear values say nothing by themselves, so they are set against `expected` log2's."""
    if (values > LARGEST_LOGARITHM).any() or (values % 1 == 0).all():
        return False
    telling = expected >= np.median(expected)  # a small value is near its logarithm
    shortfall = (expected - np.log2(1 + np.maximum(values, 0)))[telling].mean()
    misfit = (values - expected)[telling].mean()
    scatter = (values - expected).std()
    return bool(shortfall > _LEAST_SHORTFALL and max(misfit, scatter) < _LARGEST_MISFIT)


def contradiction(sample: Floats, scale: str) -> str | None:
    """What speaks against one sample's being on `scale`."""
    known = _known(sample)
    if scale == "log2":
        if np.abs(known).max(initial=0) <= LARGEST_TRANSFORMED:
            return None
        if (code := _failure_code(known)) is not None:
            return f"has the value {code:g}, which looks like a code for a failed measurement"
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


def _failure_code(values: Floats) -> float | None:
    """A value such as 999 or -999, if it is the only one that no logarithm could be."""
    far = values[np.abs(values) > LARGEST_TRANSFORMED]
    if far.size and not np.ptp(far) and set(f"{abs(far[0]):g}") == {"9"}:
        return float(far[0])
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
    if _are_ratios(known):
        return False
    return bool(np.median(known) < 0) or not _has_long_tail(known)


def _are_ratios(known: Floats) -> bool:
    """Ratios to a reference are positive and lie around 1. Their logarithms lie around 0."""
    return bool(known.min() > 0 and 0.5 < np.median(known) < 2)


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
