"""Labelled matrices in R's .RData files."""

import warnings
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import rdata

from invarix.arrays import Floats


def read_labelled(
    path: Path, values: Sequence[str], labels: Sequence[str] | None
) -> tuple[Floats, list[str]]:
    """Samples x features, and labels. Each is named by its path through R's lists.

    Without `labels`, they are the last column of the values.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unknown encoding")
        objects = rdata.read_rda(path)
    table: Any = reduce(getitem, values, objects)
    if isinstance(table, dict):
        table = np.column_stack(list(table.values()))
    matrix = np.asarray(table, float)
    if labels is None:
        matrix, classes = matrix[:, :-1], matrix[:, -1]
    else:
        classes = np.asarray(reduce(getitem, labels, objects))
    return matrix, [label if isinstance(label, str) else f"{label:g}" for label in classes]
