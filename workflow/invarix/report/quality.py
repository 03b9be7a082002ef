"""The quality part of a dataset's section: distributions, PCA and notes from reading."""

import numpy as np
import seaborn as sns
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.preprocess.normalise import Preprocessing
from invarix.report import page, style
from invarix.report.quality_measures import (
    PCA_FEATURES,
    principal_components,
    sample_percentiles,
    unusual_samples,
)
from invarix.report.wording import counted, listed

_MOST_NAMED_SAMPLES = 50
_MOST_VECTOR_SAMPLES = 400
_MOST_LEGEND_ENTRIES = 14
_MOST_MARKERS = 8
_LETTERS_ACROSS = 90


def quality_blocks(dataset: Dataset) -> tuple[Markup, dict[str, str]]:
    """The HTML, and its drawings by name."""
    values = Preprocessing.of(dataset).apply(dataset.matrix)
    percentiles = sample_percentiles(values)
    drawings = {
        "distributions": style.to_svg(_distributions(dataset, percentiles)),
        "pca": style.to_svg(_pca(dataset, *principal_components(values))),
    }
    batched = "batch" in dataset.sample_table
    html = page.join(
        page.heading("Do the data look sound?"),
        page.figure(
            drawings["distributions"],
            "The values of each sample after preprocessing, in order of "
            f"{'batch (named above) and class' if batched else 'class'}. "
            "The dot is the median, the bar holds "
            "the middle half and the line the middle 90%. Bars at different heights mean that "
            "samples differ in overall level, which is what invariant models withstand.",
        ),
        page.figure(
            drawings["pca"],
            "Principal components (PCA) of the "
            f"{min(PCA_FEATURES, len(dataset.features)):,} most variable features. Samples that "
            "lie close together have similar profiles. Classes can overlap here and still be "
            "told apart by a few genes. "
            + (
                "Clusters that follow the batch point to a technical effect."
                if batched
                else "Name a batch column in the config to see the same picture by batch."
            ),
        ),
        page.heading("Notes from reading the data"),
        page.bullets([*_observations(dataset, percentiles), *dataset.notes]),
    )
    return html, drawings


def _observations(dataset: Dataset, percentiles: Floats) -> list[str]:
    names = dataset.samples
    missing = np.isnan(dataset.matrix).sum(axis=1)
    if missing.any():
        found = [
            f"Missing: {counted(missing.sum(), 'value')} of {dataset.matrix.size:,}. Sample "
            f"{names[missing.argmax()]} lacks most ({missing.max():,}). Each is filled with the "
            "feature's mean over the training samples of the fold."
        ]
    else:
        found = ["No value is missing."]
    if unusual := [names[at] for at in unusual_samples(percentiles)]:
        found.append(
            f"Far from the others in level or spread, but kept in the analysis: {listed(unusual)}."
        )
    return found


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
