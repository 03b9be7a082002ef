"""The figures of one dataset's results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from invarix.arrays import Floats, Mask
from invarix.evaluation.metrics import confusion, majority_accuracy
from invarix.report import style
from invarix.report.findings import Findings
from invarix.report.wording import NOISE_NAMES

_MOST_CLASSES_AT_HALF_WIDTH = 6
_ROW_HEIGHT = 0.27  # inches per model
_MOST_ANNOTATED_CLASSES = 12
_ROC_STEPS = 500


def result_figures(findings: Findings) -> dict[str, Figure]:
    drawers = {"models": _models, "roc": _roc, "confusion": _confusion, "sizes": _sizes}
    if any(model.rows("stress") for model in findings.models):
        drawers["stress"] = _stress
    return {name: draw(findings) for name, draw in drawers.items()}


def _name_rows(axes: Axes, names: Sequence[str], offset: float = 0.0) -> None:
    """Label the rows with models, of which the first is the featured one."""
    axes.set_yticks(np.arange(len(names)) + offset, style.labels(names, 34).values(), rotation=0)
    axes.get_yticklabels()[0].set(weight="bold", color=style.ACCENT)
    axes.set_ylim(len(names) - 0.5 + offset, offset - 0.5)


def _dots(axes: Axes, rows: Sequence[Any], centres: Sequence[float]) -> None:
    """A row of dots for each model, fanned out so that equal values stay visible."""
    y = np.concatenate(
        [at + np.linspace(-0.3, 0.3, len(row) + 2)[1:-1] for at, row in enumerate(rows)]
    )
    colours = np.where(y < 0.5, style.ACCENT, style.MUTED)
    sns.scatterplot(x=np.concatenate(rows), y=y, c=colours, s=18, alpha=0.7, linewidth=0, ax=axes)
    positions = np.arange(len(rows))
    axes.vlines(centres, positions - 0.36, positions + 0.36, style.INK, linewidth=1.8)


def _models(findings: Findings) -> Figure:
    models = findings.ordered
    figure, panels = style.new_figure(
        height=0.9 + _ROW_HEIGHT * len(models), columns=2, sharey=True
    )
    baselines = (majority_accuracy(findings.dataset.codes), findings.chance)
    for axes, rate, baseline in zip(
        panels, ("accuracy", "balanced_accuracy"), baselines, strict=True
    ):
        _dots(axes, [m.by_repeat[rate] for m in models], [m.mean(rate) for m in models])
        lowest = min(baseline, *(model.by_repeat[rate].min() for model in models))
        axes.set(xlim=(lowest - 0.04, 1.01), xlabel=rate.replace("_", " ").capitalize())
        axes.axvline(baseline, color=style.BASELINE, linestyle="--", linewidth=1.2)
        axes.set_title(f"dashed: majority baseline, {baseline:.0%}", color=style.BASELINE)
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _name_rows(panels[0], [model.name for model in models])
    return figure


def _sizes(findings: Findings) -> Figure:
    models = findings.ordered
    figure, axes = style.new_figure(width=style.HALF_WIDTH, height=0.7 + _ROW_HEIGHT * len(models))
    low, median, high = np.array([np.percentile(m.held_out.sizes, [0, 50, 100]) for m in models]).T
    y = np.arange(len(models))
    colours = np.where(y == 0, style.ACCENT, style.MUTED)
    axes.hlines(y, low, high, colours, linewidth=3, alpha=0.5)
    sns.scatterplot(x=median, y=y, c=colours, s=45, linewidth=0, ax=axes)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlim=(min(0.9, low.min() - 0.3), 2 * max(high.max(), 3)), xlabel="Features used")
    axes.set_xticks([10**power for power in range(len(f"{high.max():.0f}"))])
    axes.xaxis.set_minor_locator(NullLocator())
    _name_rows(axes, [model.name for model in models])
    return figure


def mean_roc(positive: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates, the latter averaged over the repeats in `scores`."""
    grid = np.linspace(0, 1, _ROC_STEPS + 1)
    curves = []
    for repeat in scores:
        thresholds = np.unique(-repeat)
        false, true = (
            np.r_[0, np.searchsorted(np.sort(-side), thresholds, "right") / len(side)]
            for side in (repeat[~positive], repeat[positive])
        )
        curves.append(np.interp(grid, false, true))
    return np.r_[0, grid], np.r_[0, np.mean(curves, axis=0)]


