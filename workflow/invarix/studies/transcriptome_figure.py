"""Figure 5: the cross-validated accuracy of every model on every dataset."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from invarix.report import style

_PANELS_PER_ROW = 5


def accuracy_figure(summary: pd.DataFrame) -> Figure:
    datasets, models = style.labels(summary["dataset"], 20), style.labels(summary["model"])
    places = summary["model"].map({model: place for place, model in enumerate(models)})
    points = summary.assign(place=places, family=summary["model"].str.extract(r"^(svm-l\d|[^-]*)"))
    families = points["family"].unique()
    palette = dict(zip(families, style.colours(len(families)), strict=True))
    columns = min(len(datasets), _PANELS_PER_ROW)
    rows = -(-len(datasets) // columns)
    figure, grid = style.new_figure(
        width=min(style.PAGE_WIDTH, 2 + 2.6 * columns),
        height=0.3 + rows * (0.7 + 0.16 * len(models)),
        rows=rows,
        columns=columns,
        sharey=True,
        squeeze=False,
    )
    lowest = min(0.45, summary["accuracy"].min() - 0.05)
    for axes, (dataset, title) in zip(grid.flat, datasets.items(), strict=False):
        shown = points[points["dataset"] == dataset]
        axes.axvline(shown["majority_accuracy"].iloc[0], color=style.BASELINE, ls="--", lw=1)
        spread = shown["accuracy_sd"].astype(float).fillna(0)
        ends = shown["accuracy"] - spread, shown["accuracy"] + spread
        axes.hlines(shown["place"], *ends, color=style.MUTED, linewidth=1)
        sns.scatterplot(
            shown, x="accuracy", y="place", hue="family", palette=palette, legend=False, ax=axes
        )
        axes.collections[-1].set(zorder=3, linewidth=0)
        axes.set(title=title, xlabel="", ylabel="", xlim=(lowest, 1.03))
    for axes in grid.flat[len(datasets) :]:
        axes.remove()
    grid[0, 0].set_yticks(range(len(models)), list(models.values()))
    grid[0, 0].set_ylim(len(models) - 0.4, -0.6)
    figure.supxlabel("accuracy")
    return figure
