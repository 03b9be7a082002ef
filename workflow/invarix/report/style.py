"""The look of every figure, and how one becomes SVG. Importing this module applies the theme."""

import io
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from colorsys import hsv_to_rgb
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from invarix.errors import printable
from invarix.files import write_text

ACCENT = "#0b63a5"
MUTED = "#8795a5"
BASELINE = "#b8500f"
INK = "#1d2733"
PAGE_WIDTH = 10.0  # inches
PANEL_WIDTH = 4.7  # two fit side by side, and one is legible on a phone
_LINE = 0.2  # inches for a line of a legend
_MOST_LEGEND_ENTRIES = 14
_COLOUR_BLIND = "0173b2 de8f05 029e73 d55e00 cc78bc ca9161 fbafe4 949494 ece133 56b4e9"
_CUT = "\N{HORIZONTAL ELLIPSIS}"

_THEME: dict[Any, Any] = {
    "backend": "svg",
    "text.parse_math": False,  # a `$` in a label is a dollar sign
    "svg.fonttype": "none",  # the browser sets the text, so every script is legible
    "svg.hashsalt": "invarix",
    "savefig.dpi": 150,  # of artists drawn with rasterized=True
    "font.sans-serif": ["DejaVu Sans", "Verdana", "sans-serif"],
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titley": 1,  # or each axes is measured, to place even an empty title
    "axes.edgecolor": "#c3ccd6",
    "grid.color": "#e8ecf1",
    "lines.linewidth": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    **dict.fromkeys(["axes.grid", "axes.axisbelow"], True),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    "figure.labelsize": "medium",
}
matplotlib.rcParams.update(_THEME)
# Matplotlib only measures the text, so a glyph that its own font lacks is no loss.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not supp")


def new_figure(
    width: float = PAGE_WIDTH, height: float = 3.6, rows: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure in inches that lays itself out, and its axes as `Figure.subplots` returns them."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **sharing)


def panel(
    height: float,
    xlabel: str = "",
    ylabel: str = "",
    left: float = 0.75,
    bottom: float = 0.5,
    top: float = 0.1,
) -> Axes:
    """One plot of `height` inches within given margins: a layout pass would triple its time."""
    whole = height + bottom + top
    width = PANEL_WIDTH - left - 0.25
    figure = Figure(figsize=(PANEL_WIDTH, whole))
    axes = figure.add_axes(
        (left / PANEL_WIDTH, bottom / whole, width / PANEL_WIDTH, height / whole)
    )
    figure.text((left + width / 2) / PANEL_WIDTH, 0.06 / whole, xlabel, ha="center")
    figure.text(0.01, (bottom + height / 2) / whole, ylabel, va="center", rotation=90)
    return axes


def add_legend(axes: Axes) -> None:
    """Above a panel, whose figure grows to hold it. Too many entries would tell nothing."""
    handles, names = axes.get_legend_handles_labels()
    figure = axes.get_figure(root=True)
    if figure is None or not 0 < len(names) <= _MOST_LEGEND_ENTRIES:
        return
    columns = max(1, int(PANEL_WIDTH / (inches(names) + 0.5)))
    old = figure.get_figheight()
    figure.set_figheight(new := old + 0.05 + _LINE * -(-len(names) // columns))
    x, y, width, height = axes.get_position().bounds
    axes.set_position((x, y * old / new, width, height * old / new))
    for text in figure.texts:
        text.set_y(text.get_position()[1] * old / new)
    figure.legend(
        handles, names, loc="upper center", ncols=columns, borderaxespad=0, handlelength=1.5
    )


def inches(texts: Collection[str]) -> float:
    """The width of the widest text, in bold."""
    font = FontProperties(weight="bold")
    return max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in texts) / 72


def colours(count: int) -> list[tuple[float, float, float]]:
    if count <= len(named := _COLOUR_BLIND.split()):
        return [to_rgb(f"#{colour}") for colour in named[:count]]
    return [hsv_to_rgb(at / count, 0.75, 0.85 - 0.2 * (at % 2)) for at in range(count)]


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
    text = printable(text)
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


class Drawing(NamedTuple):
    svg: str
    path: str  # as seen from the page


def save_all(figures: Mapping[str, Any], folder: str | Path, link: str = "") -> dict[str, Drawing]:
    """Write each figure to `<name>.svg` in the folder that the page reaches by `link`."""
    drawings = {name: Drawing(to_svg(f), f"{link}{name}.svg") for name, f in figures.items()}
    for name, drawing in drawings.items():
        write_text(Path(folder, f"{name}.svg"), drawing.svg)
    return drawings
