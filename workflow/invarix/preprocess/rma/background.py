"""RMA's work on one array: background correction and ranks, both from a single sort.

Problem: an intensity is signal plus background, where the signal is exponential with `rate` and
the background is normal with `mean` and `deviation`. Replace it by the signal's expectation.

1. `mean` is the mode of the intensities that lie below the mode of all.
2. `deviation` comes from those below `mean`, mirrored; 1 / `rate` is the mode of those above it.
3. Given the intensity, the signal is normal about intensity - mean - rate * deviation^2, cut off
   at zero. Take the mean of that.

Source: Irizarry et al. 2003. The estimators and their grids are those of R's preprocessCore; other
choices, however reasonable, move the result by up to 0.3 in log2.
"""

import math

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel
from invarix.errors import InputError
from invarix.io.affymetrix.cel import Cel

_POINTS = 16384  # of the grid on which a density is estimated
_GRID = np.arange(_POINTS) / (_POINTS - 1)
# Silverman's rule: bandwidth = 0.9 * min(deviation, quartile range / 1.34) * count^(-1/5).
_BANDWIDTH_FACTOR, _NORMAL_QUARTILE_RANGE = 0.9, 1.34
_KERNEL_REACH = math.sqrt(5)  # bandwidths, so that the kernel's own deviation is one bandwidth
_MARGIN = 7  # bandwidths of grid beyond the values: wider than the kernel, so nothing wraps around
_UNSEARCHED = 4  # bandwidths at each end of that grid in which the peak is not sought
_Z_NO_CORRECTION = 9  # above it, cutting off at zero changes the mean by less than rounding
_Z_UNDERFLOW = -37  # below it, the normal density and distribution function are both zero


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
    """The peak of a kernel density: bin the values, convolve by FFT, and search a second grid."""
    _check_spread(ascending, where)
    deviation = ascending.std(ddof=1)
    quartile_range = _quantile(ascending, 0.75) - _quantile(ascending, 0.25)
    spread = min(deviation, quartile_range / _NORMAL_QUARTILE_RANGE) or deviation
    bandwidth = _BANDWIDTH_FACTOR * spread * len(ascending) ** -0.2
    low, high = ascending[0] - _MARGIN * bandwidth, ascending[-1] + _MARGIN * bandwidth

    step = 2 * (high - low) / (2 * _POINTS - 1)
    half_width = bandwidth * _KERNEL_REACH
    reach = int(half_width / step)
    epanechnikov = 1 - (np.arange(-reach, reach + 1) * step / half_width) ** 2
    spectrum = np.fft.rfft(_binned(ascending, low, high)) * np.fft.rfft(epanechnikov, _POINTS)
    density = np.roll(np.fft.irfft(spectrum), -reach)

    first, last = low + _UNSEARCHED * bandwidth, high - _UNSEARCHED * bandwidth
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
    """deviation * (z + pdf(z) / cdf(z)): the mean of a normal variable, given that it is > 0."""
    signal = np.empty(len(ascending))
    for at in range(len(ascending)):
        z = (ascending[at] - shift) / deviation
        if at and ascending[at] == ascending[at - 1]:
            signal[at] = signal[at - 1]
        elif z > _Z_NO_CORRECTION:
            signal[at] = ascending[at] - shift
        elif z > _Z_UNDERFLOW:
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
