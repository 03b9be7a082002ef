"""Accuracy against the size of a panel."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from invarix.report import style
from invarix.report.clinical_findings import Panels
from invarix.report.wording import bounds

_HEIGHT = 2.2  # inches
_MOST_TICKS = 8


def panel_sizes(panels: Panels, chance: float) -> Axes:
    axes = style.panel(_HEIGHT, "Genes in the panel", "Balanced accuracy")
    sizes = np.array([int(row["genes"]) for row in panels.within])
    series = {"Held out": panels.within, "Other cohorts": panels.elsewhere}
    nudges = (0.98, 1.02) if panels.elsewhere else (1,)  # so that the bars do not hide each other
    for (name, rows), nudge, colour, marker in zip(
        series.items(), nudges, style.colours(2), "os", strict=False
    ):
        value, low, high = np.array([bounds(row, "balanced_accuracy") for row in rows]).T
        axes.vlines(sizes * nudge, low, high, color=colour, linewidth=1.2, alpha=0.6)
        axes.plot(sizes * nudge, value, f"-{marker}", color=colour, markersize=5, label=name)
    axes.axhline(chance, color=style.BASELINE, linestyle="--", linewidth=1)
    axes.set_xscale("log")
    ticks = sizes[:: 1 + (len(sizes) - 1) // _MOST_TICKS]
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(top=1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if panels.elsewhere:
        style.add_legend(axes)
    return axes
