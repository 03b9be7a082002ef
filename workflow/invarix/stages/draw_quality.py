"""Draw what a prepared dataset looks like, before any model has seen it."""

from invarix.dataset import Dataset
from invarix.report.quality import quality_blocks
from invarix.report.style import write_svg
from invarix.store import write_store


def run(dataset: str, part: str, **figures: str) -> None:
    html, drawings = quality_blocks(Dataset.load(dataset))
    for name, path in figures.items():
        write_svg(drawings[name], path)
    write_store(part, {"html": html}, {})
