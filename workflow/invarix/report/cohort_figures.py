"""What a cohort looks like before any model has seen it. No classifier uses these views."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.preprocess.impute import gene_means
from invarix.preprocess.normalise import Preprocessing
from invarix.report import style
from invarix.report.wording import counted

PERCENTILES = (5, 25, 50, 75, 95)
PCA_FEATURES = 2000
_BLOCK = 2048  # columns at a time, so that no step copies a large matrix
_MOST_NAMED_SAMPLES = 50
_MOST_VECTOR_SAMPLES = 400
_MOST_LEGEND_ENTRIES = 14
_MOST_MARKERS = 8
_LETTERS_ACROSS = 90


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
    named, crowded = count <= _MOST_NAMED_SAMPLES, count > _MOST_VECTOR_SAMPLES
    figure, axes = style.new_figure(height=3.4 if named else 2.8)
    x = np.arange(count)
    colours = np.array(style.colours(len(dataset.classes)))[dataset.codes[order]]
    width = float(np.clip(400 / count, 0.4, 9))
    axes.vlines(x, lowest, highest, colours, linewidth=min(1, width), alpha=0.5, rasterized=crowded)
    axes.vlines(x, lower, upper, colours, linewidth=width, rasterized=crowded)
    axes.plot(x, median, "o", color=style.INK, markersize=width / 3 + 1, mew=0, rasterized=crowded)
    if "batch" in samples:
        _mark_batches(axes, batches[order])
    if named:
        shown = style.labels(samples["sample"], longest=14)
        axes.set_xticks(x, [shown[samples["sample"][at]] for at in order], rotation=90, size=7.5)
    else:
        axes.set(xticks=[], xlabel=counted(count, "sample"))
    axes.xaxis.grid(False)
    axes.set(xlim=(-1, count), ylabel="Expression")
    if len(dataset.classes) <= _MOST_LEGEND_ENTRIES:
        classes = style.labels(dataset.classes).values()
        for name, colour in zip(classes, style.colours(len(classes)), strict=True):
            axes.plot([], [], "s", color=colour, label=name)
        style.legend_beside(axes)
    return figure


def _mark_batches(axes: Axes, batches: NDArray[np.str_]) -> None:
    names, starts, sizes = np.unique(batches, return_index=True, return_counts=True)
    from_foot = axes.get_xaxis_transform()
    axes.vlines(starts[1:] - 0.5, 0, 1, style.MUTED, "--", linewidth=0.8, transform=from_foot)
    shown = style.labels(names.tolist(), longest=16).values()
    for name, start, size in zip(shown, starts, sizes, strict=True):
        if _LETTERS_ACROSS * size / len(batches) > len(name):
            axes.text(start + size / 2 - 0.5, 1.02, name, ha="center", transform=from_foot)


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
    hue, order = [shown[group] for group in groups], list(shown.values())
    crowded, explained = len(groups) > _MOST_VECTOR_SAMPLES, len(order) <= _MOST_LEGEND_ENTRIES
    sns.scatterplot(
        x=coordinates[:, 0],
        y=coordinates[:, 1],
        hue=hue,
        hue_order=order,
        palette=style.colours(len(order)),
        **({"style": hue, "style_order": order} if len(order) <= _MOST_MARKERS else {}),
        s=12 if crowded else 40,
        linewidth=0 if crowded else 0.4,
        rasterized=crowded,
        legend="full" if explained else False,
        ax=axes,
    )
    if explained:
        style.legend_beside(axes)