def _roc(findings: Findings) -> Figure:
    figure, axes = style.new_figure(style.HALF_WIDTH, 3.9)
    featured, classes = findings.featured, findings.dataset.classes
    axes.plot([0, 1], [0, 1], color=style.BASELINE, linestyle="--", linewidth=1)
    if len(classes) == 2:
        curves = {featured.name: mean_roc(featured.held_out.codes == 1, featured.held_out.scores)}
        colours: list[Any] = [style.ACCENT]
    else:
        curves = {
            name: mean_roc(featured.held_out.codes == code, featured.held_out.scores[..., code])
            for code, name in enumerate(classes)
        }
        colours = style.colours(len(classes))
    shown = style.labels(curves, longest=24).values()
    for (x, y), label, colour in zip(curves.values(), shown, colours, strict=True):
        axes.plot(x, y, color=colour, linewidth=2, label=label)
    if len(curves) <= _MOST_ANNOTATED_CLASSES:
        axes.legend(loc="lower right", frameon=True, edgecolor="none")
    axes.set(xlim=(-0.02, 1), ylim=(0, 1.02))
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def _heatmap(axes: Axes, shades: Floats, texts: Any, size: float = 9, **colouring: Any) -> None:
    axes.pcolormesh(shades, edgecolor="white", **colouring)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    axes.invert_yaxis()
    for (row, column), text in np.ndenumerate(texts):
        axes.text(column + 0.5, row + 0.5, text, size=size, ha="center", va="center")


def _confusion(findings: Findings) -> Figure:
    model, classes = findings.featured, findings.dataset.classes
    counts = np.mean(
        [confusion(model.held_out.codes, row, len(classes)) for row in model.held_out.predicted],
        axis=0,
    )
    few = len(classes) <= _MOST_CLASSES_AT_HALF_WIDTH
    width = style.HALF_WIDTH if few else min(style.PAGE_WIDTH, 2.5 + 0.5 * len(classes))
    figure, axes = style.new_figure(width, width - 0.9)
    shares = counts / counts.sum(axis=1, keepdims=True)
    texts = np.char.mod("%g", counts.round(1))
    if len(classes) <= 4:
        texts = np.char.add(texts, np.char.mod("\n%.0f%%", 100 * shares))
    annotated: Any = texts if len(classes) <= _MOST_ANNOTATED_CLASSES else []
    _heatmap(axes, shares, annotated, 10 if few else 8, cmap="Blues", vmin=0, vmax=1.7)
    shown = list(style.labels(classes, longest=18).values())
    slanted = {"rotation": 40, "ha": "right"} if len(shown) * max(map(len, shown)) > 30 else {}
    axes.set_xticks(np.arange(len(shown)) + 0.5, shown, **slanted)
    axes.set_yticks(np.arange(len(shown)) + 0.5, shown, rotation=0)
    axes.set(xlabel="Predicted class", ylabel="True class")
    return figure


def _stress(findings: Findings) -> Figure:
    models = [model for model in findings.ordered if model.rows("stress")]
    # Strength 0 is the same under every noise, so it is shown once, in front.
    rows = models[0].rows("stress")
    shown = [0, *(at for at, row in enumerate(rows) if float(row["strength"]))]
    accuracy = np.array([[row["balanced_accuracy"] for row in m.rows("stress")] for m in models])
    accuracy = accuracy[:, shown].astype(float)
    figure, axes = style.new_figure(height=0.95 + _ROW_HEIGHT * len(models))
    shades = sns.blend_palette(["#e08a45", "#fdf2e0", "#cfe4f5"], as_cmap=True)
    texts = np.char.mod("%.0f", 100 * accuracy)
    _heatmap(axes, accuracy, texts, 8.5, cmap=shades, vmin=findings.chance, vmax=1)
    strengths = [f"{float(rows[at]['strength']):g}" for at in shown]
    axes.set_xticks(np.arange(len(shown)) + 0.5, strengths, size=8.5)
    axes.set_xlabel("Strength of the distortion")
    kinds = [rows[at]["noise"] for at in shown[1:]]
    for kind in dict.fromkeys(kinds):
        start = kinds.index(kind) + 1
        axes.axvline(start, color="white", linewidth=7)
        title = NOISE_NAMES.get(kind, kind)
        axes.text(start + kinds.count(kind) / 2, -0.2, title, ha="center", va="bottom")
    _name_rows(axes, [model.name for model in models], offset=0.5)
    return figure
