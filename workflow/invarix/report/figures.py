"""The figures of a dataset's results. Each is one panel wide, so that it fits a phone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from invarix.arrays import Floats, Mask
from invarix.evaluation.metrics import confusion
from invarix.evaluation.performance import Performance
from invarix.evaluation.verdict import Row
from invarix.report import style
from invarix.report.clinical_findings import Panels
from invarix.report.findings import ModelResult
from invarix.report.wording import NOISE_NAMES, RATE_NAMES, bounds

_ROW_HEIGHT = 0.26  # inches
_SQUARE = 2.9  # inches
_MOST_ANNOTATED_CLASSES = 12
_MOST_TICKS = 8
_ROC_STEPS = 500
_DASHED: dict[str, Any] = {"color": style.BASELINE, "linestyle": "--", "linewidth": 1}


def _named_rows(names: Sequence[str], height: float = _ROW_HEIGHT, **margins: Any) -> Axes:
    shown = list(style.labels(names, 24).values())
    axes = style.panel(height * len(names), left=style.inches(shown) + 0.15, **margins)
    _name_rows(axes, shown)
    return axes


def _name_rows(axes: Axes, names: Sequence[str], **look: Any) -> None:
    """From the top. Plain texts, as ticks would take five times as long."""
    axes.yaxis.set_visible(False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    beside = axes.get_yaxis_transform()
    for row, name in enumerate(names):
        axes.text(-0.025, row, name, transform=beside, ha="right", va="center", **look)


def _name_columns(axes: Axes, names: Sequence[str], y: float, **look: Any) -> None:
    for column, name in enumerate(names):
        axes.text(column, y, name, transform=axes.get_xaxis_transform(), ha="center", **look)


def _in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def forest(rows: Mapping[str, Row], rates: Sequence[str], chance: float | None = None) -> Axes:
    """For each named row of a result table, its `rates` with their intervals."""
    title = f"{RATE_NAMES[rates[0]].capitalize() if len(rates) == 1 else 'Rate'}, with 95% interval"
    axes = _named_rows(list(rows), _ROW_HEIGHT + 0.11 * (len(rates) - 1), xlabel=title)
    offsets = np.linspace(-0.5, 0.5, len(rates) + 2)[1:-1]
    lowest = chance or 0.8
    for rate, offset, colour, marker in zip(rates, offsets, style.colours(3), "osD", strict=False):
        value, low, high = np.array([bounds(row, rate) for row in rows.values()]).T
        y, label = np.arange(len(rows)) + offset, RATE_NAMES[rate] if rates[1:] else None
        axes.hlines(y, low, high, [colour], linewidth=1.5)
        axes.plot(value, y, marker, color=colour, markersize=5, label=label)
        lowest = np.nanmin([lowest, *low])
    if chance:
        axes.axvline(chance, **_DASHED)
    axes.set_xlim(lowest - 0.03, 1.02)
    _in_percent(axes.xaxis)
    style.add_legend(axes)
    return axes


def sizes(models: Sequence[ModelResult]) -> Axes:
    axes = _named_rows([model.name for model in models], xlabel="Features of a fold's model")
    spans = np.array([(s.min(), s.mean(), s.max()) for s in (m.held_out.sizes for m in models)])
    low, mean, high = spans.T
    axes.hlines(range(len(models)), low, high, style.ACCENT, linewidth=3, alpha=0.4)
    axes.plot(mean, range(len(models)), "o", color=style.ACCENT, markersize=5)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(min(0.9, low.min() - 0.3), 2 * max(high.max(), 3))
    axes.set_xticks([10**power for power in range(len(f"{high.max():.0f}"))])
    axes.xaxis.set_minor_locator(NullLocator())
    return axes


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


def roc(tested: Performance, classes: Sequence[str]) -> Axes:
    """A curve for each class against the rest, or of two for the one that a test is to find."""
    axes = style.panel(_SQUARE, "False alarms (1 \N{MINUS SIGN} specificity)", "Sensitivity")
    axes.plot([0, 1], [0, 1], **_DASHED)
    scores, calls = tested.scores, tested.calls
    if len(classes) == 2:
        scores = np.stack([-scores, scores], axis=-1)
    drawn = [code for code in range(len(classes)) if classes[2:] or code == tested.target.positive]
    shown = list(style.labels(classes, 24).values())
    for code, colour in zip(drawn, style.colours(len(drawn)), strict=True):
        members = tested.codes == code
        if members.any() and not members.all():
            axes.plot(*mean_roc(members, scores[..., code]), color=colour, label=shown[code])
            point = (calls[:, ~members] == code).mean(), (calls[:, members] == code).mean()
            axes.plot(*point, "o", color=colour, clip_on=False)
    axes.set(xlim=(-0.02, 1), ylim=(0, 1.02))
    _in_percent(axes.xaxis, axes.yaxis)
    if len(drawn) > 1:
        style.add_legend(axes)
    return axes


def _cells(axes: Axes, shades: Floats, texts: Any, size: float, **colouring: Any) -> None:
    axes.set_axis_off()
    rows, columns = (np.arange(count + 1) - 0.5 for count in shades.shape)
    axes.pcolormesh(columns, rows, shades, edgecolor="white", linewidth=0.5, **colouring)
    for (row, column), text in np.ndenumerate(texts):
        axes.text(column, row, text, size=size, ha="center", va="center")


def confusion_matrix(tested: Performance, classes: Sequence[str]) -> Axes:
    counts = np.mean([confusion(tested.codes, row, len(classes)) for row in tested.calls], axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shown = list(style.labels(classes, 18).values())
    size = min(9.5, 190 / len(classes))
    reach = style.inches(shown) * size / 9.5
    upright = reach * len(classes) > style.PANEL_WIDTH - reach - 0.7
    bottom = 0.35 + (reach if upright else 0.15)
    axes = style.panel(_SQUARE, "Called", "True class", left=reach + 0.4, bottom=bottom)
    texts: Any = np.char.mod("%g", counts.round(1))
    if len(classes) <= 4:
        texts = np.char.add(texts, np.char.mod("\n%.0f%%", 100 * shares))
    texts = texts if len(classes) <= _MOST_ANNOTATED_CLASSES else []
    _cells(axes, shares, texts, min(10, 65 / len(classes)), cmap="Blues", vmin=0, vmax=1.7)
    _name_columns(axes, shown, -0.025, va="top", size=size, rotation=90 * upright)
    _name_rows(axes, shown, size=size)
    return axes


def calibration(points: Sequence[Row]) -> Axes:
    axes = style.panel(_SQUARE, "Probability given", "Share that came true")
    given = [point["predicted"] for point in points]
    observed, low, high = np.array([bounds(point, "observed") for point in points]).T
    axes.plot([0, 1], [0, 1], **_DASHED)
    axes.vlines(given, low, high, style.ACCENT, alpha=0.5)
    axes.plot(given, observed, "o-", color=style.ACCENT, markersize=5, clip_on=False)
    reach = np.array([-0.02, 1.02]) * max(*given, *high, 0.1)  # a rare class's are all small
    axes.set(xlim=reach, ylim=reach)
    _in_percent(axes.xaxis, axes.yaxis)
    return axes


def decision_curve(points: Sequence[Row]) -> Axes:
    axes = style.panel(_SQUARE - 0.25, "Probability at which one would act", "Net benefit")
    x, model, everyone = np.array([[p["threshold"], p["model"], p["treat_all"]] for p in points]).T
    axes.plot(x, model, color=style.ACCENT, label="follow the model")
    axes.plot(x, everyone, label="act on all", **_DASHED)
    axes.axhline(0, color=style.MUTED, linewidth=1, label="act on none")
    top = max(model.max(), everyone.max(), 0.01)
    axes.set(xlim=(0, x.max()), ylim=(-0.2 * top, 1.1 * top))
    _in_percent(axes.xaxis)
    style.add_legend(axes)
    return axes


def stress(models: Sequence[ModelResult], chance: float) -> Axes:
    kinds = list(style.labels(NOISE_NAMES.get(kind, kind) for kind in models[0].worst).values())
    axes = _named_rows([model.name for model in models], bottom=0.05, top=1.05)
    rates = np.array([list(model.worst.values()) for model in models])
    shades = LinearSegmentedColormap.from_list("", ["#e08a45", "#fdf2e0", "#cfe4f5"])
    _cells(axes, rates, np.char.mod("%.0f", 100 * rates), 9.5, cmap=shades, vmin=chance, vmax=1)
    _name_columns(axes, kinds, 1 + 0.25 / len(models), va="bottom", rotation=90)
    return axes


def panel_sizes(panels: Panels, chance: float) -> Axes:
    axes = style.panel(2.2, "Genes in the panel", "Balanced accuracy")
    sizes = np.array([int(row["genes"]) for row in panels.within])
    series = {"Held out": panels.within, "Other cohorts": panels.elsewhere}
    nudges = (0.98, 1.02) if panels.elsewhere else (1,)  # so that the bars do not hide each other
    for (name, rows), nudge, colour, marker in zip(
        series.items(), nudges, style.colours(2), "os", strict=False
    ):
        value, low, high = np.array([bounds(row, "balanced_accuracy") for row in rows]).T
        axes.vlines(sizes * nudge, low, high, color=colour, linewidth=1.2, alpha=0.6)
        axes.plot(sizes * nudge, value, f"-{marker}", color=colour, markersize=5, label=name)
    axes.axhline(chance, **_DASHED)
    axes.set_xscale("log")
    ticks = sizes[:: 1 + (len(sizes) - 1) // _MOST_TICKS]
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(top=1.02)
    _in_percent(axes.yaxis)
    if panels.elsewhere:
        style.add_legend(axes)
    return axes
