"""Scores as the cells of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from invarix.arrays import Floats
from invarix.classifiers.predictors import predicted_codes


def call_columns(classes: Sequence[str]) -> list[str]:
    by_class = [f"score_{label}" for label in classes] if len(classes) > 2 else []
    return ["predicted", "score", *by_class]


def call_rows(classes: Sequence[str], scores: Floats) -> list[list[Any]]:
    """With more than two classes, `score` is the predicted class's."""
    shown = np.c_[scores] if scores.ndim == 1 else np.c_[scores.max(axis=1), scores]
    codes = predicted_codes(scores)
    return [[classes[code], *row] for code, row in zip(codes, shown.tolist(), strict=True)]
