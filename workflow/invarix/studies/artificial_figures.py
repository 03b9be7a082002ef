"""Figures 2 to 4: what each class withstands, and its accuracy on clean and noisy data."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from invarix.evaluation.noise import NOISES, draw, paper_noise
from invarix.models.registry import INVARIANCES, NORMS
from invarix.models.svm.estimator import InvariantSVC
from invarix.report import style
from invarix.studies.artificial_experiment import generator

_GUARANTEED = "#e3f3e8"  # behind a class that withstands the noise shown
_NORM_COLOURS = dict(zip(NORMS, style.colours(len(NORMS)), strict=True))
# With two genes, the affine and the monotone class have the same boundary.
_ROWS = {"none": "none", "scale": "scale", "shift": "shift", "affine": "affine, monotone"}
_CENTROIDS = np.array([[1.0, 5.5], [6.5, 5.0]])  # apart in a way that every class can express
_STRENGTH, _SHIFT_STRENGTH = 2, 4  # a small shift would show nothing
_LIMITS = np.array([-4.0, 17.0])


def illustration(seed: int) -> Figure:
    random = generator(seed, "illustration")
    codes = np.repeat([0, 1], 20)
    X = _CENTROIDS[codes] + 0.4 * random.standard_normal((len(codes), 2))
    draws = draw(random, len(X))
    colours = np.array(style.colours(2))[codes]
    figure, grid = style.new_figure(
        height=7.8, rows=len(_ROWS), columns=len(NOISES), sharex=True, sharey=True
    )
    for row, (invariance, name) in zip(grid, _ROWS.items(), strict=True):
        svm = InvariantSVC(invariance=invariance).fit(X, codes)
        (weights,), (intercept,) = svm.coef_, svm.intercept_
        foot = -intercept * weights / (weights @ weights)
        for axes, noise in zip(row, NOISES, strict=True):
            noisy = paper_noise(X, noise, _SHIFT_STRENGTH if noise == "shift" else _STRENGTH, draws)
            changed = svm.predict(noisy) != svm.predict(X)
            axes.axline(foot, foot + weights[::-1] * [-1, 1], color=style.INK, linewidth=1)
            axes.scatter(*noisy[changed].T, s=80, color=style.MUTED, alpha=0.5, linewidth=0)
            axes.scatter(*noisy.T, s=10, c=colours, linewidth=0)
            if noise != "none":
                axes.text(16.5, -3.2, f"{changed.sum()} changed", horizontalalignment="right")
                if name.split(", ")[-1] in NOISES[noise].withstood_by:
                    axes.set_facecolor(_GUARANTEED)
            axes.set(xlim=_LIMITS, ylim=_LIMITS, xticks=[0, 5, 10, 15], yticks=[0, 5, 10, 15])
        row[0].set_ylabel(name, fontweight="bold")
    for axes, (noise, kind) in zip(grid[0], NOISES.items(), strict=True):
        axes.set_title("no noise" if noise == "none" else f"{noise}: {kind.formula}")
    figure.supxlabel("first gene")
    figure.supylabel("invariance of the SVM, and second gene")
    return figure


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
                    axes.axvspan(place - 0.5, place + 0.5, color=_GUARANTEED, linewidth=0, zorder=0)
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
