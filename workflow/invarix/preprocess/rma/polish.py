"""Median polish (Tukey 1977) of many probe sets at once.

Problem: in each probe set, fit log2 value = expression of the array + effect of the probe, such
that a few bad cells do not matter.

1. Take each probe's median over the arrays out of the residuals, and add it to its effect.
2. Take each array's median over the probes out of them, and add it to its expression.
3. Repeat until the sum of absolute residuals settles; then centre the effects on zero.

The order of the two sweeps and the stopping rule are R's. Both change the result.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices

_ROUNDS = 10  # at most
_TOLERANCE = 0.01  # the relative change of that sum at which a probe set has settled


def blocks_of_equal_size(
    sizes: NDArray[np.int32], cells_per_block: int
) -> Iterator[tuple[Indices, Indices]]:
    """Probe sets of one size, with their cells' positions as probe sets x probes."""
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        chosen = np.flatnonzero(sizes == size)
        step = max(1, cells_per_block // int(size))
        for first in range(0, len(chosen), step):
            block = chosen[first : first + step]
            yield block, starts[block, None] + np.arange(size)


def median_polish(values: Floats) -> tuple[Floats, Floats]:
    """Fit value = expression + probe effect to probe sets x arrays x probes, as R's rma does.

    Returns probe sets x arrays and probe sets x probes. Each probe set stops by its own rule.
    """
    count, arrays, probes = values.shape
    expression, effects = np.zeros((count, arrays)), np.zeros((count, probes))
    residuals = np.array(values, order="C")
    active = np.arange(count)
    previous = np.zeros(count)
    for _ in range(_ROUNDS):
        by_probe = _medians(residuals.transpose(0, 2, 1))
        residuals -= by_probe[:, None, :]
        by_array = _medians(residuals)
        residuals -= by_array[:, :, None]
        effects[active] += by_probe
        expression[active] += by_array

        total = np.abs(residuals).sum(axis=(1, 2))
        moving = (total > 0) & (np.abs(total - previous) >= _TOLERANCE * total)
        if not moving.any():
            break
        active, previous = active[moving], total[moving]
        if not moving.all():
            residuals = residuals[moving]
    overall = _medians(effects)[:, None]
    return expression + overall, effects - overall


def _medians(values: Floats) -> Floats:
    """Along the last axis. NumPy's vectorised sort is several times as fast as its median."""
    ordered = np.array(values, order="C")
    ordered.sort()
    length = ordered.shape[-1]
    return (ordered[..., (length - 1) // 2] + ordered[..., length // 2]) / 2
