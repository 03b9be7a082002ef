"""Figures 3 and 4: accuracy on clean data, and under noise."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from invarix.evaluation.noise import NOISES
from invarix.models.registry import INVARIANCES, NORMS
from invarix.report import style

GUARANTEED = "#e3f3e8"  # behind a class that withstands the noise shown
_NORM_COLOURS = dict(zip(NORMS, style.colours(len(NORMS)), strict=True))


def clean_figure(costs: pd.DataFrame) -> Figure:
    """From the clean rows of `cost_of_invariance`."""
    if costs.empty:
        figure, axes = style.new_figure(height=0.6)
        axes.set_axis_off()
        axes.set_title("This figure needs a standard and an invariant SVM of the same norm.")
        return figure
    invariances = [name for name in INVARIANCES if name in set(costs["invariance"])]
    dimensions = sorted(set(costs["n"]))
    figure, grid = _panels(len(invariances), len(dimensions))
    for row, invariance in zip(grid, invariances, strict=True):
        for axes, n in zip(row, dimensions, strict=True):
            rows = costs[(costs["invariance"] == invariance) & (costs["n"] == n)]
            drawn = {"x": "d", "y": "points", "hue": "norm", "palette": _NORM_COLOURS, "ax": axes}
            axes.axhline(0, color=style.MUTED, linewidth=0.8)
            sns.scatterplot(rows, s=6, alpha=0.3, lw=0, legend=False, rasterized=True, **drawn)
            sns.lineplot(rows, errorbar=None, **drawn)
            axes.set(xlabel="", ylabel=invariance)
    for axes, n in zip(grid[0], dimensions, strict=True):
        axes.set_title(f"n = {n}")
    figure.supxlabel("distance d between the centroids")
    figure.supylabel("accuracy of the standard SVM less that of the invariant one, in points")
    return _with_one_legend(figure)


def noise_figure(svms: pd.DataFrame) -> Figure:
    """From one setting's rows of `svm_results`."""
    invariances = [name for name in INVARIANCES if name in set(svms["invariance"])]
    dimensions, noises = sorted(set(svms["n"])), list(svms["noise"].unique())
    figure, grid = _panels(len(dimensions), len(noises))
    for row, n in zip(grid, dimensions, strict=True):
        for axes, noise in zip(row, noises, strict=True):
            sns.boxplot(
                svms[(svms["noise"] == noise) & (svms["n"] == n)],
                x="invariance",
                y="accuracy",
                hue="norm",
                order=invariances,
                palette=_NORM_COLOURS,
                linewidth=0.7,
                fliersize=1.5,
                saturation=1,
                ax=axes,
            )
            for place, invariance in enumerate(invariances):
                if noise != "none" and invariance in NOISES[noise].withstood_by:
                    axes.axvspan(place - 0.5, place + 0.5, color=GUARANTEED, linewidth=0, zorder=0)
            axes.set(xlabel="", ylabel=f"n = {n}", xlim=(-0.5, len(invariances) - 0.5))
            axes.tick_params(axis="x", labelrotation=90)
    for axes, noise in zip(grid[0], noises, strict=True):
        axes.set_title("no noise" if noise == "none" else f"{noise} noise")
    figure.supxlabel("invariance of the SVM")
    figure.supylabel("accuracy")
    return _with_one_legend(figure)


def _panels(rows: int, columns: int) -> tuple[Figure, list]:
    return style.new_figure(
        height=1.4 + 1.6 * rows, rows=rows, columns=columns, sharex=True, sharey=True, squeeze=False
    )


def _with_one_legend(figure: Figure) -> Figure:
    handles, names = figure.axes[0].get_legend_handles_labels()
    for axes in figure.axes:
        if legend := axes.get_legend():
            legend.remove()
    figure.legend(handles, [f"{name} norm" for name in names], loc="outside upper right", ncols=2)
    return figure
