"""The look of every figure, and how one becomes SVG. Importing this module applies the theme."""

import io
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from os.path import commonprefix
from pathlib import Path
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from invarix.files import write_text

ACCENT = "#0b63a5"
MUTED = "#8795a5"
BASELINE = "#b8500f"
INK = "#1d2733"
PAGE_WIDTH = 10.0  # inches; two figures of HALF_WIDTH fit side by side
HALF_WIDTH = 4.8
_CUT = "\N{HORIZONTAL ELLIPSIS}"

matplotlib.use("svg")
sns.set_theme(
    style="whitegrid",
    palette="colorblind",
    rc={
        "text.parse_math": False,  # a `$` in a label is a dollar sign
        "svg.fonttype": "none",  # the browser sets the text, so every script is legible
        "svg.hashsalt": "invarix",
        "savefig.dpi": 150,  # of artists drawn with rasterized=True
        "font.sans-serif": ["DejaVu Sans", "Verdana", "sans-serif"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#c3ccd6",
        "grid.color": "#e8ecf1",
        "legend.frameon": False,
        "lines.linewidth": 1.6,
        **dict.fromkeys(["axes.linewidth", "grid.linewidth"], 0.8),
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
        **dict.fromkeys(["axes.titlesize", "figure.titlesize"], 10),
        **dict.fromkeys(["font.size", "axes.labelsize", "figure.labelsize"], 9.5),
        **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], 9),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], 9),
    },
)
# Matplotlib only measures the text, so a glyph that its own font lacks is no loss.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not supp")


def new_figure(
    width: float = PAGE_WIDTH, height: float = 3.6, rows: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure in inches, and its axes as `Figure.subplots` returns them."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **sharing)


def legend_beside(axes: Axes) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.4)


def colours(count: int) -> list[tuple[float, float, float]]:
    return list(sns.color_palette("colorblind" if count <= 10 else "husl", count))


def labels(texts: Iterable[str], longest: int = 28) -> dict[str, str]:
    """For each of a user's texts, a short and distinct form that a legend or an axis can show."""
    short = {text: _shortened(text, longest) for text in texts}
    for form in set(short.values()):
        alike = [text for text in short if short[text] == form]
        if len(alike) > 1:  # they differ in the part left out, so that part is shown instead
            start = max(len(commonprefix(alike)) - longest // 4, 0)  # noqa: RUF071
            short |= {text: _shortened(_CUT + text[start:], longest) for text in alike}
    uses = Counter(short.values())
    return {
        text: form if uses[form] == 1 else f"{form} ({number})"
        for number, (text, form) in enumerate(short.items(), 1)
    }


def _shortened(text: str, longest: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) > longest:
        tail = longest // 3
        text = f"{text[: longest - tail - 1]}{_CUT}{text[-tail:]}"
    # A legend leaves out labels that are empty or start with an underscore.
    return f"\N{ZERO WIDTH SPACE}{text}" if text[:1] in ("", "_") else text


def to_svg(figure: Figure) -> str:
    """The same text for the same figure, on any day."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            # The default labels of a logarithmic axis are formulas, which are switched off.
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return stream.getvalue()


def save_all(figures: Mapping[str, Figure], folder: str | Path, prefix: str = "") -> dict[str, str]:
    """Write each figure to `<prefix><name>.svg`, and return the texts for a template."""
    drawings = {name: to_svg(figure) for name, figure in figures.items()}
    for name, svg in drawings.items():
        write_text(Path(folder, f"{prefix}{name}.svg"), svg)
    return drawings
