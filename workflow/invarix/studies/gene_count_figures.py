"""The paper's figures, drawn from our results."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from invarix.report import style
from invarix.studies.gene_count_findings import FEW_PAIRS, Findings, fisher_limit, rates

_PERCENT = FuncFormatter(lambda rate, _: f"{100 * rate:.3g}%")
_BLUE, _ORANGE, _GREEN, _RED, _PURPLE = style.colours(5)
_CURVES = {  # name, colour, line and marker: distinct where curves coincide, and in grey
    "weighted-voting": ("Weighted voting", _RED, "-", "s"),
    "svm": ("SVM", _BLUE, "-", "o"),
    "fisher": ("Fisher", _GREEN, "-", "^"),
    "fisher-shrunk": ("Fisher, shrunk", _GREEN, ":", ""),
    "iwv": ("IWV", _PURPLE, "-", "D"),
}
_SELECTIONS = {
    "test": ("Picked on the test set (the paper)", _ORANGE),
    "shuffled": ("Picked on the test set, labels shuffled", style.MUTED),
    "training": ("Picked on the training set (honest)", _BLUE),
}


def study_figures(study: Findings) -> dict[str, Figure]:
    figures = {protocol: _error_curves(study, protocol) for protocol in study.protocols}
    figures["svm-cost"] = _cost_curves(study)
    if study.is_wide:
        figures |= {"wrapper": _selection_bias(study), "wrapper-models": _all_models(study)}
    if any(row["classifier"] == "iwv" for row in study.errors):
        figures["iwv"] = _innovative_voting(study)
    return figures


def _error_curves(study: Findings, protocol: str) -> Figure:
    """The first pairs in detail and, where there are more, all of them."""
    table = rates(study.errors, protocol).drop(columns="iwv", errors="ignore")
    spans = [span for span in (table.loc[:FEW_PAIRS], table) if len(span)]
    spans = spans if len(spans[0]) < len(table) else [table]
    figure, grid = style.new_figure(height=3.4, columns=len(spans), sharey=True, squeeze=False)
    limit = fisher_limit(study.protocols[protocol]["training"])
    for axes, span in zip(grid[0], spans, strict=True):
        _draw_curves(axes, span, study, protocol)
        axes.set_title(f"Up to {2 * span.index[-1]:,} features")
        if span.index[0] < limit <= span.index[-1]:
            axes.axvline(limit, color=style.MUTED, linewidth=0.9, label="Genes ≈ samples", zorder=1)
    _legend_above(figure, axes)
    return figure


def _innovative_voting(study: Findings) -> Figure:
    figure, axes = style.new_figure(height=3.2)
    table = rates(study.errors, study.main_protocol)[["weighted-voting", "iwv"]].dropna()
    _draw_curves(axes, table, study, study.main_protocol)
    _legend_above(figure, axes)
    return figure


def _cost_curves(study: Findings) -> Figure:
    figure, axes = style.new_figure(height=3.2)
    table = rates(study.costs, "mixed")
    for cost, colour in zip(table, sns.color_palette("viridis", table.shape[1]), strict=True):
        axes.plot(table[cost], color=colour, marker="o", markersize=3.5, label=f"C = {cost}")
    _label_pairs(axes, table)
    _legend_above(figure, axes)
    return figure


def _all_models(study: Findings) -> Figure:
    models = pd.DataFrame(study.models)
    steps = pd.DataFrame(study.wrapper).query("selection == 'test' and draw == 1")
    figure, grid = style.new_figure(height=3.4, columns=len(steps), sharey=True, squeeze=False)
    names = list(style.labels(steps.gene, 16).values())
    for genes, axes in enumerate(grid[0], 1):
        errors = models.errors[models.genes == genes].to_numpy()
        rows = np.arange(1, len(errors) + 1)
        sns.scatterplot(x=rows, y=errors, s=7, alpha=0.25, linewidth=0, rasterized=True, ax=axes)
        title = " + ".join([*names[: genes - 1], "each gene"]) if genes > 1 else "Each gene alone"
        axes.set(title=title, xlabel="Row of the gene")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.set_ylabel(f"Test errors of {steps.tested.iloc[0]}")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _selection_bias(study: Findings) -> Figure:
    steps = pd.DataFrame(study.wrapper)
    steps = steps.assign(
        rate=steps.errors / steps.tested,
        selection=steps.selection.map(lambda key: _SELECTIONS[key][0]),
    )
    palette = dict(_SELECTIONS.values())
    figure, axes = style.new_figure(height=3.4)
    sns.barplot(
        steps,
        x="genes",
        y="rate",
        hue="selection",
        hue_order=list(palette),
        palette=palette,
        errorbar=("pi", 80),
        err_kws={"linewidth": 1, "color": style.INK},
        ax=axes,
    )
    for bars in axes.containers:
        axes.bar_label(bars, fmt="{:.1%}" + " " * 12, fontsize=8)  # left of the spread's line
    axes.set(xlabel="Genes in the model", ylabel="Test error")
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.get_legend().remove()
    _legend_above(figure, axes)
    return figure


def _draw_curves(axes: Axes, table: pd.DataFrame, study: Findings, protocol: str) -> None:
    for classifier in table:
        name, colour, line, marker = _CURVES[classifier]
        look = {"color": colour, "linestyle": line, "marker": marker, "markersize": 5}
        sns.lineplot(table[classifier], label=name, legend=False, errorbar=None, ax=axes, **look)
    sizes = study.protocols[protocol]
    guess = sizes["majority_errors"] / sizes["tested"]
    if guess < 1.6 * table.max(axis=None):  # further off it would flatten the curves
        axes.axhline(guess, color=style.INK, linestyle="--", linewidth=0.9, label="Largest class")
    _label_pairs(axes, table)


def _label_pairs(axes: Axes, table: pd.DataFrame) -> None:
    if table.index[-1] > 2 * FEW_PAIRS:
        axes.set_xscale("log")
        first, last = table.index[[0, -1]]
        ticks = [step * 10**power for power in range(6) for step in (1, 2, 5)]
        axes.set_xticks([*(tick for tick in ticks if first <= tick < last / 1.5), last])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Pairs of features", ylabel="Error")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_PERCENT)


def _legend_above(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=min(len(names), 6))
