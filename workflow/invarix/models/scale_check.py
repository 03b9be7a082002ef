"""Refuse new samples that are not on the scale that a model was trained on."""

import numpy as np

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.io.expression import Matrix
from invarix.models.portable import PortableModel
from invarix.preprocess.scale import (
    FEATURES_TO_JUDGE_A_SAMPLE,
    LARGEST_LOGARITHM,
    check_samples,
)

_GENES_TO_JUDGE_A_SAMPLE = 10
_LEAST_SHORTFALL = 2  # doublings below the training values
_LARGEST_MISFIT = 6  # doublings above or around the training values, if these were logarithms


def check_file_scale(model: PortableModel, matrix: Matrix, where: str) -> None:
    scale = model.preprocessing.scale
    same_column = matrix.measure is not None and matrix.measure == model.reading.get("measure")
    if matrix.scale not in (None, scale) and not same_column:
        mend = {
            "log2": "Give a table of log2 values, prepared as the training data were.",
            "linear": "Name the column that matches the training data, as in `--measure tpm`.",
            "counts": "Give files of counts.",
        }
        raise InputError(
            f"{where}: the model was trained on `scale: {scale}`, but this holds "
            f"{matrix.measure or 'values'} on the scale `{matrix.scale}`. {mend[scale]}"
        )
    if matrix.scale is None:
        check_samples(matrix.values, scale, where, matrix.samples)


def check_signature_scale(model: PortableModel, matrix: Matrix, values: Floats, where: str) -> None:
    """A few values say nothing by themselves, so they are set against the training medians."""
    scale = model.preprocessing.scale
    if scale == "log2" or matrix.scale or len(matrix.features) >= FEATURES_TO_JUDGE_A_SAMPLE:
        return
    if not model.genes:
        return
    expected = np.log2(1 + np.maximum(model.typical, 0))
    parts = {"the file": values}
    if len(model.genes) >= _GENES_TO_JUDGE_A_SAMPLE:
        named = zip(matrix.samples, values, strict=True)
        parts |= {f"sample '{name}'": sample[None] for name, sample in named}
    for name, part in parts.items():
        if _resembles_logarithms(part, expected):
            raise InputError(
                f"{where}: the model was trained on `scale: {scale}`, but {name} looks already "
                f"transformed: its signature genes reach {np.nanmax(part):.4g}, where their "
                f"training medians reach {model.typical.max():.4g}. Give values before any "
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
