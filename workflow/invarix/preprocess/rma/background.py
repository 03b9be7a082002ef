"""RMA's work on one array: background correction and ranks, both from a single sort."""

import math

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel
from invarix.errors import InputError
from invarix.io.affymetrix.cel import Cel

_POINTS = 16384
_GRID = np.arange(_POINTS) / (_POINTS - 1)


def correct_and_rank(cel: Cel, cells: NDArray[np.int32]) -> tuple[Floats, NDArray[np.int32]]:
    """The sorted background-corrected intensities of `cells`, and each cell's doubled rank."""
    ascending, order = _sorted(cel, cells)
    mean, deviation, rate = background_parameters(ascending, cel.where)
    corrected = _expected_signal(ascending, mean + rate * deviation**2, deviation)
    return corrected, _doubled_ranks(ascending, order)


def rank(cel: Cel, cells: NDArray[np.int32]) -> NDArray[np.int32]:
    """The doubled ranks alone. Background correction keeps the order, so it is not needed."""
    ascending, order = _sorted(cel, cells)
    _check_spread(ascending, cel.where)
    return _doubled_ranks(ascending, order)


def log2_by_doubled_rank(target: Floats) -> Floats:
    """Quantile normalisation as a table. A rank ending in .5 takes its neighbours' mean."""
    table = np.empty(2 * len(target) - 1)
    table[::2] = target
    table[1::2] = (target[:-1] + target[1:]) / 2
    return np.log2(table, out=table)


def _sorted(cel: Cel, cells: NDArray[np.int32]) -> tuple[Floats, Indices]:
    values = cel.intensities[cells].astype(np.float64, copy=False)
    usable = np.isfinite(values) & (values >= 0)
    if not usable.all():
        first = np.argmin(usable)
        y, x = divmod(int(cells[first]), cel.chip.columns)
        raise InputError(
            f"{cel.where}, cell X={x} Y={y}: {values[first]} is not an intensity. "
            "The file is damaged; fetch it again, or leave this array out."
        )
    order = np.argsort(values)
    return values[order], order


def background_parameters(ascending: Floats, where: str) -> tuple[float, float, float]:
    """Mean and deviation of the normal background, and rate of the exponential signal."""
    peak = _mode(ascending, where)
    mean = _mode(ascending[: np.searchsorted(ascending, peak)], where)
    below = ascending[: np.searchsorted(ascending, mean)] - mean
    above = ascending[np.searchsorted(ascending, mean, side="right") :] - mean
    _check_spread(below, where, needs_variety=False)
    deviation = math.sqrt(2 * np.square(below).sum() / (len(below) - 1))
    return mean, deviation, 1 / _mode(above, where)


def _check_spread(ascending: Floats, where: str, needs_variety: bool = True) -> None:
    if len(ascending) < 2 or (needs_variety and ascending[0] == ascending[-1]):
        raise InputError(
            f"{where}: its intensities are too uniform to tell background from signal, as in a "
            "blank, saturated or already processed scan. Leave this array out."
        )


def _mode(ascending: Floats, where: str) -> float:
    """The peak of a kernel density, on exactly the grids of R's preprocessCore."""
    _check_spread(ascending, where)
    deviation = ascending.std(ddof=1)
    quartile_range = _quantile(ascending, 0.75) - _quantile(ascending, 0.25)
    spread = min(deviation, quartile_range / 1.34) or deviation
    bandwidth = 0.9 * spread * len(ascending) ** -0.2
    low, high = ascending[0] - 7 * bandwidth, ascending[-1] + 7 * bandwidth

    step = 2 * (high - low) / (2 * _POINTS - 1)
    half_width = bandwidth * math.sqrt(5)
    reach = int(half_width / step)
    epanechnikov = 1 - (np.arange(-reach, reach + 1) * step / half_width) ** 2
    # The margin of 7 bandwidths is wider than the kernel, so nothing wraps around.
    spectrum = np.fft.rfft(_binned(ascending, low, high)) * np.fft.rfft(epanechnikov, _POINTS)
    density = np.roll(np.fft.irfft(spectrum), -reach)

    first, last = low + 4 * bandwidth, high - 4 * bandwidth
    candidates = _GRID * (last - first) + first
    return float(candidates[np.argmax(np.interp(candidates, _GRID * (high - low) + low, density))])


def _quantile(ascending: Floats, share: float) -> float:
    below, fraction = divmod((len(ascending) - 1) * share, 1)
    lower, upper = ascending[int(below) : int(below) + 2]
    return float(lower + fraction * (upper - lower))


@kernel
def _binned(values: Floats, low: float, high: float) -> Floats:
    """Each value's unit mass, shared between its two neighbouring grid points."""
    mass = np.zeros(_POINTS + 1)
    per_unit = (_POINTS - 1) / (high - low)
    for value in values:
        position = (value - low) * per_unit
        point = int(position)
        mass[point] += 1 - (position - point)
        mass[point + 1] += position - point
    return mass[:_POINTS]


@kernel
def _expected_signal(ascending: Floats, shift: float, deviation: float) -> Floats:
    signal = np.empty(len(ascending))
    for at in range(len(ascending)):
        z = (ascending[at] - shift) / deviation
        if at and ascending[at] == ascending[at - 1]:
            signal[at] = signal[at - 1]
        elif z > 9:  # the correction is below rounding error
            signal[at] = ascending[at] - shift
        elif z > -37:
            ratio = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
            signal[at] = deviation * (z + ratio)
        else:  # the ratio would be 0 / 0, so take its continued fraction
            signal[at] = -deviation / (z + 2 / (z + 3 / (z + 4 / (z + 5 / z))))
    return signal


@kernel
def _doubled_ranks(ascending: Floats, order: Indices) -> NDArray[np.int32]:
    """Twice the rank from 0, so that the average rank of ties is a whole number."""
    ranks = np.empty(len(order), np.int32)
    first = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or ascending[end] != ascending[first]:
            for at in range(first, end):
                ranks[order[at]] = first + end - 1
            first = end
    return ranks
