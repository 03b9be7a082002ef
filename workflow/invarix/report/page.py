"""Building blocks of a self-contained HTML page. Every plain `str` given to them stays text."""

import base64
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Literal, TypeAlias

from markupsafe import Markup

from invarix.files import atomic_path
from invarix.report.stylesheet import STYLESHEET

Tone: TypeAlias = Literal["plain", "good", "caution"]

NO_VALUE = "\N{EN DASH}"
_NUMBER = rf"(?:[-+]|&[lg]t;|[<>])?\d[\d.,%e+{NO_VALUE}-]*(?: |$)|{NO_VALUE}$|$"
_PIXELS_PER_POINT = 4 / 3
_NARROWEST_FIGURE = 0.7  # of its own width; on a narrower screen it scrolls, to stay legible

_PAGE = Markup("""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header><h1>{title}</h1><p>{subtitle}</p><nav>{contents}</nav></header>
<main>
{sections}
</main>
</body>
</html>
""")


@dataclass(frozen=True)
class Section:
    title: str
    body: Markup
    anchor: str = ""  # for links to it; by default its position on the page


def join(*parts: str, separator: str = "") -> Markup:
    return Markup(separator).join(part for part in parts if part)


def element(tag: str, *parts: str, css: str = "") -> Markup:
    attribute = Markup(' class="{}"').format(css) if css else ""
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attribute, join(*parts))


def paragraph(*parts: str) -> Markup:
    return element("p", *parts)


def heading(text: str) -> Markup:
    return element("h3", text)


def strong(text: str) -> Markup:
    return element("strong", text)


def code(text: str) -> Markup:
    return element("code", text)


def link(text: str, address: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(address, text)


def bullets(items: Iterable[str]) -> Markup:
    return element("ul", *(element("li", item) for item in items))


def definitions(entries: Mapping[str, str]) -> Markup:
    pairs = (element("dt", term) + element("dd", text) for term, text in entries.items())
    return element("dl", *pairs)


def meter(rate: float) -> Markup:
    """A percentage with a small bar."""
    bar = Markup('{} <span class="meter"><span style="width:{:.0%}"></span></span>')
    return bar.format(percent(rate, 0), rate)


def callout(*parts: str, tone: Tone = "plain") -> Markup:
    return element("div", *parts, css=f"callout {tone}")


def badge(text: str, tone: Tone = "plain") -> Markup:
    return element("span", text, css=f"badge {tone}")


def folded(summary: str, *blocks: str) -> Markup:
    """Blocks that the reader opens with a click."""
    return element("details", element("summary", summary), *blocks)


def side_by_side(*blocks: str) -> Markup:
    """Blocks in a row, or below each other where the screen is narrow."""
    return element("div", *blocks, css="row")


def percent(rate: float, digits: int = 1) -> str:
    """A rate short of perfect is never rounded up to 100%."""
    if math.isnan(rate):
        return NO_VALUE
    text = f"{rate:.{digits}%}"
    return f">{1 - 0.01 / 10**digits:.{digits}%}" if text[:3] == "100" and rate < 1 - 1e-9 else text


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    caption: str = "",
    highlight: Collection[int] = (),
) -> Markup:
    """A table whose columns of numbers align right. `highlight` holds positions of rows."""
    cells = [[_cell_text(value) for value in row] for row in rows]
    alignments = [
        "number" if all(_is_number(row[at]) for row in cells) else "" for at in range(len(columns))
    ]

    def line(tag: str, texts: Sequence[str], css: str = "") -> Markup:
        aligned = zip(texts, alignments, strict=True)
        return element("tr", *(element(tag, text, css=side) for text, side in aligned), css=css)

    body = (line("td", row, "chosen" if at in highlight else "") for at, row in enumerate(cells))
    grid = element("table", element("thead", line("th", columns)), element("tbody", *body))
    return _captioned(grid, caption)


def _is_number(text: str) -> bool:
    """Such as `12,625` or `80% (61-93%)`, but neither `1007_s_at` nor a sentence."""
    return not re.search("[a-z]{3}", re.sub("<.*?>", "", text)) and bool(re.match(_NUMBER, text))


def _cell_text(value: object) -> str:
    if value is None:
        return NO_VALUE
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        number = float(value)
        return NO_VALUE if math.isnan(number) else f"{number:{',.0f' if number >= 1e3 else '.3g'}}"
    return value if isinstance(value, str) else str(value)


def figure(svg: str, caption: str, alt: str = "") -> Markup:
    """An SVG drawing from `style.to_svg`. As an image it can neither run nor restyle anything."""
    size = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    if size is None:
        raise ValueError("The drawing is not an SVG with a viewBox.")
    width, height = (round(float(points) * _PIXELS_PER_POINT) for points in size.groups())
    image = Markup(
        '<img alt="{}" width="{}" height="{}" style="min-width:{}px" '
        'src="data:image/svg+xml;base64,{}">'
    ).format(
        alt or join(caption).striptags().split(". ")[0],
        width,
        height,
        round(width * _NARROWEST_FIGURE),
        base64.b64encode(svg.encode()).decode(),
    )
    return _captioned(image, caption)


def _captioned(content: Markup, caption: str) -> Markup:
    below = element("figcaption", caption) if caption else ""
    return element("figure", element("div", content, css="scroll"), below)


def section(title: str, *blocks: str, anchor: str = "") -> Section:
    return Section(title, join(*blocks, separator="\n"), anchor)


def write_page(path: str | Path, title: str, subtitle: str, sections: Sequence[Section]) -> None:
    anchored = [(part.anchor or f"section-{at}", part) for at, part in enumerate(sections, 1)]
    shell = Markup('<section id="{}">\n<h2>{}</h2>\n{}\n</section>\n')
    html = _PAGE.format(
        title=title,
        subtitle=subtitle,
        style=Markup(STYLESHEET),
        contents=join(*(link(part.title, f"#{anchor}") for anchor, part in anchored)),
        sections=join(*(shell.format(anchor, part.title, part.body) for anchor, part in anchored)),
    )
    with atomic_path(path) as partial:
        partial.write_text(html, "utf-8")
