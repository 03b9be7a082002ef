"""report.html, put together from each dataset's finished parts. Nothing is drawn here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from invarix.report import page
from invarix.report.methods import methods_blocks
from invarix.report.wording import counted

_OVERVIEW = ("Dataset", "Samples", "Model", "Accuracy", "95% interval", "Baseline", "Verdict")
_MOST_WITHOUT_OVERVIEW = 2


def write_report(
    path: str | Path,
    chapters: Sequence[Mapping[str, Any]],
    qualities: Sequence[str],
    models: Sequence[Mapping[str, Any]],
    seed: int,
) -> None:
    """`chapters` come from `chapter.chapter`, and `qualities` from `quality.quality_blocks`."""
    answers = [Markup(part["answer"]) for part in chapters]
    if len(chapters) > _MOST_WITHOUT_OVERVIEW:
        rows = [list(map(Markup, part["overview"])) for part in chapters]
        answers.insert(0, page.table(_OVERVIEW, rows))
    sections = [
        page.section("The answer", *answers, anchor="answer"),
        *(
            page.section(part["name"], Markup(part["results"]), Markup(html), anchor=part["anchor"])
            for part, html in zip(chapters, qualities, strict=True)
        ),
        page.section("Methods", methods_blocks(models, seed), anchor="methods"),
        page.section("Inputs", *(Markup(part["provenance"]) for part in chapters), anchor="inputs"),
    ]
    subtitle = (
        f"Can gene expression tell the classes apart? {counted(len(models), 'model')} tested on "
        f"{counted(len(chapters), 'dataset')}."
    )
    page.write_page(path, "invarix report", subtitle, sections)
