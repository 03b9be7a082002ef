"""Self-contained pages from Jinja templates. Nothing is drawn here."""

import base64
import json
import platform
import re
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from invarix import __version__
from invarix.files import LIBRARY, write_text
from invarix.report import wording

_PIXELS_PER_POINT = 4 / 3
_PACKAGES = ("snakemake", "numpy", "scipy", "scikit-learn", "numba", "osqp")


def _image(svg: str) -> dict[str, object]:
    """The attributes that embed a drawing. As an image it can neither run nor restyle anything."""
    width, height = re.findall(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)[0]
    return {
        "width": round(float(width) * _PIXELS_PER_POINT),
        "height": round(float(height) * _PIXELS_PER_POINT),
        "src": f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
    }


def _prose(note: str) -> Markup:
    """A note that was written for a terminal, where `code` stands between backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(note))))


_FOLDERS = ("report", "report/templates", "studies/templates")
_TEMPLATES = Environment(
    loader=FileSystemLoader([LIBRARY / folder for folder in _FOLDERS]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # each template is rendered once
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.filters |= {"image": _image, "prose": _prose, **wording.FILTERS}
_TEMPLATES.globals |= {"version": __version__, "words": wording}


def render(template: str, **facts: Any) -> str:
    return _TEMPLATES.get_template(template).render(facts)


def write_report(
    path: str | Path, parts: Sequence[str | Path], studies: Sequence[str] = ()
) -> None:
    """Join what `write_chapter` left for each dataset. `studies` are folders beside the page."""
    chapters = [json.loads(Path(part).read_bytes()) for part in parts]
    page = render("report.html.j2", chapters=chapters, studies=studies, software=_software())
    write_text(path, page)


def _software() -> dict[str, str]:
    # A job's own environment may lack Snakemake, and then it is left out.
    installed = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    return {"invarix": __version__, "Python": platform.python_version(), **installed}
