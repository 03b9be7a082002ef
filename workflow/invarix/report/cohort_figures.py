"""What a cohort looks like before any model has seen it. No classifier uses these views."""

import warnings
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.preprocess.impute import gene_means
from invarix.preprocess.normalise import Preprocessing
from invarix.report import style
from invarix.report.wording import counted

PERCENTILES = (5, 25, 50, 75, 95)
PCA_FEATURES = 2000
_BLOCK = 2048  # columns at a time, so that no step copies a large matrix
_MOST_VECTOR_SAMPLES = 400
_MOST_LEGEND_ENTRIES = 14


@dataclass(frozen=True)
class Overview:
    dataset: Dataset
    percentiles: Floats
    components: tuple[Floats, Floats]
    missing: Indices  # values per sample
    pca_features: int

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        values = Preprocessing.of(dataset).apply(dataset.matrix)
        missing, used = np.isnan(dataset.matrix).sum(axis=1), min(PCA_FEATURES, values.shape[1])
        return cls(dataset, sample_percentiles(values), principal_components(values), missing, used)

    @property
    def unusual(self) -> list[str]:
        return [self.dataset.samples[at] for at in unusual_samples(self.percentiles)]

    def figures(self) -> dict[str, Figure]:
        return {
            "distributions": _distributions(self.dataset, self.percentiles),
            "pca": _pca(self.dataset, *self.components),
        }


def sample_percentiles(X: Floats) -> Floats:
    """Samples x `PERCENTILES` of each sample's measured values."""
    result = np.full((len(X), len(PERCENTILES)), np.nan)
    for percentiles, row in zip(result, X, strict=True):
        ordered = np.sort(row[~np.isnan(row)])
        if len(ordered):
            positions = np.multiply(PERCENTILES, (len(ordered) - 1) / 100)
            percentiles[:] = np.interp(positions, np.arange(len(ordered)), ordered)
    return result


def unusual_samples(percentiles: Floats) -> Indices:
    """Samples with a quartile far from the others', both in rank and against the values' spread."""
    quartiles = percentiles[:, 1:4]
    typical = np.nanmedian(quartiles, axis=0)
    distances = np.abs(quartiles - typical)
    limits = np.maximum(8 * np.nanmedian(distances, axis=0), (typical[2] - typical[0]) / 2)
    return np.flatnonzero((distances > limits).any(axis=1))


def principal_components(X: Floats) -> tuple[Floats, Floats]:
    """Samples x 2 coordinates on the most variable features, and each axis's share of variance."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        blocks = (X[:, start : start + _BLOCK] for start in range(0, X.shape[1], _BLOCK))
        variances = np.concatenate([np.nanvar(block, axis=0) for block in blocks])
        chosen = X[:, np.argsort(-variances, kind="stable")[:PCA_FEATURES]]
        centred = np.nan_to_num(chosen - gene_means(chosen))
    gram = centred @ centred.T
    values, vectors = np.linalg.eigh(gram)
    values, vectors = np.maximum(values[:-3:-1], 0), vectors[:, :-3:-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    return vectors * signs * np.sqrt(values), values / (np.trace(gram) or 1.0)


def _distributions(dataset: Dataset, percentiles: Floats) -> Figure:
    samples, count = dataset.sample_table, len(percentiles)
    batches = np.array(samples.get("batch", [""] * count))
    order = np.lexsort((dataset.codes, batches))
    lowest, lower, median, upper, highest = percentiles[order].T
    crowded = count > _MOST_VECTOR_SAMPLES
    figure, axes = style.new_figure(height=2.8)
    x = np.arange(count)
    colours = np.array(style.colours(len(dataset.classes)))[dataset.codes[order]]
    width = float(np.clip(400 / count, 0.4, 9))
    axes.vlines(x, lowest, highest, colours, linewidth=min(1, width), alpha=0.5, rasterized=crowded)
    axes.vlines(x, lower, upper, colours, linewidth=width, rasterized=crowded)
    axes.plot(x, median, "o", color=style.INK, markersize=width / 3 + 1, mew=0, rasterized=crowded)
    starts = np.unique(batches[order], return_index=True)[1][1:] - 0.5
    axes.vlines(starts, 0, 1, style.MUTED, "--", transform=axes.get_xaxis_transform())
    axes.set(xlim=(-1, count), xticks=[], xlabel=counted(count, "sample"), ylabel="Expression")
    if len(dataset.classes) <= _MOST_LEGEND_ENTRIES:
        classes = style.labels(dataset.classes).values()
        for name, colour in zip(classes, style.colours(len(classes)), strict=True):
            axes.plot([], [], "s", color=colour, label=name)
        style.legend_beside(axes)
    return figure


def _pca(dataset: Dataset, coordinates: Floats, shares: Floats) -> Figure:
    columns = {"label": "By class", "batch": "By batch"}
    panels = {
        title: dataset.sample_table[key]
        for key, title in columns.items()
        if key in dataset.sample_table
    }
    figure, axes = style.new_figure(
        width=style.PAGE_WIDTH if len(panels) > 1 else 6.2, columns=len(panels), squeeze=False
    )
    for panel, (title, groups) in zip(axes[0], panels.items(), strict=True):
        _scatter(panel, coordinates, groups)
        panel.set(title=title, xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    return figure


def _scatter(axes: Axes, coordinates: Floats, groups: list[str]) -> None:
    shown = style.labels(sorted(set(groups)), longest=20)
    crowded = len(groups) > _MOST_VECTOR_SAMPLES
    for group, colour, marker in zip(shown, style.colours(len(shown)), cycle("o^sDvPX")):
        points = coordinates[np.array(groups) == group].T
        look: dict[str, Any] = {"markersize": 3 if crowded else 6, "mew": 0, "rasterized": crowded}
        axes.plot(*points, marker, color=colour, label=shown[group], **look)
    if len(shown) <= _MOST_LEGEND_ENTRIES:
        style.legend_beside(axes)
