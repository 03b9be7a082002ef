"""Refuse new samples that are not on the scale that a model was trained on."""

import numpy as np

from invarix.arrays import Floats
from invarix.errors import InputError
from invarix.formats.expression import Matrix
from invarix.portable.model import PortableModel
from invarix.preprocessing.scale import (
    FEATURES_TO_JUDGE_A_SAMPLE,
    LARGEST_LOGARITHM,
    check_samples,
)

_LEAST_SHORTFALL = 2  # doublings below the training values
_LARGEST_MISFIT = 5  # doublings from the training values, if these were logarithms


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
    expected = np.log2(1 + np.maximum(model.typical, 0))
    for name, sample in zip(matrix.samples, values, strict=True):
        known = ~np.isnan(sample)
        if known.any() and _resembles_logarithms(sample[known], expected[known]):
            raise InputError(
                f"{where}: the model was trained on `scale: {scale}`, but sample '{name}' looks "
                f"already transformed: its signature genes reach {sample[known].max():.4g}, "
                f"where their training medians reach {model.typical.max():.4g}. Give values "
                "before any logarithm or, if they are that, add `--no-scale-check`."
            )


def _resembles_logarithms(sample: Floats, expected: Floats) -> bool:
    if sample.max() > LARGEST_LOGARITHM or (sample == np.round(sample)).all():
        return False
    shortfall = np.mean(expected - np.log2(1 + np.maximum(sample, 0)))
    return bool(shortfall > _LEAST_SHORTFALL and abs(np.mean(sample - expected)) < _LARGEST_MISFIT)
