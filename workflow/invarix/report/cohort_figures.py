"""What a cohort looks like before any model has seen it. No classifier uses these views."""

import warnings
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.preprocess.impute import gene_means
from invarix.preprocess.normalise import Preprocessing
from invarix.report import style
from invarix.report.findings import origin_of
from invarix.report.wording import counted

PERCENTILES = (5, 25, 50, 75, 95)
PCA_FEATURES = 2000
_BLOCK = 2048  # columns at a time, so that no step copies a large matrix
_HEIGHT = 2.8  # inches
_MOST_VECTOR_SAMPLES = 400


def cohort_figures(dataset: Dataset) -> dict[str, Axes]:
    values = Preprocessing.of(dataset).apply(dataset.matrix)
    components = principal_components(values)
    figures = {
        "distributions": _distributions(dataset, values),
        "pca": _scatter(*components, dataset.labels),
    }
    if origin := origin_of(dataset):
        figures["pca-origin"] = _scatter(*components, dataset.sample_table[origin])
    return figures


def sample_percentiles(X: Floats) -> Floats:
    """Samples x `PERCENTILES` of each sample's measured values."""
    result = np.full((len(X), len(PERCENTILES)), np.nan)
    for percentiles, row in zip(result, X, strict=True):
        ordered = np.sort(row[~np.isnan(row)])
        if len(ordered):
            positions = np.multiply(PERCENTILES, (len(ordered) - 1) / 100)
            percentiles[:] = np.interp(positions, np.arange(len(ordered)), ordered)
    return result


def principal_components(X: Floats) -> tuple[Floats, Floats]:
    """Samples x 2 coordinates on the most variable features, and each axis's share of variance."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        blocks = (X[:, start : start + _BLOCK] for start in range(0, X.shape[1], _BLOCK))
        variances = np.concatenate([np.nanvar(block, axis=0) for block in blocks])
        chosen = X[:, np.argsort(-variances, kind="stable")[:PCA_FEATURES]]
        centred = np.nan_to_num(chosen - gene_means(chosen))
    is_tall = len(centred) > centred.shape[1] > 1  # the work is cubic in the side that is kept
    gram = centred.T @ centred if is_tall else centred @ centred.T
    values, vectors = np.linalg.eigh(gram)
    values, vectors = np.maximum(values[:-3:-1], 0), vectors[:, :-3:-1]
    points = centred @ vectors if is_tall else vectors * np.sqrt(values)
    signs = np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])
    return points * signs, values / (np.trace(gram) or 1.0)


def _distributions(dataset: Dataset, values: Floats) -> Axes:
    count = len(values)
    batches = np.array(dataset.sample_table.get(origin_of(dataset), [""] * count))
    order = np.lexsort((dataset.codes, batches))
    lowest, lower, median, upper, highest = sample_percentiles(values)[order].T
    axes = style.panel(_HEIGHT, counted(count, "sample"), "Expression", bottom=0.3)
    x, width, crowded = np.arange(count), min(220 / count, 8), count > _MOST_VECTOR_SAMPLES
    names = style.labels(dataset.classes).values()
    for code, (name, colour) in enumerate(zip(names, style.colours(len(names)), strict=True)):
        own = dataset.codes[order] == code
        look: dict[str, Any] = {"color": colour, "rasterized": crowded}
        axes.vlines(x[own], lowest[own], highest[own], linewidth=min(1, width), alpha=0.5, **look)
        axes.vlines(x[own], lower[own], upper[own], linewidth=max(width, 0.3), **look)
        axes.plot([], [], "s", color=colour, label=name)
    axes.plot(x, median, "o", color=style.INK, markersize=width / 3 + 1, mew=0, rasterized=crowded)
    starts = np.unique(batches[order], return_index=True)[1][1:] - 0.5
    axes.vlines(
        starts, 0, 1, style.MUTED, "--", linewidth=0.8, transform=axes.get_xaxis_transform()
    )
    axes.set(xlim=(-1, count), xticks=[])
    style.add_legend(axes)
    return axes


def _scatter(coordinates: Floats, shares: Floats, groups: list[str]) -> Axes:
    axes = style.panel(_HEIGHT - 0.2, f"PC 1 ({shares[0]:.0%})", f"PC 2 ({shares[1]:.0%})")
    shown = style.labels(sorted(set(groups)), longest=20)
    crowded = len(groups) > _MOST_VECTOR_SAMPLES
    look: dict[str, Any] = {"ms": 3 if crowded else 6, "mew": 0, "rasterized": crowded}
    for group, colour, marker in zip(shown, style.colours(len(shown)), cycle("o^sDvPX")):
        points = coordinates[np.array(groups) == group].T
        axes.plot(*points, marker, color=colour, alpha=0.85, label=shown[group], **look)
    style.add_legend(axes)
    return axes
